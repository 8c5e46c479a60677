#include "symbols/address_text.hpp"

#include <elf.h>

#include <algorithm>
#include <charconv>

namespace cairn::symbols {
namespace {

constexpr bool is_blank(char character) { return static_cast<unsigned char>(character) <= ' '; }

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Takes a number off the front of `text`.
std::optional<std::uint64_t> take_number(std::string_view& text, int base) {
  if (text.starts_with("0x") || text.starts_with("0X")) {
    text.remove_prefix(2);
    base = 16;
  }
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  if (error != std::errc()) return {};
  text = {end, text.end()};
  return number;
}

}  // namespace

std::optional<std::uint64_t> parse_hex(std::string_view text) {
  text = trimmed(text);
  const std::optional<std::uint64_t> number = take_number(text, 16);
  return text.empty() ? number : std::nullopt;
}

std::optional<std::uint64_t> parse_address(std::string_view text,
                                           const object::SymbolTable& table) {
  if (const std::optional<std::uint64_t> number = parse_hex(text)) return number;
  text = trimmed(text);
  if (text.empty()) return {};
  if (text.front() >= '0' && text.front() <= '9') return take_number(text, 16);
  if (text.front() < 'A' && text.front() != '.') return {};  // Such as the "," that perf sends.

  const std::size_t plus = std::min(text.find('+'), text.size());
  const std::string_view name = trimmed(text.substr(0, plus));
  std::string_view after = plus < text.size() ? trimmed(text.substr(plus + 1)) : "0";
  const std::optional<std::uint64_t> offset = take_number(after, 10);
  std::optional<std::uint64_t> address;
  table.for_each_starting_with(name, [&](const object::Symbol& symbol) {
    if (offset && symbol.name == name && (!address || symbol.is_global)) {
      address = symbol.address + *offset;
    }
  });
  return address;
}

std::optional<std::uint64_t> file_address_of(std::uint64_t number, const object::ObjectFile& file,
                                             const object::Section* section, bool is_code) {
  if (section == nullptr && file.type != ET_REL) {
    return number & (UINT64_MAX >> (64 - 8 * file.address_size));
  }
  for (const object::Section& candidate : file.sections) {
    const bool is_meant =
        section != nullptr ? &candidate == section : candidate.executable == is_code;
    if (is_meant && number < candidate.addresses.size()) return candidate.addresses.begin + number;
  }
  return {};
}

}  // namespace cairn::symbols
