// Records a RISC-V run as the step recorder does a native one: the user's code step by step, and a
// C library's function as one call that carries the changes which it made.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "check/findings.hpp"
#include "record/step_recorder.hpp"
#include "riscv/machine.hpp"

namespace cairn::record {

class RiscvRecorder {
 public:
  // Fills in `catalog`, and calls `start_writing`; the caller finishes that writer. Throws a
  // Failure first when `options.from` names nothing. The arguments must outlive it.
  RiscvRecorder(riscv::Machine& machine, const StepOptions& options, trace::Catalog& catalog,
                const std::function<trace::Writer&()>& start_writing);
  RiscvRecorder(const RiscvRecorder&) = delete;
  RiscvRecorder& operator=(const RiscvRecorder&) = delete;
  ~RiscvRecorder();

  // For Machine::run.
  riscv::Observer* observer();

  // At the step in hand.
  void note(const check::Finding& finding);

  // Open calls stay so unless the program `has_exited`, to show where it was. Returns advice about
  // the recording.
  std::vector<std::string> finish(bool has_exited);

 private:
  class Follower;
  std::unique_ptr<Follower> follower_;
};

}  // namespace cairn::record
