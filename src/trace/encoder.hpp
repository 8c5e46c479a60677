// The writing half of the operations that format.hpp lists a record's fields with.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "trace/format.hpp"

namespace cairn::trace::format {

class Encoder {
 public:
  template <typename T>
  using Field = const T;

  explicit Encoder(const Catalog& of) : catalog(&of) {}

  // Each as an unsigned LEB128.
  template <typename... Numbers>
  void number(Numbers... numbers) {
    std::uint8_t* next = room_for(longest_number * sizeof...(numbers));
    ((next = put_number(next, static_cast<std::uint64_t>(numbers))), ...);
    fill_up_to(next);
  }

  template <typename T>
  void at_most(T value, T /*highest*/) {
    number(value);
  }

  void id(std::uint32_t value, std::size_t /*count*/) { number(value); }
  void optional_id(std::uint32_t value, std::size_t /*count*/) { number(value + 1); }
  void require(bool /*condition*/) {}

  // Small in either direction: 0, -1, 1, -2 become 0, 1, 2, 3.
  static std::uint64_t step_to(std::uint64_t value, std::uint64_t& last) {
    const std::uint64_t step = value - std::exchange(last, value);
    return (step << 1) ^ (0 - (step >> 63));
  }

  void difference(std::uint64_t value, std::uint64_t& last) { number(step_to(value, last)); }

  void text(std::string_view text) { this->text(as_bytes(text)); }
  void text(Bytes bytes) {
    number(bytes.size());
    append(bytes);
  }

  void append(Bytes bytes) {
    std::copy(bytes.begin(), bytes.end(), room_for(bytes.size()));
    size_ += bytes.size();
  }

  template <typename List>
  const List& elements(const List& list) {
    number(list.size());
    return list;  // NOLINT(bugprone-return-const-ref-from-parameter): it is a record's field.
  }

  template <typename T>
  std::span<const T> additions(const std::vector<T>& list, std::size_t& known) {
    return elements(std::span(list).subspan(std::exchange(known, list.size())));
  }

  Bytes bytes() const { return {buffer_.data(), size_}; }

  void start_chunk() {
    size_ = 0;
    previous = {};
  }

  // The rest is for one who writes straight into the buffer.
  static constexpr std::size_t longest_number = 10;

  // The lengths of addresses cannot be predicted, so up to 56 bits are spread out with no loop.
  static std::uint8_t* put_number(std::uint8_t* next, std::uint64_t value) {
    if (value < 0x80) {
      *next = static_cast<std::uint8_t>(value);
      return next + 1;
    }
    for (; value >> 56 != 0; value >>= 7) *next++ = static_cast<std::uint8_t>(value | 0x80);
    const auto size = static_cast<unsigned>(std::bit_width(value) + 6) * 37 >> 8;  // Over 7.
    value = (value & 0x0000'0000'0fff'ffff) | (value & 0x00ff'ffff'f000'0000) << 4;
    value = (value & 0x0000'3fff'0000'3fff) | (value & 0x0fff'c000'0fff'c000) << 2;
    value = (value & 0x007f'007f'007f'007f) | (value & 0x3f80'3f80'3f80'3f80) << 1;
    value |= 0x0080'8080'8080'8080 >> (64 - 8 * size);
    std::memcpy(next, &value, sizeof value);
    return next + size;
  }

  std::uint8_t* room_for(std::size_t size) {
    if (buffer_.size() - size_ < size) [[unlikely]] {
      buffer_.resize(2 * (size_ + size));
    }
    return buffer_.data() + size_;
  }

  void fill_up_to(const std::uint8_t* end) { size_ = end - buffer_.data(); }

  const Catalog* catalog;
  Counts counts;
  Previous previous;

 private:
  std::vector<std::uint8_t> buffer_;
  std::size_t size_ = 0;
};

}  // namespace cairn::trace::format
