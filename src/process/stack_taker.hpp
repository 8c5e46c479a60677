// Stops every thread of a traced program, and takes their stacks.
#pragma once

#include <optional>
#include <vector>

#include "process/run_to_stop.hpp"
#include "process/tracee.hpp"

namespace cairn::process {

// How a program ended, from its status as waitpid(2) gives it.
Stop stop_after(int status);

// Of a thread that is stopped under ptrace.
WalkedStack walk_thread(pid_t thread, const user_regs_struct& registers, Modules& modules,
                        Memory& memory);

// Each Stop is still without its stacks: they are `resolve_stacks(stacks)`, which needs no process.
class StackTaker {
 public:
  // The arguments must outlive it.
  StackTaker(const Launch& launch, Tracee& tracee, Modules& modules)
      : launch_(launch), tracee_(tracee), modules_(modules) {}

  Stop at_place(pid_t thread, const symbols::Place& place);
  Stop at_signal(const Event& fatal_signal);
  Stop at_interrupt(int signal);

  std::vector<WalkedStack> stacks;  // The stopped thread's first.

 private:
  bool walk_first(pid_t thread);
  void walk_others(pid_t first);
  void walk(pid_t thread, const user_regs_struct& registers);

  const Launch& launch_;
  Tracee& tracee_;
  Modules& modules_;
};

}  // namespace cairn::process
