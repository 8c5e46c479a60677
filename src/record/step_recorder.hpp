// Records every instruction of a native program's own code, and lets the rest run at full speed.
//
// A thread is either stepping or free. It goes free when it leaves user code, and a breakpoint
// brings it back: at the call's return address, at the entry of any of the user's functions, or
// where an exception lands.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "record/ending.hpp"
#include "record/user_functions.hpp"
#include "trace/writer.hpp"

namespace cairn::record {

class StepObserver;

// Said when the recording stops, as the program may never do so.
inline constexpr std::string_view how_to_end = " Ctrl-C ends it, and keeps the trace.";

struct StepOptions {
  std::string from = {};  // A function or FILE:LINE. Empty to record from the start.
  std::vector<std::string> step_into = {};
  std::uint64_t max_steps = 0;
  StepObserver* observer = nullptr;
  std::function<void(std::string_view)> say = {};  // For what cannot wait until the end.
};

std::vector<Pattern> patterns_of(const StepOptions& options);
std::string step_limit_notice(std::uint64_t steps);

// About a `from` that was never reached, or else about patterns that matched nothing.
std::vector<std::string> advice_on(const StepOptions& options, bool has_started,
                                   const std::vector<Pattern>& step_into);

// Runs the program to its end, or until Cairn is interrupted. It fills in `catalog`, and calls
// `start_writing` once the program is sure to run; the caller finishes that writer. The outcome's
// text lives as long as `modules`.
Outcome record_steps(const process::Launch& launch, const StepOptions& options,
                     process::Modules& modules, trace::Catalog& catalog,
                     const std::function<trace::Writer&()>& start_writing);

}  // namespace cairn::record
