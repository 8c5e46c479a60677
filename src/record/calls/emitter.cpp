#include "record/calls/emitter.hpp"

#include <bit>
#include <utility>

namespace cairn::record::calls {

void Emitter::instruction(Opcode opcode, Register which, const Place& place, unsigned after) {
  // In a SIB byte, these two numbers stand for no index and no base.
  constexpr unsigned no_index = 4;
  constexpr unsigned no_base = 5;
  constexpr unsigned longest = 12;

  const bool has_base = place.base != Register::none;
  const bool has_index = place.index != Register::none;
  const unsigned reg = static_cast<unsigned>(which) % 16;
  const unsigned base = has_base ? static_cast<unsigned>(place.base) : no_base;
  const unsigned index = has_index ? static_cast<unsigned>(place.index) : no_index;

  std::uint8_t* next = grow(longest);
  const auto put = [&next](std::uint64_t byte) { *next++ = static_cast<std::uint8_t>(byte); };
  if (place.segment != isa::x86::Segment::flat) {
    put(place.segment == isa::x86::Segment::gs ? 0x65 : 0x64);
  }
  if (opcode.prefix != 0) put(opcode.prefix);
  const unsigned rex = (opcode.is_wide ? 8 : 0) | reg / 8 << 2 | index / 8 << 1 | base / 8;
  if (rex != 0) put(0x40 | rex);
  if (opcode.code > 0xff) put(opcode.code >> 8);
  put(opcode.code);

  const bool is_register = place.kind == Place::Kind::in_register;
  const bool is_short = has_base && place.value >= INT8_MIN && place.value <= INT8_MAX;
  const unsigned mode = is_register ? 3 : !has_base ? 0 : is_short ? 1 : 2;
  const bool has_sib =
      !is_register && !place.is_relative && (has_index || !has_base || base % 8 == 4);
  put(mode << 6 | reg % 8 << 3 | (has_sib ? 4 : base % 8));
  if (has_sib)
    put((has_index ? std::countr_zero(place.scale) << 6 : 0) | index % 8 << 3 | base % 8);
  if (mode == 1) put(place.value);
  size_ = next - code_.data();
  if (mode % 2 == 0) word(place.value);
  if (place.is_relative) aim_at_module(here() - 4, place.value, after);
}

Bytes Emitter::finish(std::uint64_t address) {
  for (const std::uint32_t displacement : std::exchange(to_module_, {})) {
    set_word(displacement, load<std::uint32_t>(&code_[displacement]) - address);
  }
  return {code_.data(), size_};
}

}  // namespace cairn::record::calls
