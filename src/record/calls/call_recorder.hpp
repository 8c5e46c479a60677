// Records every call and return of a native program, with times, at nearly the program's own speed.
//
// Each function is copied into the program's memory with probes at its entry and exits (mover.hpp),
// and the original becomes doors into the copy (doors.hpp). Probes write to memory that is shared
// with Cairn (channel.hpp), so the program stops only to start a thread, to load a library, or to
// take a signal (detours.hpp).
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "record/ending.hpp"
#include "trace/writer.hpp"

namespace cairn::record {

struct CallOptions {
  std::vector<std::string> only = {};
  std::vector<std::string> skip = {};
  std::vector<std::string> modules = {};
  std::optional<std::uint64_t> depth = {};
  std::optional<std::uint64_t> last = {};  // In bytes of the trace file.
};

// As `record_steps` (record/step_recorder.hpp).
Outcome record_calls(const process::Launch& launch, const CallOptions& options,
                     process::Modules& modules, trace::Catalog& catalog,
                     const std::function<trace::Writer&()>& start_writing);

}  // namespace cairn::record
