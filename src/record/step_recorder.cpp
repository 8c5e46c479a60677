#include "record/step_recorder.hpp"

#include <csignal>
#include <map>

#include "process/loader_watch.hpp"
#include "process/proc.hpp"
#include "process/tripwire.hpp"
#include "record/thread_stepper.hpp"

namespace cairn::record {
namespace {

using Kind = process::Event::Kind;
using process::Event;
using process::LoadedModule;
using process::Pace;

class Recorder {
 public:
  Recorder(const process::Launch& launch, Session& session)
      : launch_(launch), session_(session), watch_(session.tracee, session.modules) {
    session.step_into = patterns_of(session.options);
    if (session.options.from.empty()) return;
    from_.emplace(session.options.from);
    tripwire_.emplace(*from_, session.tracee, session.modules, process::Tripwire::Aim::entry);
  }

  Outcome run() {
    Outcome outcome = run_to_end();
    const bool is_exit = outcome.stop.reason == process::Stop::Reason::exit;
    if (tripwire_ && !tripwire_->was_found() && is_exit) refuse_start();
    for (std::string& advice : advice_on(session_.options, !tripwire_, session_.step_into)) {
      outcome.advice.push_back(std::move(advice));
    }
    constexpr std::size_t most_findings = 3;
    std::vector<std::string>& findings = session_.findings;
    findings.resize(std::min(findings.size(), most_findings));
    outcome.details.insert(outcome.details.end(), findings.begin(), findings.end());
    if (const std::uint64_t lost = session_.output.buffered(); lost > 0 && !session_.is_over) {
      outcome.details.push_back(concatenate("The last ", lost, lost == 1 ? " byte" : " bytes",
                                            " of output never left stdout's buffer."));
    }
    return outcome;
  }

 private:
  Outcome run_to_end() try {
    for (;;) {
      const Event event = session_.tracee.run();
      session_.process.thread = event.thread;
      if (event.kind == Kind::ended) {
        if (WIFEXITED(event.status)) end_threads();
        return {.stop = process::stop_after(event.status)};
      }
      if (event.kind == Kind::fatal_signal) {
        const auto struck = threads_.find(event.thread);
        if (struck != threads_.end() && !session_.is_over) struck->second.finish(true);
        session_.journal.writer.flush();
        return end_at(event);
      }
      if (session_.is_over) {
        session_.tracee.set_pace(event.thread, Pace::free);
      } else {
        take(event);
      }
    }
  } catch (const Interrupted& interrupted) {
    session_.journal.writer.flush();
    return end_by_interrupt(interrupted.signal, launch_, session_.tracee, session_.modules);
  }

  // A signal alone does not tell a return to a bad address from a call or jump to one.
  Outcome end_at(const Event& fatal) {
    const std::optional<user_regs_struct> at = session_.tracee.registers(fatal.thread);
    Outcome outcome = end_by_signal(fatal, launch_, session_.tracee, session_.modules);
    const std::optional<StrayReturn>& stray = session_.stray_return;
    if (outcome.stop.signal == SIGSEGV && at && stray && at->rip == stray->target &&
        at->rsp == stray->stack_pointer) {
      outcome.stop.cause = stray->text + ", which is not its caller";
    }
    return outcome;
  }

  void take(const Event& event) {
    switch (event.kind) {
      case Kind::executed: return take_program(event);
      case Kind::breakpoint: return take_breakpoint(event);
      case Kind::system_call: return take_system_call(event.thread);
      case Kind::thread_ended: return take_thread_end(event.thread);
      default: return stepper_of(event.thread).take(event);
    }
  }

  ThreadStepper& stepper_of(pid_t thread) {
    return threads_.try_emplace(thread, session_, thread).first->second;
  }

  void take_program(const Event& event) {
    if (!added_.empty()) {
      end_threads();
      return session_.stop("Recording stopped, as the program executed another.");
    }
    session_.disclosure.environment = process::read_environment_range(event.thread);
    watch_.notice(event);
    if (tripwire_) {
      has_reached_start(event);
    } else {
      follow_modules();
    }
  }

  void take_breakpoint(const Event& event) {
    const bool has_changed = watch_.notice(event);
    const bool is_start = tripwire_ && has_reached_start(event);
    if (is_start) tripwire_.reset();
    if (tripwire_) return;
    if (has_changed || is_start) follow_modules();
    ThreadStepper& stepper = stepper_of(event.thread);
    if (is_start) {
      session_.tracee.set_pace(event.thread, Pace::system_calls);
      stepper.start_here();
    }
    stepper.take(event);
  }

