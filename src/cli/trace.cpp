// `cairn trace`: records a program as it runs, and shows its calls or saves the trace.
//
// A producer runs one kind of program and writes its events to a TraceFile. What becomes of the
// trace is the same for all of them.
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "base/children.hpp"
#include "cli/command.hpp"
#include "cli/files.hpp"
#include "cli/trace_file.hpp"
#include "record/step_recorder.hpp"
#include "report/advice.hpp"
#include "report/output.hpp"
#include "report/stack.hpp"

namespace cairn::cli {
namespace {

constexpr std::uint64_t default_max_steps = 200'000;

struct Options {
  std::string from;
  std::vector<std::string> step_into;
  std::optional<std::uint64_t> max_steps;
  std::string output;
  std::string html;
  ProgramWords program;
};

trace::Ending ending_of(const record::Outcome& outcome) {
  using Reason = process::Stop::Reason;
  const process::Stop& stop = outcome.stop;
  trace::Ending ending{.cause = stop.reason == Reason::exit        ? trace::Cause::exit
                                : stop.reason == Reason::interrupt ? trace::Cause::interrupt
                                                                   : trace::Cause::signal,
                       .status = static_cast<std::uint32_t>(
                           stop.reason == Reason::exit ? stop.exit_status : stop.signal)};
  if (stop.reason == Reason::exit && outcome.details.empty()) return ending;

  std::string headline = report::headline(stop, {});
  for (const std::string& detail : outcome.details) (headline += '\n') += detail;
  const std::unique_ptr<char, void (*)(void*)> folder(get_current_dir_name(), std::free);
  Arena arena;
  Text text(arena);
  report::append_stacks(text, headline, stop,
                        {.source = true, .folder = folder ? folder.get() : ""}, arena);
  ending.explanation = text.view();
  return ending;
}

trace::Ending record_native(const Options& options, TraceFile& file) {
  const toolchain::Program program =
      prepare_program(options.program, {options.output, options.html});
  process::Launch launch{
      .path = program.path, .arguments = options.program.arguments, .fixed_addresses = true};
  launch.arguments.insert(launch.arguments.begin(), program.name);

  process::Modules modules;
  const record::StepOptions steps{.from = options.from,
                                  .step_into = options.step_into,
                                  .max_steps = options.max_steps.value_or(default_max_steps),
                                  .say = report::say};
  const record::Outcome outcome = record_steps(launch, steps, modules, file.catalog,
                                               [&]() -> trace::Writer& { return file.start(); });

  for (const std::string& advice : outcome.advice) report::say(advice);
  if (!modules.opened().empty() && modules.opened().front().symbolizer != nullptr) {
    report::advise_on_debug_information(modules.opened().front().symbolizer->module());
  }
  return ending_of(outcome);
}

int status_of(const trace::Ending& ending) {
  const auto status = static_cast<int>(ending.status);
  const bool is_signal =
      ending.cause == trace::Cause::signal || ending.cause == trace::Cause::interrupt;
  return is_signal ? status_after(status) : status;
}

int run_trace(const Options& options) try {
  if (options.max_steps == 0U) throw WrongCall("--max-steps must be at least 1");
  TraceFile file(options.output, options.html);
  const trace::Ending ending = record_native(options, file);
  file.finish(ending);
  return status_of(ending);
} catch (const Interrupted& interrupted) {
  return status_after(interrupted.signal);
}

}  // namespace

Command trace_command() {
  const auto options = std::make_shared<Options>();
  return {
      .name = "trace",
      .summary = "Record a program step by step, and show its calls",
      .examples =
          "  cairn trace examples/fact.c\n"
          "  cairn trace --html fact.html examples/fact.c\n"
          "  cairn trace --from parse --step-into 'std::sort' -o run.cairn ./tool -- input.txt\n",
      .options =
          {
              {"--from", "WHERE", "Start recording at a function or FILE:LINE", &options->from},
              {"--step-into", "PATTERN", "Record these library functions' steps too; repeatable",
               &options->step_into},
              {"--max-steps", "N", "Stop recording after N instructions (default 200000)",
               &options->max_steps},
              {"-o,--output", "FILE", "Save the trace for `cairn view`, and print no tree",
               &options->output},
              {"--html", "FILE", "Write a page that plays the trace, and print no tree",
               &options->html},
              {"--cflags", "FLAGS", "Add to the compiler's -g -O0 -no-pie",
               &options->program.cflags},
              {"PROGRAM", "", "An executable, or C or C++ sources", &options->program.files},
          },
      .program_arguments = &options->program.arguments,
      .run = [options] { return run_trace(*options); },
  };
}

}  // namespace cairn::cli
