// Lets a thread that runs moved code take signals as if it ran the original.
//
// Before a handler runs, the thread is taken out of any probe and given the address that it would
// have had. So the handler's context, a backtrace from it and an exception through it are all as
// they are untraced. The original cannot be run, so Cairn then watches for the handler's
// rt_sigreturn, and puts the address in the copy back into the context.
#pragma once

#include <chrono>
#include <list>
#include <optional>
#include <vector>

#include "process/tracee.hpp"
#include "record/calls/channels.hpp"
#include "record/calls/moved_code.hpp"

namespace cairn::record::calls {

struct DetouredThread {
  struct Interruption {
    std::uint64_t stack_pointer;
    std::uint64_t original;
    std::uint64_t in_copy;
  };

  pid_t id = 0;
  Channel channel = {};
  std::vector<Interruption> interruptions = {};  // Whose handlers have not returned.
  std::uint32_t patience = 0;  // How many more system calls to stop at, for their sake.

  // When and where it last went on from a signal.
  std::chrono::steady_clock::time_point resumed = {};
  std::uint64_t last_address = 0;
  bool has_postponed = false;
};

class Detours {
 public:
  // `tracee` must outlive it.
  explicit Detours(process::Tracee& tracee) : tracee_(tracee) {}

  // True when the signal is Cairn's own doing, and has been dealt with.
  bool absorbs(const DetouredThread& thread, const siginfo_t& signal);

  // Of a signal that has a handler.
  void deliver(DetouredThread& thread, siginfo_t signal);

  void take_system_call(DetouredThread& thread);

  // For a thread that will never run moved code again.
  void show_original(const DetouredThread& thread);

  // Gives a forked process its original code back.
  void restore(pid_t child) const;

  std::vector<const MovedCode*> modules;

 private:
  const MovedCode* copy_holding(std::uint64_t address) const;
  std::optional<std::uint64_t> way_in(std::uint64_t address) const;
  std::uint64_t original_of(std::uint64_t address) const;
  void leave_probe(user_regs_struct& registers, const Channel& channel, bool skips = false) const;
  bool is_starved(DetouredThread& thread, const siginfo_t& signal,
                  const user_regs_struct& registers) const;

  process::Tracee& tracee_;
};

}  // namespace cairn::record::calls
