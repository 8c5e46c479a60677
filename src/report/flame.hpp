// A flame chart of any trace, in a fixed number of boxes.
//
// The longest calls get a box each. A call lasts at least as long as any inside it, so they form a
// tree. The shorter calls between them are gathered into runs, each named after the function that
// took most of its time.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "trace/reader.hpp"

namespace cairn::report {

struct Span {
  std::uint32_t thread = 0;
  std::uint32_t depth = 0;  // From 0.
  trace::FunctionId function = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t gathered = 0;  // For a run, how many calls, those inside them included.
  std::string arguments = {};  // Otherwise, "(n=5)".
};

// Finds at most 4 * `most_calls` spans, and one more for each thread. Those of one thread and
// depth come in order of time. It reads the trace twice.
void find_spans(trace::Reader& reader, std::size_t most_calls,
                const std::function<void(const Span&)>& found);

}  // namespace cairn::report
