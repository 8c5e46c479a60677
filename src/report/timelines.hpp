// Every call's start and end, for other programs to draw.
#pragma once

#include "report/output.hpp"
#include "trace/reader.hpp"

namespace cairn::report {

// speedscope's own format, with an "evented" profile for each thread.
void print_speedscope(trace::Reader& reader, Destination& output);

// The JSON Trace Event Format, which Perfetto and Chrome read. Calls carry their arguments.
void print_perfetto(trace::Reader& reader, Destination& output);

}  // namespace cairn::report
