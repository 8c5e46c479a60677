// Where a trace's time went: by function, and by stack. trace/call_walk.hpp says what the clock is.
#pragma once

#include <cstdint>
#include <vector>

#include "report/output.hpp"
#include "trace/reader.hpp"

namespace cairn::report {

struct FunctionTotals {
  trace::FunctionId function = trace::none;
  std::uint64_t calls = 0;
  std::uint64_t self = 0;
  std::uint64_t total = 0;  // A call inside another of the same function is not counted again.
};

// Of the functions that were called, the greatest total first.
std::vector<FunctionTotals> total_by_function(trace::Reader& reader);

void print_summary(trace::Reader& reader, Destination& output);

// A line for each stack, with its self time, as flamegraph.pl reads them: "main;fact;fact 12".
void print_folded(trace::Reader& reader, Destination& output);

}  // namespace cairn::report
