// The writing half of the operations that format.hpp lists a record's fields with.
#pragma once

#include <cstdint>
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
    several(sizeof...(numbers),
            [&](const auto& put) { (put(static_cast<std::uint64_t>(numbers)), ...); });
  }

  // Calls `fill(put)`, which may `put` up to `count` numbers.
  template <typename Fill>
  void several(std::size_t count, Fill fill) {
    constexpr std::size_t longest = 10;
    std::uint8_t* next = room_for(longest * count);
    fill([&next](std::uint64_t value) {
      for (; value >= 0x80; value >>= 7) *next++ = static_cast<std::uint8_t>(value | 0x80);
      *next++ = static_cast<std::uint8_t>(value);
    });
    size_ = next - buffer_.data();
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
    std::copy(bytes.begin(), bytes.end(), room_for(bytes.size()));
    size_ += bytes.size();
  }

  template <typename List>
  const List& elements(const List& list) {
    number(list.size());
    return list;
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

  const Catalog* catalog;
  Counts counts;
  Previous previous;

 private:
  std::uint8_t* room_for(std::size_t size) {
    if (buffer_.size() - size_ < size) [[unlikely]] {
      buffer_.resize(2 * (size_ + size));
    }
    return buffer_.data() + size_;
  }

  std::vector<std::uint8_t> buffer_;
  std::size_t size_ = 0;
};

}  // namespace cairn::trace::format
