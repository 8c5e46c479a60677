// Shows a value as source would write it: 5, true, 'a', GREEN, "text", {x = 1, y = 2}, {1, 2, 3}.
//
// A pointer is its address in hex, or NULL; one to characters is its string. A reference is what it
// refers to. std::string and std::vector are their contents. Bytes that cannot be read are unknown,
// or not set yet, and spoil only the members that they belong to.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "abi/types.hpp"
#include "base/bytes.hpp"
#include "base/memory.hpp"
#include "trace/events.hpp"

namespace cairn::trace {

// A value of some type: in memory, or as bytes in hand.
struct Value {
  abi::TypeId type = abi::void_type;
  bool is_in_memory = false;
  std::uint64_t address = 0;
  Bytes contents = {};  // Those that are missing at the end are unknown.
  Bytes known = {};     // Empty when all of `contents` is; otherwise 0 for each byte that is not.
  std::uint64_t count = 0;  // If not 0, the value is an array of so many.

  static Value at(abi::TypeId type, std::uint64_t address) { return {type, true, address}; }
  static Value of(abi::TypeId type, Bytes contents) { return {type, false, 0, contents}; }
};

// What lies past a bound is shown as "...".
struct ValueStyle {
  std::uint32_t depth = 6;         // Of braces.
  std::uint32_t elements = 32;     // Of one array or vector.
  std::uint32_t characters = 200;  // Of one string.
  std::uint32_t scalars = 256;     // In the whole value.
  std::string_view unknown = "?";
};

// Appends valid UTF-8 with no control characters. `types` may come from a damaged file.
void append_value(std::string& text, const abi::Types& types, const Value& value, Memory& memory,
                  const ValueStyle& style = {});

// Shows `values.contents[index]`.
void append_value(std::string& text, const abi::Types& types, abi::TypeId type,
                  const Values& values, std::size_t index, const ValueStyle& style = {});

// A pointer or reference inside a value, or the one by which a string or vector holds its contents.
struct Pointer {
  std::string path;          // From the value: "", ".next", "[2].name".
  std::uint64_t offset = 0;  // Of the pointer itself, in the value.
  std::uint64_t target = 0;
  abi::TypeId target_type = abi::void_type;
  std::uint64_t count = 1;  // A string or vector's length.
  bool is_to_contents = false;
};

// Those that are known and not null, within the style's bounds. Pointers to code are left out.
std::vector<Pointer> pointers_in(const abi::Types& types, const Value& value, Memory& memory,
                                 const ValueStyle& style = {});

// Reads from `memory` all that showing `value` reads, and then the same for what its pointers lead
// to, nearest first, for up to `objects` objects. Each is visited once, so cycles end. Returns
// those objects. With a Memory that logs its reads, this finds what a variable reaches.
std::vector<Value> reach(const abi::Types& types, const Value& value, Memory& memory,
                         std::size_t objects, const ValueStyle& style = {});

// The memory of a `Values`. A read may span extents that touch.
class ExtentMemory final : public Memory {
 public:
  explicit ExtentMemory(std::span<const Extent> extents) : extents_(extents) {}
  bool read(std::uint64_t address, std::span<std::uint8_t> into) override;

 private:
  std::span<const Extent> extents_;
};

}  // namespace cairn::trace
