// The stacks in a core dump.
#pragma once

#include <string>

#include "process/run_to_stop.hpp"

namespace cairn::process {

// Files are looked for below `modules.search.root`, and the program at `executable` unless that is
// empty. The stacks' text lives as long as `modules`.
Stop read_core(const std::string& path, const std::string& executable, Modules& modules,
               Inspect inspect = nullptr);

}  // namespace cairn::process
