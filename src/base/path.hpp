// Paths as text, for code that cannot use <filesystem> because it allocates.
#pragma once

#include <initializer_list>
#include <string_view>

#include "base/text.hpp"

namespace cairn {

constexpr std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// "." when `path` has no folder in it.
constexpr std::string_view folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return path.substr(0, slash == 0 ? 1 : slash);
}

// Debug information made on Windows has paths such as "C:\src".
constexpr bool is_absolute(std::string_view path) {
  return path.starts_with('/') || (path.size() > 2 && path[1] == ':');
}

// Replaces `path` with `parts` joined by slashes. An absolute part discards those before it.
inline void join_path(Text& path, std::initializer_list<std::string_view> parts) {
  path.clear();
  for (const std::string_view part : parts) {
    if (part.empty()) continue;
    if (is_absolute(part)) path.clear();
    if (!path.empty() && !path.view().ends_with('/')) path << '/';
    path << part;
  }
}

}  // namespace cairn
