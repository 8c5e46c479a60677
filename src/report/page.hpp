// The viewer: one HTML file that holds a trace or a listing, works offline and makes no request.
#pragma once

#include <string>

#include "trace/reader.hpp"

namespace cairn::report {

// A page that plays the trace. It reads `reader` from the start.
std::string trace_page(trace::Reader& reader);

// A page with source beside assembly, for each function of `catalog` that has instructions.
// `catalog.command` gives its title.
std::string listing_page(const trace::Catalog& catalog);

}  // namespace cairn::report
