// Addresses as people type and paste them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "object/symbol_table.hpp"

namespace cairn::symbols {

// Hex digits in either case, with or without "0x", and with any blanks around.
std::optional<std::uint64_t> parse_hex(std::string_view text);

// That, or "SYMBOL" or "SYMBOL+OFFSET", as backtrace_symbols and the kernel print them. The offset
// is decimal unless it starts with "0x". Like addr2line, this ignores what follows a number.
std::optional<std::uint64_t> parse_address(std::string_view text, const object::SymbolTable& table);

// The file address that `number` means. It counts from `section` if there is one; and in an object
// file, where every section starts at 0, from the first of that kind that is long enough.
std::optional<std::uint64_t> file_address_of(std::uint64_t number, const object::ObjectFile& file,
                                             const object::Section* section = nullptr,
                                             bool is_code = true);

}  // namespace cairn::symbols
