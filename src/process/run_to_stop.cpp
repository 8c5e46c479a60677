#include "process/run_to_stop.hpp"

#include "base/failure.hpp"
#include "process/stack_taker.hpp"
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
      : goal_(goal), modules_(modules), tracee_(launch), taker_(launch, tracee_, modules) {
    if (goal) tripwire_.emplace(goal->where, tracee_, modules);
  }

  Capture run(Inspect inspect) && {
    try {
      while (!stops_at(tracee_.run())) {
      }
    } catch (const Interrupted& interrupted) {
      if (interrupted.signal != SIGINT) throw;
      capture_.stop = taker_.at_interrupt(SIGINT);
    }
    capture_.stacks = std::move(taker_.stacks);
    if (inspect != nullptr) {
      capture_.stop.stacks = resolve_stacks(capture_.stacks);
      inspect(capture_.stop.stacks, capture_.stacks, modules_, tracee_.memory());
    }
    capture_.found_place = tripwire_ && tripwire_->was_found();
    capture_.started_processes = tracee_.has_started_processes();
    return std::move(capture_);
  }

 private:
  bool stops_at(const Event& event) {
    switch (event.kind) {
      case Event::Kind::ended: capture_.stop = stop_after(event.status); return true;
      case Event::Kind::fatal_signal: capture_.stop = taker_.at_signal(event); return true;
      default: return tripwire_ && reaches_goal(event);
    }
  }

  bool reaches_goal(const Event& event) {
    const std::optional<symbols::Place> place = tripwire_->notice(event);
    if (!place || ++capture_.hits < goal_->hit) return tripwire_->is_hopeless();
    capture_.stop = taker_.at_place(event.thread, *place);
    return true;
  }

  const std::optional<Goal>& goal_;
  Modules& modules_;
  Tracee tracee_;
  StackTaker taker_;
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

Stop run_to_stop(const Launch& launch, const std::optional<Goal>& goal, Modules& modules,
                 Inspect inspect) {
  Capture capture = Runner(launch, goal, modules).run(inspect);
  if (goal && capture.stop.reason != Stop::Reason::place) {
    capture.stop.miss = explain_miss(*goal, capture, modules);
  }
  if (inspect == nullptr) capture.stop.stacks = resolve_stacks(capture.stacks);
  return std::move(capture.stop);
}

}  // namespace cairn::process
