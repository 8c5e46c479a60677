// Files from the debuginfod servers in DEBUGINFOD_URLS, through libdebuginfod, which keeps them in
// its cache. Nothing is loaded or asked unless that variable is set.
#pragma once

#include <string>
#include <string_view>

#include "base/arena.hpp"
#include "base/bytes.hpp"

namespace cairn::toolchain {

// Each returns a path, or nothing. The first problem other than an unknown file goes to stderr.
std::string_view fetch_debug_file(Bytes build_id, Arena& arena);
std::string fetch_executable(Bytes build_id);
std::string fetch_source(Bytes build_id, std::string_view path);

bool has_debuginfod();

}  // namespace cairn::toolchain
