// cairn symbolize --trace: finds the raw traces in a log, and resolves them.
#pragma once

#include <string>
#include <vector>

namespace cairn::cli {

// `log` is "-" for stdin. Returns the exit status.
int symbolize_traces(const std::string& log, const std::vector<std::string>& debug_folders,
                     bool json);

}  // namespace cairn::cli
