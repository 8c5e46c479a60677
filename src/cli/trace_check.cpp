#include "cli/trace_check.hpp"

#include "report/output.hpp"
#include "report/stack.hpp"

namespace cairn::cli {

void TraceCheck::conclude(const process::Stop& stop, int status, const std::string& report) const {
  using Reason = process::Stop::Reason;
  report::RunSummary run{.ending = "exit", .status = status, .instructions = check_.steps()};
  if (stop.reason != Reason::exit) {
    run.ending = stop.reason == Reason::interrupt ? "interrupt" : "signal";
    run.cause = report::headline(stop, {});
    if (!stop.stacks.threads.empty()) run.stack = stop.stacks.threads.front().frames;
  }
  if (check_.was_cut_short()) {
    run.advice = "--check covered only the steps that were recorded";
    report::say(run.advice);
    if (stop.reason == Reason::exit) {
      run.ending = "limit";
      run.cause = "the recording stopped before the program ended";
    }
  } else if (!check_.saw_assembly()) {
    report::say("--check found nothing to check: no code ran from a .s or .S file built with -g");
  }
  printer_.print_totals(check_.findings());
  if (!report.empty()) report::write_file(report, report::report_json(run, check_.findings()));
}

}  // namespace cairn::cli
