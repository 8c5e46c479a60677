// Builds text in an arena, where neither malloc nor a locale may be used.
#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

#include "base/result.hpp"
#include "base/vector.hpp"

namespace cairn {

// Lower-case digits with no "0x", padded with zeros to `width`.
struct Hex {
  std::uint64_t value;
  std::size_t width = 0;
};

// Text from a file or a program. Control characters and bytes that are not UTF-8 become "\xNN",
// so that it can neither steer a terminal nor break a line-based protocol.
struct Printable {
  std::string_view text;
};

// Whether `Printable` leaves `text` as it is.
bool is_printable(std::string_view text);

class Text {
 public:
  explicit Text(Arena& arena) : characters_(arena) {}

  Text& operator<<(std::string_view text) {
    characters_.append(text);
    return *this;
  }

  Text& operator<<(char character) {
    characters_.push_back(character);
    return *this;
  }

  template <std::integral Integer>
  Text& operator<<(Integer number) {
    if constexpr (std::signed_integral<Integer>) {
      if (number < 0) return (*this << '-').decimal(0 - static_cast<std::uint64_t>(number));
    }
    return decimal(static_cast<std::uint64_t>(number));
  }

  Text& operator<<(Hex number);
  Text& operator<<(Printable untrusted);
  Text& operator<<(const Error& error);

  Text& repeat(char character, std::size_t count);

  void clear() { characters_.clear(); }
  void truncate(std::size_t size) { characters_.truncate(size); }
  bool empty() const { return characters_.empty(); }
  std::size_t size() const { return characters_.size(); }

  // Both are valid until the text changes.
  std::string_view view() const { return {characters_.data(), characters_.size()}; }
  const char* c_str();

  // A NUL-terminated copy that lives as long as the arena.
  std::string_view copy() const { return characters_.arena().copy(view()); }

 private:
  Text& decimal(std::uint64_t number);

  Vector<char> characters_;
};

}  // namespace cairn
