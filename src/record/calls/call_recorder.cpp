#include "record/calls/call_recorder.hpp"

#include <unordered_map>

#include "base/failure.hpp"
#include "process/proc.hpp"
#include "process/signals.hpp"
#include "record/calls/detours.hpp"
#include "record/calls/drain.hpp"
#include "record/calls/installer.hpp"
#include "record/known_registers.hpp"

namespace cairn::record {
namespace calls {
namespace {

using process::Event;
using process::Pace;

constexpr std::size_t most_refusals_said = 5;
constexpr std::uint64_t x86_64_code_segment = 0x33;

class Recorder {
 public:
  Recorder(const process::Launch& launch, const CallOptions& options, process::Tracee& tracee,
           process::Modules& modules, trace::Catalog& catalog, trace::Writer& writer)
      : launch_(launch),
        options_(options),
        tracee_(tracee),
        modules_(modules),
        writer_(writer),
        selection_(options.only, options.skip, options.modules),
        routines_(catalog, modules, selection_),
        watch_(tracee, modules),
        detours_(tracee),
        drain_(writer, routines_, options.depth.value_or(UINT64_MAX)) {
    tracee.follow_closely([this](pid_t child) { detours_.restore(child); });
  }

  Outcome run(const Event& first) {
    Outcome outcome = run_to_end(first);
    drain_.check();
    for (const std::string& refusal : refusals_) {
      const std::string text = "not recorded: " + refusal;
      writer_.write(1, trace::Note{.remark = trace::Remark::recording, .rule = {}, .text = text});
      if (outcome.advice.size() < most_refusals_said) outcome.advice.push_back(text);
    }
    if (refusals_.size() > most_refusals_said) {
      outcome.advice.push_back(concatenate(refusals_.size(),
                                           " functions in all were not recorded; ",
                                           "the trace lists them after its first thread's calls"));
    }
    for (std::string& miss : selection_.misses()) outcome.advice.push_back(std::move(miss));
    return outcome;
  }

 private:
  struct Thread : DetouredThread {
    Drain::Stream* stream = nullptr;
  };

  Outcome run_to_end(Event event) {
    try {
      while (event.kind != Event::Kind::ended && take(event)) event = tracee_.run();
      if (event.kind == Event::Kind::ended) return end(event.status);
      freeze(event.thread);
      return end_by_signal(event, launch_, tracee_, modules_);
    } catch (const Interrupted& interrupted) {
      try {
        freeze(0);
      } catch (const Interrupted&) {
        drain_.stop();
      }
      return end_by_interrupt(interrupted.signal, launch_, tracee_, modules_);
    }
  }

  // False at a signal that ends the program.
  bool take(const Event& event) {
    using enum Event::Kind;
    switch (event.kind) {
      case executed: take_program(event); break;
      case breakpoint: take_loader(event); break;
      case thread_started: start_thread(event.thread, ++thread_count_); break;
      case guest_started: start_thread(event.thread, 0); break;
      case thread_ended: end_thread(event.thread); break;
      case system_call: take_system_call(event.thread); break;
      case signal: return take_signal(event);
      default: break;
    }
    return true;
  }

  // The thread is still in execve, and can be made to do nothing until it has left that.
  void take_program(const Event& event) {
    const Drain::Pause pause(drain_);
    drain_.end_all();
    threads_.clear();
    detours_.modules.clear();
    installer_.reset();
    routines_.forget({0, UINT64_MAX});
    routines_.signal_returns.clear();
    if (tracee_.registers(event.thread).value_or(user_regs_struct{}).cs != x86_64_code_segment) {
      refusals_.emplace_back("a program that was executed: it is not for x86-64");
      return;
    }
    watch_.notice(event);
    installer_.emplace(tracee_, modules_, routines_, selection_, limits_depth());
    is_starting_ = true;
    tracee_.set_pace(event.thread, Pace::system_calls);
  }

  // Deeper limits are left to the drain.
  bool limits_depth() const { return options_.depth && *options_.depth <= CHANNEL_OPEN_SLOT_COUNT; }

  void take_system_call(pid_t id) {
    if (std::exchange(is_starting_, false)) {
      start_thread(id, 1);
      // A plan needs to know which libraries will report their own calls.
      if (!options_.modules.empty() && watch_.loader() != nullptr) return;
      const Drain::Pause pause(drain_);
      install(id);
    } else if (const auto known = threads_.find(id); known != threads_.end()) {
      detours_.take_system_call(known->second);
    }
  }

