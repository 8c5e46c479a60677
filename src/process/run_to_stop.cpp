#include "process/run_to_stop.hpp"

#include "base/failure.hpp"
#include "base/path.hpp"
#include "process/proc.hpp"
#include "process/signals.hpp"
#include "process/tracee.hpp"
#include "process/tripwire.hpp"

namespace cairn::process {
namespace {

// All that needs the live process.
struct Capture {
  Stop stop;
  std::vector<WalkedStack> stacks;
  std::uint64_t hits = 0;
  bool found_place = false;
  bool started_processes = false;
};

class Runner {
 public:
  Runner(const Launch& launch, const std::optional<Goal>& goal, Modules& modules)
      : launch_(launch), goal_(goal), modules_(modules), tracee_(launch) {
    if (goal) tripwire_.emplace(goal->where, tracee_, modules);
  }

  Capture run() && {
    try {
      while (!stops_at(tracee_.run())) {
      }
    } catch (const Interrupted& interrupted) {
      if (interrupted.signal != SIGINT) throw;
      capture_.stop = {.reason = Stop::Reason::interrupt, .signal = SIGINT};
      capture_.stacks.clear();
      walk_others(0);
    }
    capture_.found_place = tripwire_ && tripwire_->was_found();
    capture_.started_processes = tracee_.has_started_processes();
    return std::move(capture_);
  }

 private:
  bool stops_at(const Event& event) {
    switch (event.kind) {
      case Event::Kind::ended: note_end(event.status); return true;
      case Event::Kind::fatal_signal: note_signal(event); return true;
      default: return tripwire_ && reaches_goal(event);
    }
  }

  bool reaches_goal(const Event& event) {
    const std::optional<symbols::Place> place = tripwire_->notice(event);
    if (!place || ++capture_.hits < goal_->hit) return tripwire_->is_hopeless();
    capture_.stop.reason = Stop::Reason::place;
    if (walk_first(event.thread)) capture_.stacks.front().place = *place;
    walk_others(event.thread);
    return true;
  }

  void note_end(int status) {
    capture_.stop = WIFEXITED(status)
                        ? Stop{.reason = Stop::Reason::exit, .exit_status = WEXITSTATUS(status)}
                        : Stop{.reason = Stop::Reason::signal, .signal = WTERMSIG(status)};
  }

  void note_signal(const Event& event) {
    Scene scene{.process = tracee_.id()};
    if (const std::optional<user_regs_struct> registers = walk_first(event.thread)) {
      const WalkedStack& stack = capture_.stacks.front();
      const Mapping* mapping = modules_.mapping_at(stack.outermost_stack_pointer);
      if (mapping != nullptr && mapping->writable) scene.stack = mapping->addresses;
      scene.pc = registers->rip;
      scene.stack_pointer = registers->rsp;
      scene.depth = stack.frames.size();
    }
    capture_.stop = {.reason = Stop::Reason::signal,
                     .signal = event.signal.si_signo,
                     .cause = explain_signal(event.signal, scene)};
    walk_others(event.thread);
  }

  // Before waiting for the others, as one of them may be ending the process.
  std::optional<user_regs_struct> walk_first(pid_t thread) {
    const std::optional<user_regs_struct> registers = tracee_.registers(thread);
    tracee_.ask_all_to_stop();
    modules_.update(read_mappings(thread));
    if (registers) walk(thread, *registers);
    return registers;
  }

  void walk_others(pid_t first) {
    tracee_.stop_all();
    bool has_mappings = false;
    for (const pid_t thread : tracee_.threads()) {
      const std::optional<user_regs_struct> registers = tracee_.registers(thread);
      if (thread == first || !registers) continue;
      if (!std::exchange(has_mappings, true)) modules_.update(read_mappings(thread));
      walk(thread, *registers);
    }
  }

  void walk(pid_t thread, const user_regs_struct& registers) {
    const Bytes bytes(reinterpret_cast<const std::uint8_t*>(&registers), sizeof registers);
    WalkedStack& stack = capture_.stacks.emplace_back(
        walk_stack(unwind::x86_64, unwind::Frame::from_kernel(unwind::x86_64, bytes), modules_,
                   tracee_.memory()));
    stack.thread = thread;
    // The kernel names threads after the path that was executed, for compiled sources a number.
    stack.name = thread_name(thread);
    if (stack.name == base_name(launch_.path)) stack.name = base_name(launch_.arguments.front());
  }

  const Launch& launch_;
  const std::optional<Goal>& goal_;
  Modules& modules_;
  Tracee tracee_;
  std::optional<Tripwire> tripwire_;
  Capture capture_;
};

std::string explain_miss(const Goal& goal, const Capture& capture, const Modules& modules) {
  if (!capture.found_place) return goal.where.explain_absence(modules);
  std::string text = concatenate(Printable{goal.where.text()});
  if (capture.hits == 0) {
    text += " was never reached";
  } else {
    text += concatenate(" was reached only ", capture.hits, capture.hits == 1 ? " time" : " times",
                        ", never ", goal.hit);
  }
  if (capture.stop.reason == Stop::Reason::exit) {
    text += concatenate("; the program exited with status ", capture.stop.exit_status);
  }
  if (capture.started_processes) text += " (its child processes are not watched)";
  return text;
}

}  // namespace

Stop run_to_stop(const Launch& launch, const std::optional<Goal>& goal, Modules& modules) {
  Capture capture = Runner(launch, goal, modules).run();
  if (goal && capture.stop.reason != Stop::Reason::place) {
    capture.stop.miss = explain_miss(*goal, capture, modules);
  }
  capture.stop.stacks = resolve_stacks(capture.stacks);
  return std::move(capture.stop);
}

}  // namespace cairn::process
