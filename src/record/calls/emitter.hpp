// Writes the few x86-64 instructions that probes are made of (Intel's manual, volume 2, chapter 2),
// into code whose address is not yet known.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "isa/x86.hpp"

namespace cairn::record::calls {

using isa::x86::Register;

// In the original module when `is_relative`, with a file address for its value.
using Place = isa::x86::Operand;

inline Place at(Register base, std::int64_t offset) {
  return {.value = offset, .kind = Place::Kind::memory, .base = base};
}

inline Place in_channel(std::int64_t offset, Register base = Register::none) {
  Place place = at(base, offset);
  place.segment = isa::x86::Segment::gs;
  return place;
}

inline Place in_module(std::uint64_t address) {
  Place place = at(Register::none, static_cast<std::int64_t>(address));
  place.is_relative = true;
  return place;
}

inline Place in(Register which) { return {.kind = Place::Kind::in_register, .base = which}; }

// An opcode that takes a ModRM byte.
struct Opcode {
  std::uint16_t code;  // Two bytes when it starts with 0x0f.
  bool is_wide = true;
  std::uint8_t prefix = 0;
};

namespace op {
inline constexpr Opcode load{0x8b}, store{0x89}, address{0x8d}, compare{0x3b}, add{0x03};
inline constexpr Opcode subtract{0x2b};
inline constexpr Opcode load32{0x8b, false}, store32{0x89, false}, compare32{0x3b, false};
inline constexpr Opcode address32{0x8d, false}, subtract32{0x2b, false};
inline constexpr Opcode store_low_half{0x0fd6, false, 0x66}, store_vector{0x0f11, false};
}  // namespace op

enum class Condition : std::uint8_t { below = 2, not_below = 3, equal = 4 };

class Emitter {
 public:
  std::uint32_t here() const { return static_cast<std::uint32_t>(size_); }

  void bytes(Bytes code) { std::copy(code.begin(), code.end(), grow(code.size())); }
  void bytes(std::initializer_list<std::uint8_t> code) { bytes(Bytes(code)); }
  void word(std::uint64_t value) {
    set_word(static_cast<std::uint32_t>(grow(4) - code_.data()), value);
  }
  void zeros(std::size_t count) { std::fill_n(grow(count), count, 0); }
  void set_word(std::uint32_t offset, std::uint64_t value) {
    std::memcpy(&code_[offset], &value, 4);
  }

  // `after` counts the bytes of an immediate that follows.
  void instruction(Opcode opcode, Register which, const Place& place, unsigned after = 0);

  void set32(const Place& place, std::uint64_t value) { with_word({0xc7, false}, 0, place, value); }
  void set64(const Place& place, std::uint32_t value) { with_word({0xc7}, 0, place, value); }
  void compare(Register which, std::uint64_t value) { with_word({0x81}, 7, in(which), value); }
  void jump_through(const Place& place) { instruction({0xff, false}, Register{4}, place); }
  void save_x87(const Place& place) { instruction({0x0fae, false}, Register{0}, place); }

  // Each of these ends in a displacement that is still to be aimed, and returns its offset.
  std::uint32_t jump() { return open({0xe9}); }
  std::uint32_t call() { return open({0xe8}); }
  std::uint32_t branch(Condition condition) {
    return open({0x0f, static_cast<std::uint8_t>(0x80 | static_cast<unsigned>(condition))});
  }
  std::uint32_t address_in_copy(Register which) {
    return open({0x48, 0x8d, static_cast<std::uint8_t>(static_cast<unsigned>(which) << 3 | 5)});
  }

  void aim(std::uint32_t displacement, std::uint32_t offset) {
    set_word(displacement, offset - (displacement + 4));
  }
  void aim_here(std::uint32_t displacement) { aim(displacement, here()); }
  void aim_at_module(std::uint32_t displacement, std::uint64_t address, unsigned after = 0) {
    set_word(displacement, address - (displacement + 4 + after));
    to_module_.push_back(displacement);
  }

  // The code for a place whose file address would be `address`.
  Bytes finish(std::uint64_t address);

 private:
  std::uint8_t* grow(std::size_t count) {
    if (code_.size() - size_ < count) code_.resize(2 * (size_ + count));
    size_ += count;
    return &code_[size_ - count];
  }

  std::uint32_t open(std::initializer_list<std::uint8_t> opcode) {
    bytes(opcode);
    word(0);
    return here() - 4;
  }

  void with_word(Opcode opcode, std::uint8_t extension, const Place& place, std::uint64_t value) {
    instruction(opcode, Register{extension}, place, 4);
    word(value);
  }

  std::vector<std::uint8_t> code_;
  std::size_t size_ = 0;
  std::vector<std::uint32_t> to_module_;
};

}  // namespace cairn::record::calls
