// `cairn trace` for a RISC-V program: the run is `cairn riscv`'s, with a recorder looking on.
#pragma once

#include <string>
#include <vector>

#include "cli/files.hpp"
#include "cli/riscv_run.hpp"
#include "cli/trace_file.hpp"
#include "record/step_recorder.hpp"

namespace cairn::cli {

struct RiscvTrace {
  const ProgramWords& program;
  const RiscvWords& words;
  const record::StepOptions& steps;
  std::string report;
  std::vector<std::string> outputs;
};

// Finishes `file`, and returns the status that `cairn riscv` would give.
int trace_riscv(const RiscvTrace& what, TraceFile& file);

}  // namespace cairn::cli
