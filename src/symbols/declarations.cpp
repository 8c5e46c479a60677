#include "symbols/declarations.hpp"

namespace cairn::symbols {
namespace {

using dwarf::Attribute;

std::optional<std::uint64_t> fixed_address_of(const dwarf::Entry& variable) {
  constexpr std::uint8_t op_addr = 0x03;
  constexpr std::uint8_t op_addrx = 0xa1;
  constexpr std::uint8_t op_gnu_addr_index = 0xfb;
  constexpr std::uint8_t op_plus_uconst = 0x23;
  Cursor location(variable.find(Attribute::location).block());
  const std::uint8_t operation = location.u8();
  std::uint64_t address = 0;
  if (operation == op_addr) {
    address = location.sized(variable.unit().encoding.address_size);
  } else if (operation == op_addrx || operation == op_gnu_addr_index) {
    address = variable.unit().address_at(location.uleb());
  } else {
    return {};
  }
  if (location.at_end()) return address;
  // clang merges globals on some machines. Anything else makes the address a value.
  if (location.u8() != op_plus_uconst) return {};
  address += location.uleb();
  return location.at_end() ? std::optional(address) : std::nullopt;
}

}  // namespace

SourceLine declaration_of(const dwarf::Entry& entry, dwarf::DebugInfo& debug_info) {
  const dwarf::Inherited file = find_inherited(entry, Attribute::decl_file);
  dwarf::LineTable* lines = file.value ? debug_info.lines_of(file.entry.unit()) : nullptr;
  const std::uint64_t line = find_inherited(entry, Attribute::decl_line).value.number;
  return {.file = lines != nullptr ? debug_info.path_of(*lines, file.value.number) : "",
          .line = static_cast<std::uint32_t>(line)};
}

SourceLine GlobalVariables::declaration_at(std::uint64_t address) {
  if (!std::exchange(is_read_, true)) {
    debug_info_->units().for_each([&](const dwarf::Unit& unit) {
      dwarf::Entry::root_of(unit).walk([&](const dwarf::Entry& entry, std::uint32_t) {
        const dwarf::Tag tag = entry.tag();
        if (tag == dwarf::Tag::variable) {
          if (const auto start = fixed_address_of(entry)) by_address_.insert(*start, entry);
        }
        const bool is_scope = tag == dwarf::Tag::subprogram || tag == dwarf::Tag::lexical_block ||
                              tag == dwarf::Tag::name_space || tag == dwarf::Tag::module;
        return is_scope ? dwarf::Step::into : dwarf::Step::over;
      });
    });
  }
  const dwarf::Entry* variable = by_address_.find(address);
  return variable != nullptr ? declaration_of(*variable, *debug_info_) : SourceLine{};
}

}  // namespace cairn::symbols
