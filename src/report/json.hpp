// JSON, written straight into a Text.
#pragma once

#include <cairn/frame.hpp>

#include <span>
#include <string_view>

#include "base/text.hpp"

namespace cairn::report {

// A quoted string, or null when empty. Bytes that are not UTF-8 become U+FFFD.
struct JsonString {
  std::string_view text;
};

// "0x…" in quotes, as JSON's numbers cannot hold 64 bits.
struct JsonAddress {
  std::uint64_t value;
};

Text& operator<<(Text& json, JsonString string);
Text& operator<<(Text& json, JsonAddress address);

// The members of a frame's object, without its braces.
void append_json_members(Text& json, const Frame& frame);

// An array of frame objects.
void append_json(Text& json, std::span<const Frame> frames);

}  // namespace cairn::report
