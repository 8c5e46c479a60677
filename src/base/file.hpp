// Files by system call alone, so that a signal handler may use them.
#pragma once

#include <string_view>

#include "base/arena.hpp"
#include "base/bytes.hpp"
#include "base/result.hpp"

namespace cairn {

// Maps a regular file, read-only, for as long as `arena` lives. It keeps no descriptor.
Result<Bytes> map_file(std::string_view path, Arena& arena);

// The absolute path with every link followed, or `path` itself when /proc cannot say.
std::string_view real_path(std::string_view path, Arena& arena);

// Writes all of `text`, through short writes and signals. On failure errno says why.
bool write_all(int descriptor, std::string_view text);

}  // namespace cairn
