// A trace as JSON Lines: one object for each call, return, step, output and note, then the ending.
#pragma once

#include "report/output.hpp"
#include "trace/reader.hpp"

namespace cairn::report {

void print_event_lines(trace::Reader& reader, Destination& output);

}  // namespace cairn::report