  void install(pid_t thread) {
    installer_->update(thread, watch_, refusals_);
    detours_.modules = installer_->moved();
    if (!routines_.may_switch_stacks) return;
    for (const auto& [id, each] : threads_) each.channel.lift_depth();
  }

  // The loader's hook is an empty function. Returning for it spares stopping every other thread.
  void take_loader(const Event& event) {
    const Drain::Pause pause(drain_);
    drain_.catch_up();
    if (watch_.notice(event)) install(event.thread);
    std::optional<user_regs_struct> registers = tracee_.registers(event.thread);
    if (!registers) return;
    registers->rip = tracee_.memory().read_integer(registers->rsp, 8).value_or(0);
    registers->rsp += 8;
    tracee_.set_registers(event.thread, *registers, false);
  }

  void start_thread(pid_t id, std::uint32_t number) {
    tracee_.set_pace(id, Pace::free);
    if (!installer_) return;
    const Drain::Pause pause(drain_);
    if (drain_.spare.empty()) drain_.spare = installer_->add_channels(id);
    std::optional<user_regs_struct> registers = tracee_.registers(id);
    if (!registers || drain_.spare.empty()) return;
    const Channel channel = std::move(drain_.spare.back());
    drain_.spare.pop_back();
    channel.reset(limits_depth() ? static_cast<std::uint32_t>(*options_.depth) : 0);
    if (routines_.may_switch_stacks) channel.lift_depth();
    registers->gs_base = channel.address();
    tracee_.set_registers(id, *registers, false);
    threads_[id] = {{.id = id, .channel = channel}, &drain_.add(channel, number)};
  }

  // The first thread's end is nearly always the program's, and `end` knows how that came.
  void end_thread(pid_t id) {
    const auto ended = threads_.extract(id);
    if (ended.empty() || id == tracee_.id()) return;
    const Drain::Pause pause(drain_);
    ended.mapped().stream->has_ended = true;
  }

  bool take_signal(const Event& event) {
    const auto known = threads_.find(event.thread);
    Thread* thread = known != threads_.end() ? &known->second : nullptr;
    if (thread != nullptr && detours_.absorbs(*thread, event.signal)) return true;
    const int number = event.signal.si_signo;
    const bool is_caught =
        (process::read_signal_state(event.thread).caught & process::signal_set(number)) != 0;
    if (is_caught && thread != nullptr) {
      detours_.deliver(*thread, event.signal);
      return true;
    }
    tracee_.deliver(event.thread, event.signal);
    const bool is_guest = thread != nullptr && thread->stream->log.number == 0;
    return is_caught || is_guest || !process::would_be_fatal(event.thread, number);
  }

  // Stops the program where its stacks can be taken. Only `doomed` will go on, to take its signal.
  void freeze(pid_t doomed) {
    tracee_.stop_all();
    for (const auto& [id, thread] : threads_) {
      detours_.show_original(thread);
      if (id != doomed) tracee_.hold(id);
    }
    drain_.stop();
  }

  // Calls stay open only where a signal has cut them off.
  Outcome end(int status) {
    if (WIFEXITED(status)) {
      const Drain::Pause pause(drain_);
      drain_.end_all();
    }
    drain_.stop();
    return {.stop = process::stop_after(status)};
  }

  const process::Launch& launch_;
  const CallOptions& options_;
  process::Tracee& tracee_;
  process::Modules& modules_;
  trace::Writer& writer_;
  Selection selection_;
  Routines routines_;
  process::LoaderWatch watch_;
  Detours detours_;
  std::optional<Installer> installer_;
  std::unordered_map<pid_t, Thread> threads_;
  std::uint32_t thread_count_ = 1;
  bool is_starting_ = false;
  std::vector<std::string> refusals_;
  Drain drain_;  // Last, so that it stops before anything that it uses goes.
};

}  // namespace
}  // namespace calls

Outcome record_calls(const process::Launch& launch, const CallOptions& options,
                     process::Modules& modules, trace::Catalog& catalog,
                     const std::function<trace::Writer&()>& start_writing) {
  catalog.machine = describe_x86_64();
  catalog.command = launch.arguments;
  catalog.has_times = true;

  process::Tracee tracee(launch);
  const process::Event first = tracee.run();
  // A limit on the size of files is then an error like a full disk. The program keeps its own way.
  std::signal(SIGXFSZ, SIG_IGN);
  trace::Writer& writer = start_writing();
  if (options.last) writer.keep_last(*options.last);
  return calls::Recorder(launch, options, tracee, modules, catalog, writer).run(first);
}

}  // namespace cairn::record
