// `cairn riscv`: runs a RISC-V program, and checks that it keeps the calling convention.
#include <unistd.h>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "cli/files.hpp"
#include "cli/riscv_run.hpp"
#include "report/output.hpp"
#include "riscv/endings.hpp"

namespace cairn::cli {
namespace {

constexpr int status_findings = 3;

struct Options {
  RiscvWords words;
  bool no_check = false;
  bool strict = false;
  bool registers = false;
  std::string report;
  std::vector<std::string> files;
  riscv::MachineOptions machine;
};

// An overflow's finding has just shown the same stack.
void tell_of_stop(report::RunSummary summary, std::span<const check::Finding> findings) {
  if (!findings.empty() && findings.back().rule == check::Rule::stack_overflow) {
    summary.stack.resize(1);
  }
  write_all(STDERR_FILENO, report::describe_stop(summary, report::wants_colour(STDERR_FILENO)));
}

// A grader must not take an earlier run's report for that of a program which never started.
RiscvRun prepare(const Options& options) {
  check_output(options.report, options.files);
  try {
    return {options.files, options.words, options.machine, {options.report}};
  } catch (const Failure& failure) {
    const report::RunSummary summary{"error", status_bad_input, 0, failure.what()};
    if (!options.report.empty())
      report::write_file(options.report, report::report_json(summary, {}));
    throw;
  }
}

int run_riscv(const Options& options) {
  if (options.files.empty())
    throw WrongCall("name a FILE: RISC-V assembly, or a static executable");
  if (options.no_check && (options.strict || !options.words.rules.empty())) {
    throw WrongCall(concatenate(options.strict ? "--strict" : "--rule",
                                " needs the checker, which --no-check turns off"));
  }
  if (options.machine.max_steps == 0U) throw WrongCall("--max-steps must be at least 1");

  RiscvRun run = prepare(options);
  const report::RunSummary summary = run.run(!options.no_check);
  if (options.registers) report::print(riscv::describe_registers(run.machine));
  if (!summary.cause.empty()) tell_of_stop(summary, run.checker.findings());
  run.conclude(summary, options.report);
  const bool fails = options.strict && !run.checker.findings().empty() && summary.cause.empty();
  return fails ? status_findings : summary.status;
}

}  // namespace

Command riscv_command() {
  const auto options = std::make_shared<Options>();
  std::vector<Option> all = {
      {"--no-check", "", "Do not check the calling convention", &options->no_check},
      {"--strict", "", "Exit with status 3 when there are findings", &options->strict},
      {"--max-steps", "N", "Stop after N instructions, with status 4", &options->machine.max_steps},
      {"--registers", "", "Print the final registers after the program's output",
       &options->registers},
      {"--report", "FILE", "Write the ending and the findings to FILE, as JSON", &options->report},
  };
  for (Option& option : options->words.options()) all.push_back(std::move(option));
  all.push_back({"FILE", "", "Assembly files, or one static executable", &options->files});
  return {
      .name = "riscv",
      .summary = "Run a RISC-V program, and check that it keeps the calling convention",
      .examples =
          "  cairn riscv --registers examples/add_one.s\n"
          "  cairn riscv --strict --max-steps 1000000 --report report.json main.s sort.s\n"
          "  cairn riscv ./static-program -- input.txt\n",
      .options = std::move(all),
      .program_arguments = &options->machine.arguments,
      .run = [options] { return run_riscv(*options); },
  };
}

}  // namespace cairn::cli
