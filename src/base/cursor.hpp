// Reads little-endian fields from bytes that cannot be trusted.
//
// A Cursor never reads past its end: it remembers the first overrun and yields zeros after it.
// A parser therefore reads a whole record, and asks `failed()` once.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.hpp"

namespace cairn {

class Cursor {
 public:
  Cursor() = default;

  // Starts `offset` bytes into `bytes`. Offsets count from the start of `bytes`, in every cursor
  // that is split from this one too.
  explicit Cursor(Bytes bytes, std::uint64_t offset = 0)
      : origin_(bytes.data()), next_(origin_), end_(origin_ + bytes.size()) {
    skip(offset);
  }

  bool at_end() const { return next_ == end_; }
  bool failed() const { return failed_; }
  std::uint64_t offset() const { return static_cast<std::uint64_t>(next_ - origin_); }
  std::uint64_t remaining() const { return static_cast<std::uint64_t>(end_ - next_); }

  // Gives up on the rest of the record. `offset()` stays where that happened.
  void fail() {
    failed_ = true;
    end_ = next_;
  }

  void skip(std::uint64_t count) {
    if (has(count)) next_ += count;
  }

  void align_to(std::uint64_t power_of_two) { skip(round_up(offset(), power_of_two) - offset()); }

  template <typename T>
  T read() {
    if (!has(sizeof(T))) return T{};
    next_ += sizeof(T);
    return load<T>(next_ - sizeof(T));
  }

  std::uint8_t u8() { return read<std::uint8_t>(); }
  std::uint16_t u16() { return read<std::uint16_t>(); }
  std::uint32_t u32() { return read<std::uint32_t>(); }
  std::uint64_t u64() { return read<std::uint64_t>(); }

  // An unsigned integer of up to 8 bytes.
  std::uint64_t sized(std::uint64_t size) {
    if (size == 4) return u32();
    if (size == 8) return u64();
    if (size > 8) fail();
    std::uint64_t value = 0;
    for (std::uint64_t index = 0; index < size && !failed_; ++index) {
      value |= std::uint64_t{u8()} << (8 * index);
    }
    return value;
  }

  // LEB128 (DWARF 5, section 7.6): seven bits a byte, lowest first. Bits past 64 are dropped.
  std::uint64_t uleb() {
    const std::uint8_t first = u8();
    if (first < 0x80) [[likely]] {
      return first;
    }
    return leb_from(first).bits;
  }

  std::int64_t sleb() {
    const auto [bits, width] = leb_from(u8());
    const unsigned unused = 64 - width;
    return static_cast<std::int64_t>(bits << unused) >> unused;
  }

  Bytes bytes(std::uint64_t count) {
    if (!has(count)) return {};
    next_ += count;
    return {next_ - count, count};
  }

  std::string_view chars(std::uint64_t count) { return as_text(bytes(count)); }

  // A NUL-terminated string, without its NUL.
  std::string_view c_string() {
    const std::string_view rest = as_text({next_, end_});
    const std::string_view text = chars(rest.find('\0'));
    skip(1);
    return text;
  }

  // Splits off the next `count` bytes, so that a record cannot overrun its neighbour.
  Cursor split(std::uint64_t count) {
    Cursor record = *this;
    skip(count);
    record.end_ = next_;
    record.failed_ = failed_;
    return record;
  }

 private:
  struct Leb {
    std::uint64_t bits;
    unsigned width;
  };

  bool has(std::uint64_t count) {
    if (count <= remaining()) [[likely]] {
      return true;
    }
    fail();
    return false;
  }

  Leb leb_from(std::uint8_t byte) {
    Leb leb{.bits = byte & 0x7fU, .width = 7};
    while (byte >= 0x80) {
      byte = u8();
      if (leb.width == 64) continue;
      leb.bits |= std::uint64_t{byte & 0x7fU} << leb.width;
      leb.width = leb.width < 63 ? leb.width + 7 : 64;
    }
    return leb;
  }

  const std::uint8_t* origin_ = nullptr;
  const std::uint8_t* next_ = nullptr;
  const std::uint8_t* end_ = nullptr;
  bool failed_ = false;
};

}  // namespace cairn
