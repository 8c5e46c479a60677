// A program under ptrace (ptrace(2)), reduced to a few events.
//
// Between events the program behaves as it does untraced. Signals are passed on, Ctrl-Z works,
// new threads are followed, and child processes are let go, without the breakpoints that they
// inherited. Only the thread of an event is stopped, until `stop_all` stops the others.
#pragma once

#include <sys/user.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "process/child.hpp"
#include "process/live_memory.hpp"

namespace cairn::process {

// How far a thread runs before we hear of it. A thread at any pace but `free` is watched: its end
// is an event, and the threads that it starts stop at system calls.
enum class Pace : std::uint8_t { free, system_calls, one_step };

struct Event {
  enum class Kind : std::uint8_t {
    executed,      // A new program is about to run its first instruction; breakpoints are gone.
    breakpoint,    // The thread is about to run the instruction at `address`.
    fatal_signal,  // `signal` will end the program if it runs on.
    ended,         // With `status`, as from waitpid(2).

    // Only of a watched thread.
    system_call,    // It is entering or leaving one.
    stepped,        // It has run one instruction.
    caught_signal,  // It has not run its one instruction, and is about to enter a handler instead.
    thread_ended,

    // Only after `follow_closely`.
    thread_started,
    guest_started,  // Another process in the same memory, until it executes a program.
    signal,         // In place of the other two kinds. It is dropped unless `deliver` is called.
  };

  Kind kind;
  pid_t thread = 0;
  std::uint64_t address = 0;
  int status = 0;
  siginfo_t signal{};
};

// Whatever waits for the program throws Interrupted on Ctrl-C, and may be called again after it.
// The destructor kills the program.
class Tracee {
 public:
  explicit Tracee(const Launch& launch);

  // Runs every thread until the next event. The first is `executed`, and the last `ended`.
  Event run();

  // For a tracer that has changed the program's code. Every thread's start, end and signals are
  // events, a guest's too, and `clean` gets each forked process before it is let go.
  void follow_closely(std::function<void(pid_t)> clean) { clean_ = std::move(clean); }

  // For a thread at a `signal` event.
  void deliver(pid_t thread, const siginfo_t& signal);

  // Lets it run for a while first, or up to a system call. The signal then comes again.
  void postpone(pid_t thread, int signal, std::chrono::microseconds delay);

  // Keeps a stopped thread stopped for good.
  void hold(pid_t thread);

  // Makes a stopped thread, which is not in a system call, run the `syscall` instruction at `place`
  // with this number and arguments. Returns what the kernel did; nothing if the thread was killed.
  std::optional<std::int64_t> system_call(pid_t thread, std::uint64_t place,
                                          const std::array<std::uint64_t, 7>& call);

  // Asks the threads to stop, without waiting for them.
  void ask_all_to_stop();
  void stop_all();

  // How a stopped thread goes on, from now on.
  void set_pace(pid_t thread, Pace pace);

  // Moves a stopped thread. With `skips_breakpoint`, one at its new address is not reported.
  void set_registers(pid_t thread, const user_regs_struct& registers, bool skips_breakpoint);

  // Calls a function of no arguments in `thread`, and puts its registers back. The thread must be
  // at a function's entry, where no vector register is live. Empty when it does not return soon.
  std::optional<std::uint64_t> call(pid_t thread, std::uint64_t function);

  // Of a stopped thread. Empty when it has been killed.
  std::optional<user_regs_struct> registers(pid_t thread) const;

  pid_t id() const { return child_.id(); }
  std::vector<pid_t> threads() const;
  LiveMemory& memory() { return memory_; }
  bool has_started_processes() const { return has_started_processes_; }

 private:
  enum class State : std::uint8_t {
    running,
    asked,      // To stop.
    stopped,    // For us.
    suspended,  // For us, and by job control.
    held,       // For us, and until its vfork child lets go of its memory.
  };

  struct Thread {
    State state = State::running;
    Pace pace = Pace::free;
    int signal = 0;              // To deliver when it resumes.
    bool at_breakpoint = false;  // Which has been reported, and must be stepped over.
    bool is_guest = false;       // Another process in the same memory, whose events are not ours.
    pid_t holds = 0;             // The parent of a vfork.
  };

  void absorb(ChildWatch::Change change);
  void absorb_signal(pid_t id, Thread& thread, int signal);
  void absorb_birth(pid_t parent, bool is_vfork);
  void absorb_exec(pid_t id);
  void drop(pid_t id);
  void pass_breakpoints();
  void resume_all();
  bool step(pid_t id);

  Child child_;
  LiveMemory memory_;
  std::map<pid_t, Thread> threads_;
  std::set<pid_t> unannounced_;  // New, and stopped before the parent told of them.
  std::deque<Event> events_;
  std::function<void(pid_t)> clean_;
  bool has_started_processes_ = false;
};

}  // namespace cairn::process
