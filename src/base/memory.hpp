// The memory of a program under study: this process, another one, or a core file.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace cairn {

class Memory {
 public:
  // Fills all of `into`, or returns false. Any address may be asked for, and none may fault.
  virtual bool read(std::uint64_t address, std::span<std::uint8_t> into) = 0;

  // A little-endian unsigned integer of up to 8 bytes.
  std::optional<std::uint64_t> read_integer(std::uint64_t address, std::size_t size) {
    std::uint64_t value = 0;
    if (size > sizeof value) return {};
    if (!read(address, {reinterpret_cast<std::uint8_t*>(&value), size})) return {};
    return value;
  }

 protected:
  ~Memory() = default;
};

}  // namespace cairn
