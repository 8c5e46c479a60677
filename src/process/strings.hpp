#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "base/memory.hpp"

namespace cairn::process {

// A program's C string, as far as it can be read, and not much beyond `limit`. Aligned blocks
// never reach into the next page.
inline std::string string_at(std::uint64_t address, Memory& memory, std::size_t limit) {
  std::string text;
  for (std::array<std::uint8_t, 64> block{}; text.size() < limit;) {
    const auto part = std::span(block).subspan((address + text.size()) % block.size());
    if (!memory.read(address + text.size(), part)) break;
    const auto end = std::ranges::find(part, 0);
    text.append(part.begin(), end);
    if (end != part.end()) break;
  }
  return text;
}

}  // namespace cairn::process
