#include "process/stack_taker.hpp"

#include <sys/ptrace.h>

#include "base/path.hpp"
#include "process/proc.hpp"
#include "process/signals.hpp"

namespace cairn::process {

Stop stop_after(int status) {
  if (WIFEXITED(status)) return {.reason = Stop::Reason::exit, .exit_status = WEXITSTATUS(status)};
  return {.reason = Stop::Reason::signal, .signal = WTERMSIG(status)};
}

WalkedStack walk_thread(pid_t thread, const user_regs_struct& registers, Modules& modules,
                        Memory& memory) {
  const Bytes bytes(reinterpret_cast<const std::uint8_t*>(&registers), sizeof registers);
  WalkedStack stack = walk_stack(unwind::x86_64, unwind::Frame::from_kernel(unwind::x86_64, bytes),
                                 modules, memory);
  stack.thread = thread;
  stack.floating_registers.resize(sizeof(user_fpregs_struct));
  if (ptrace(PTRACE_GETFPREGS, thread, nullptr, stack.floating_registers.data()) != 0) {
    stack.floating_registers.clear();
  }
  return stack;
}

Stop StackTaker::at_place(pid_t thread, const symbols::Place& place) {
  if (walk_first(thread)) stacks.front().place = place;
  walk_others(thread);
  return {.reason = Stop::Reason::place};
}

Stop StackTaker::at_signal(const Event& fatal_signal) {
  const Scene scene = walk_first(fatal_signal.thread)
                          ? scene_of(stacks.front(), tracee_.id(), modules_)
                          : Scene{.process = tracee_.id()};
  walk_others(fatal_signal.thread);
  return {.reason = Stop::Reason::signal,
          .signal = fatal_signal.signal.si_signo,
          .cause = explain_signal(fatal_signal.signal, scene)};
}

Stop StackTaker::at_interrupt(int signal) {
  stacks.clear();
  walk_others(0);
  return {.reason = Stop::Reason::interrupt, .signal = signal};
}

// Before waiting for the others, as one of them may be ending the process.
bool StackTaker::walk_first(pid_t thread) {
  const std::optional<user_regs_struct> registers = tracee_.registers(thread);
  tracee_.ask_all_to_stop();
  modules_.update(read_mappings(thread));
  if (registers) walk(thread, *registers);
  return registers.has_value();
}

void StackTaker::walk_others(pid_t first) {
  tracee_.stop_all();
  bool has_mappings = false;
  for (const pid_t thread : tracee_.threads()) {
    const std::optional<user_regs_struct> registers = tracee_.registers(thread);
    if (thread == first || !registers) continue;
    if (!std::exchange(has_mappings, true)) modules_.update(read_mappings(thread));
    walk(thread, *registers);
  }
}

void StackTaker::walk(pid_t thread, const user_regs_struct& registers) {
  WalkedStack& stack =
      stacks.emplace_back(walk_thread(thread, registers, modules_, tracee_.memory()));
  // The kernel names threads after the path that was executed, for compiled sources a number.
  stack.name = thread_name(thread);
  if (stack.name == base_name(launch_.path)) stack.name = base_name(launch_.arguments.front());
}

}  // namespace cairn::process
