// `cairn trace`: records a program as it runs, and shows its calls or saves the trace.
//
// A producer runs one kind of program and writes its events to a TraceFile. What becomes of the
// trace is the same for all of them.
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <memory>

#include "base/children.hpp"
#include "cli/command.hpp"
#include "cli/files.hpp"
#include "cli/trace_check.hpp"
#include "cli/trace_file.hpp"
#include "cli/trace_riscv.hpp"
#include "record/calls/call_recorder.hpp"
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
  bool calls = false;
  record::CallOptions call_options;
  std::string last;
  bool check = false;
  std::string report;
  RiscvWords riscv;
  std::string output;
  std::string html;
  ProgramWords program;
};

// "65536", "64K", "10M" or "1GB".
std::uint64_t parse_size(std::string_view text) {
  constexpr std::uint64_t smallest = 4 << 10;
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  std::string unit(end, text.end());
  for (char& letter : unit) letter = static_cast<char>(std::toupper(letter));
  int shift = unit.empty() || unit == "B" ? 0 : -1;
  for (int power = 0; const std::string letter : {"K", "M", "G"}) {
    power += 10;
    if (unit == letter || unit == letter + "B" || unit == letter + "IB") shift = power;
  }
  if (error != std::errc() || shift < 0 || count > UINT64_MAX >> shift || count == 0) {
    throw WrongCall(
        concatenate("--last takes a size such as 64K, 10M or 1G, not ", Printable{text}));
  }
  return std::max(count << shift, smallest);
}

record::CallOptions call_options_of(const Options& options) {
  record::CallOptions calls = options.call_options;
  if (!options.last.empty()) calls.last = parse_size(options.last);
  if (calls.depth == 0U) throw WrongCall("--depth must be at least 1");
  if (options.calls && (!options.from.empty() || !options.step_into.empty() || options.max_steps)) {
    throw WrongCall("--from, --step-into and --max-steps are for steps, and --calls records none");
  }
  if (!options.calls && (!calls.only.empty() || !calls.skip.empty() || !calls.modules.empty() ||
                         calls.depth || calls.last)) {
    throw WrongCall("--only, --skip, --module, --depth and --last need --calls");
  }
  return calls;
}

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

int status_of(const trace::Ending& ending) {
  const auto status = static_cast<int>(ending.status);
  const bool is_signal =
      ending.cause == trace::Cause::signal || ending.cause == trace::Cause::interrupt;
  return is_signal ? status_after(status) : status;
}

int trace_native(const Options& options, const record::CallOptions& calls,
                 record::StepOptions steps, TraceFile& file) {
  const RiscvWords& riscv = options.riscv;
  if (riscv.rv64 || !riscv.dialect.empty() || !riscv.rules.empty() ||
      !riscv.allowed_folders.empty()) {
    throw WrongCall("--rv64, --dialect, --rule and --allow-dir are for RISC-V programs");
  }
  if (!options.report.empty() && !options.check) throw WrongCall("--report needs --check");
  if (options.check && options.calls)
    throw WrongCall("--check needs steps, and --calls records none");
  const toolchain::Program program =
      prepare_program(options.program, {options.output, options.html, options.report});
  process::Launch launch{
      .path = program.path, .arguments = options.program.arguments, .fixed_addresses = true};
  launch.arguments.insert(launch.arguments.begin(), program.name);

  process::Modules modules;
  TraceCheck check(modules);
  if (options.check) steps.observer = check.observer();
  const auto start_writing = [&]() -> trace::Writer& { return file.start(); };
  const record::Outcome outcome =
      options.calls ? record_calls(launch, calls, modules, file.catalog, start_writing)
                    : record_steps(launch, steps, modules, file.catalog, start_writing);

  for (const std::string& advice : outcome.advice) report::say(advice);
  if (!modules.opened().empty() && modules.opened().front().symbolizer != nullptr) {
    report::advise_on_debug_information(modules.opened().front().symbolizer->module());
  }
  const trace::Ending ending = ending_of(outcome);
  file.finish(ending);
  if (options.check) check.conclude(outcome.stop, status_of(ending), options.report);
  return status_of(ending);
}

int run_trace(const Options& options) try {
  if (options.max_steps == 0U) throw WrongCall("--max-steps must be at least 1");
  const record::CallOptions calls = call_options_of(options);
  const record::StepOptions steps{.from = options.from,
                                  .step_into = options.step_into,
                                  .max_steps = options.max_steps.value_or(default_max_steps),
                                  .say = report::say};
  check_distinct({{"-o", options.output}, {"--html", options.html}, {"--report", options.report}});
  TraceFile file(options.output, options.html);
  if (!riscv::is_riscv_program(options.program.files)) {
    return trace_native(options, calls, steps, file);
  }
  if (options.calls || !options.program.cflags.empty()) {
    throw WrongCall("--calls and --cflags are for native programs, and this one is RISC-V");
  }
  return trace_riscv({options.program,
                      options.riscv,
                      steps,
                      options.report,
                      {options.output, options.html, options.report}},
                     file);
} catch (const Interrupted& interrupted) {
  return status_after(interrupted.signal);
}

}  // namespace

Command trace_command() {
  const auto options = std::make_shared<Options>();
  Command command = {
      .name = "trace",
      .summary = "Record a program's steps, or every call of a large one, and show its calls",
      .examples =
          "  cairn trace examples/fact.c\n"
          "  cairn trace --html fact.html examples/fact.c\n"
          "  cairn trace examples/fact.s\n"
          "  cairn trace --check examples/sum.c examples/sum_x86.s\n"
          "  cairn trace --from parse --step-into 'std::sort' -o run.cairn ./tool -- input.txt\n"
          "  cairn trace --calls --module libsqlite3 --last 10M -o run.cairn sqlite3 -- app.db "
          ".dump\n",
      .options =
          {
              {"--from", "WHERE", "Start recording at a function or FILE:LINE", &options->from},
              {"--step-into", "PATTERN", "Record these library functions' steps too; repeatable",
               &options->step_into},
              {"--max-steps", "N", "Stop recording after N instructions (default 200000)",
               &options->max_steps},
              {"--calls", "", "Record every call with its time, and no steps: for real programs",
               &options->calls},
              {"--only", "PATTERN", "With --calls: record just these functions; repeatable",
               &options->call_options.only},
              {"--skip", "PATTERN", "With --calls: leave these functions out; repeatable",
               &options->call_options.skip},
              {"--module", "PATTERN", "With --calls: record inside these libraries too; repeatable",
               &options->call_options.modules},
              {"--depth", "N", "With --calls: record only calls up to N deep",
               &options->call_options.depth},
              {"--last", "SIZE", "With --calls: keep only the latest events, such as 10M of them",
               &options->last},
              {"--check", "",
               "Check that hand-written x86-64 assembly keeps the calling convention",
               &options->check},
              {"--report", "FILE", "Write the ending and the checker's findings to FILE, as JSON",
               &options->report},
              {"-o,--output", "FILE", "Save the trace for `cairn view`, and print no tree",
               &options->output},
              {"--html", "FILE", "Write a page that plays the trace, and print no tree",
               &options->html},
              {"--cflags", "FLAGS", "Add to the compiler's -g -O0 -no-pie",
               &options->program.cflags},
              {"PROGRAM", "",
               "An executable; C, C++ or x86-64 assembly sources; or RISC-V assembly",
               &options->program.files},
          },
      .program_arguments = &options->program.arguments,
      .run = [options] { return run_trace(*options); },
  };
  for (Option& option : options->riscv.options()) command.options.push_back(std::move(option));
  return command;
}

}  // namespace cairn::cli
