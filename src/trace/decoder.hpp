// The reading half of the operations that format.hpp lists a record's fields with. A field that is
// out of bounds fails the cursor, so a whole record is read and then checked once.
#pragma once

#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "base/cursor.hpp"
#include "trace/format.hpp"

namespace cairn::trace::format {

class Decoder {
 public:
  template <typename T>
  using Field = T;

  explicit Decoder(const Catalog& of) : catalog(&of) {}

  template <typename... Numbers>
  void number(Numbers&... numbers) {
    ((numbers = static_cast<Numbers>(cursor.uleb())), ...);
  }

  template <typename T>
  void at_most(T& value, T highest) {
    number(value);
    require(value <= highest);
  }

  void id(std::uint32_t& value, std::size_t count) {
    number(value);
    require(value < count);
  }

  void optional_id(std::uint32_t& value, std::size_t count) {
    id(value, count + 1);
    --value;
  }

  void require(bool condition) {
    if (!condition) [[unlikely]] {
      cursor.fail();
    }
  }

  // The reverse of Encoder::step_to.
  static std::uint64_t step_from(std::uint64_t& last, std::uint64_t folded) {
    return last += (folded >> 1) ^ (0 - (folded & 1));
  }

  template <typename T>
  void difference(T& value, std::uint64_t& last) {
    value = static_cast<T>(step_from(last, cursor.uleb()));
  }

  void text(Bytes& bytes) { bytes = cursor.bytes(cursor.uleb()); }
  void text(std::string_view& text) { text = cursor.chars(cursor.uleb()); }
  void text(std::string& text) { text = cursor.chars(cursor.uleb()); }

  template <typename T>
  std::vector<T>& elements(std::vector<T>& list) {
    list.resize(count());
    return list;
  }

  // An event's lists live here until the next event.
  template <typename T>
  std::vector<T>& elements(std::span<const T>& list) {
    std::vector<T>& storage = elements(std::get<std::vector<T>>(lists_));
    list = storage;
    return storage;
  }

  template <typename T>
  std::span<T> additions(std::vector<T>& list, std::size_t& known) {
    list.resize(known + count());
    return std::span(list).subspan(std::exchange(known, list.size()));
  }

  void start_chunk(Bytes bytes) {
    cursor = Cursor(bytes);
    previous = {};
  }

  const Catalog* catalog;
  Cursor cursor;
  Counts counts;
  Previous previous;

 private:
  // Every element takes at least a byte.
  std::size_t count() {
    const std::uint64_t claimed = cursor.uleb();
    require(claimed <= cursor.remaining());
    return cursor.failed() ? 0 : claimed;
  }

  std::tuple<std::vector<Bytes>, std::vector<Extent>> lists_;
};

}  // namespace cairn::trace::format
