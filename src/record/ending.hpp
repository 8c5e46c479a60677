// How a recorded program ended, for any native recorder.
#pragma once

#include <string>
#include <vector>

#include "process/stack_taker.hpp"

namespace cairn::record {

struct Outcome {
  process::Stop stop;                     // With every thread's stack, after a crash or Ctrl-C.
  std::vector<std::string> details = {};  // Sentences that say more about the cause.
  std::vector<std::string> advice = {};   // About the recording, and no part of the trace.
};

// Takes the stacks at a fatal signal, and then lets the signal end the program.
Outcome end_by_signal(const process::Event& fatal_signal, const process::Launch& launch,
                      process::Tracee& tracee, process::Modules& modules);

// Takes the stacks when Cairn itself is told to end.
Outcome end_by_interrupt(int signal, const process::Launch& launch, process::Tracee& tracee,
                         process::Modules& modules);

}  // namespace cairn::record
