#include "cli/trace_riscv.hpp"

#include "base/children.hpp"
#include "record/riscv_recorder.hpp"
#include "report/output.hpp"
#include "riscv/core.hpp"

namespace cairn::cli {
namespace {

trace::Ending ending_of(const report::RunSummary& run) {
  const auto status = static_cast<std::uint32_t>(run.status);
  if (run.cause.empty()) return {.cause = trace::Cause::exit, .status = status};
  const std::string explanation = report::describe_stop(run, false);
  if (run.ending == "fault") return {trace::Cause::fault, status, explanation};
  return {run.ending == "signal" ? trace::Cause::signal : trace::Cause::interrupt,
          status - status_after(0), explanation};
}

}  // namespace

int trace_riscv(const RiscvTrace& what, TraceFile& file) {
  RiscvRun run(what.program.files, what.words, {.arguments = what.program.arguments}, what.outputs);
  record::RiscvRecorder recorder(run.machine, what.steps, file.catalog,
                                 [&]() -> trace::Writer& { return file.start(); });
  run.on_finding = [&](const check::Finding& finding) { recorder.note(finding); };
  const report::RunSummary summary = run.run(true, recorder.observer());
  for (const std::string& advice : recorder.finish(summary.cause.empty())) report::say(advice);
  if (run.machine.core().ends_mid_line && file.prints_tree()) report::print("\n");
  file.finish(ending_of(summary));
  run.conclude(summary, what.report);
  return summary.status;
}

}  // namespace cairn::cli
