// Through a link of the right name, the command stands in for another tool.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace cairn::cli {

Command llvm_symbolizer_command(bool is_addr2line);

// The exit status, or nothing when `name` is not that of a symbolizer.
std::optional<int> run_as_symbolizer(std::string_view name, std::vector<std::string> given);

}  // namespace cairn::cli