  bool has_reached_start(const Event& event) {
    const bool is_hit = tripwire_->notice(event).has_value();
    if (tripwire_->is_hopeless()) refuse_start();
    return is_hit;
  }

  [[noreturn]] void refuse_start() const {
    throw Failure(from_->explain_absence(session_.modules));
  }

  void follow_modules() {
    for (const LoadedModule* module : watch_.unloaded()) {
      added_.erase(module);
      session_.code.forget(module->code.addresses);
      session_.functions.forget(module->code.addresses);
    }
    for (const LoadedModule* module : watch_.mapped()) {
      if (!added_.insert(module).second) continue;
      session_.code.add(*module, module == watch_.program(), session_.tracee.memory());
      if (const std::uint64_t hook = address_of(*module, "_Unwind_SetIP")) {
        session_.landing_hooks.insert(hook);
        session_.plant(hook);
      }
      std::uint64_t& file = session_.output.stdout_file;
      if (file == 0) file = address_of(*module, "_IO_2_1_stdout_");
    }
  }

  void take_system_call(pid_t thread) {
    const std::optional<user_regs_struct> registers = session_.tracee.registers(thread);
    if (!registers) return;
    if (OutputWatch::is_write(*registers)) {
      if (stepper_of(thread).has_events()) stepper_of(thread).become_current();
      return session_.output.at_write(*registers);
    }
    // rt_sigreturn has no number on its way out. A handler may have chosen where it goes.
    if (registers->orig_rax == ~0ULL && session_.code.site_at(registers->rip) != nullptr) {
      return stepper_of(thread).come_back();
    }
    // The call may wait for ever, and the recorder be killed meanwhile.
    session_.journal.writer.flush();
  }

  // When the whole program is killed its calls stay open, to show where it was.
  void take_thread_end(pid_t thread) {
    const auto ended = threads_.find(thread);
    if (ended == threads_.end()) return;
    ended_.push_back(threads_.extract(ended));
    if (!session_.tracee.threads().empty()) close_ended();
  }

  void close_ended() {
    for (const auto& ended : ended_) ended.mapped().finish(false);
    ended_.clear();
  }

  void end_threads() {
    if (session_.is_over) return;
    while (!threads_.empty()) ended_.push_back(threads_.extract(threads_.begin()));
    close_ended();
  }

  using Threads = std::map<pid_t, ThreadStepper>;

  const process::Launch& launch_;
  Session& session_;
  process::LoaderWatch watch_;
  std::optional<process::Where> from_;
  std::optional<process::Tripwire> tripwire_;  // Until the recording starts.
  std::set<const LoadedModule*> added_;
  Threads threads_;
  std::vector<Threads::node_type> ended_;
};

}  // namespace

std::vector<Pattern> patterns_of(const StepOptions& options) {
  std::vector<Pattern> patterns;
  for (const std::string& text : options.step_into) patterns.push_back({text});
  return patterns;
}

std::string step_limit_notice(std::uint64_t steps) {
  return concatenate("Recording stopped after ", steps,
                     " steps (--max-steps); the program runs on at full speed.");
}

std::vector<std::string> advice_on(const StepOptions& options, bool has_started,
                                   const std::vector<Pattern>& step_into) {
  if (!has_started) {
    return {concatenate(Printable{options.from}, " was never reached, so nothing was recorded")};
  }
  std::vector<std::string> advice;
  for (const Pattern& pattern : step_into) {
    if (pattern.has_matched) continue;
    advice.push_back(concatenate("--step-into ", Printable{pattern.text}, " matched no function"));
  }
  return advice;
}

Outcome record_steps(const process::Launch& launch, const StepOptions& options,
                     process::Modules& modules, trace::Catalog& catalog,
                     const std::function<trace::Writer&()>& start_writing) {
  catalog.machine = describe_x86_64();
  catalog.command = launch.arguments;
  catalog.has_steps = true;
  process::Tracee tracee(launch);
  Session session{options, tracee, modules, {catalog, start_writing()}};
  session.journal.writer.flush();
  return Recorder(launch, session).run();
}

}  // namespace cairn::record
