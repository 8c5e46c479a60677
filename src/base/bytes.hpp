// A view of raw bytes, and the only conversions between bytes, integers and text.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace cairn {

static_assert(std::endian::native == std::endian::little, "Cairn runs on little-endian machines");

using Bytes = std::span<const std::uint8_t>;

// Reads a T from memory of any alignment.
template <typename T>
T load(const void* source) {
  T value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

// Whether `size` bytes at `offset` lie within `limit` bytes, whatever a file claims for either.
constexpr bool fits(std::uint64_t offset, std::uint64_t size, std::uint64_t limit) {
  return offset <= limit && size <= limit - offset;
}

// The NUL-terminated string at `offset`. Empty when it starts or ends outside `table`.
inline std::string_view string_in(Bytes table, std::uint64_t offset) {
  if (offset >= table.size()) return {};
  const std::string_view rest = as_text(table.subspan(offset));
  const std::size_t length = rest.find('\0');
  return length == std::string_view::npos ? std::string_view{} : rest.substr(0, length);
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t power_of_two) {
  return (value + power_of_two - 1) & ~(power_of_two - 1);
}

}  // namespace cairn
