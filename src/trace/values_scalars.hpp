// Numbers, characters and enumerators, as C writes them.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "abi/types.hpp"

namespace cairn::trace {

// Any scalar fits. The bits above its size are zero.
__extension__ using Bits = unsigned __int128;

// `width` is in bits, and is less than the type's for a bit field.
void append_scalar(std::string& text, const abi::Type& type, Bits bits, unsigned width);

void append_address(std::string& text, std::uint64_t address);

// In double quotes, with the prefix that `character` needs: L"wide".
void append_string(std::string& text, const abi::Type& character,
                   std::span<const std::uint32_t> units);

// Whether people would take it for text rather than for data.
bool is_text(std::span<const std::uint32_t> units);

// A name from a file, with control characters escaped.
void append_name(std::string& text, std::string_view name);

}  // namespace cairn::trace
