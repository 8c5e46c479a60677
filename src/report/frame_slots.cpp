#include "report/frame_slots.hpp"

#include "dwarf/locations.hpp"

namespace cairn::report {
namespace {

using dwarf::Attribute;
using dwarf::Entry;
using dwarf::Tag;

constexpr auto llvm_tag_offset = static_cast<Attribute>(0x3e03);

constexpr std::uint8_t op_deref = 0x06;
constexpr std::uint8_t op_reg0 = 0x50;
constexpr std::uint8_t op_breg0 = 0x70;
constexpr std::uint8_t op_fbreg = 0x91;

// The first of its locations that is a fixed distance from the frame base.
std::optional<std::int64_t> offset_of(const Entry& variable, Bytes frame_base, Arena& arena) {
  const unsigned base_register = Cursor(frame_base).u8() - unsigned{op_reg0};
  Vector<dwarf::RangedExpression> locations(arena);
  append_locations(variable.unit(), variable.find(Attribute::location), locations);
  for (const dwarf::RangedExpression& location : locations) {
    Cursor code(location.code);
    const std::uint8_t operation = code.u8();
    const bool by_register = base_register < 32 && operation == op_breg0 + base_register;
    if (operation != op_fbreg && !by_register) continue;
    const std::int64_t offset = code.sleb();
    if (code.at_end() || (code.u8() == op_deref && code.at_end())) return offset;
  }
  return {};
}

}  // namespace

std::vector<FrameSlot> frame_slots_of(const Entry& function, dwarf::DebugInfo& debug_info,
                                      abi::DwarfTypes& types) {
  const auto name_of = [](const Entry& entry) {
    return find_inherited(entry, Attribute::name).string();
  };
  const Bytes frame_base = function.find(Attribute::frame_base).block();
  Arena arena;
  std::vector<FrameSlot> slots;
  std::vector<std::string_view> owners = {name_of(function)};  // By depth.
  function.walk([&](const Entry& entry, std::uint32_t depth) {
    owners.resize(depth + std::size_t{1});
    const Tag tag = entry.tag();
    if (tag != Tag::variable && tag != Tag::formal_parameter) {
      owners.push_back(tag == Tag::inlined_subroutine ? name_of(entry) : owners.back());
      const bool is_scope = tag == Tag::inlined_subroutine || tag == Tag::lexical_block ||
                            tag == Tag::gnu_formal_parameter_pack;
      return is_scope ? dwarf::Step::into : dwarf::Step::over;
    }
    FrameSlot slot{.function = owners.back(),
                   .name = name_of(entry),
                   .declared = symbols::declaration_of(entry, debug_info),
                   .offset = offset_of(entry, frame_base, arena)};
    const abi::TypeId type = types.type_of(entry);
    if (const std::uint64_t size = types.types()[type].size) slot.size = size;
    if (const dwarf::Value value = entry.find(llvm_tag_offset)) slot.tag_offset = value.number;
    slots.push_back(slot);
    return dwarf::Step::over;
  });
  return slots;
}

}  // namespace cairn::report
