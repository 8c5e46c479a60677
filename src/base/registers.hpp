// The integer registers of one frame, by their DWARF numbers, which each machine's psABI assigns.
// A call destroys some registers, so in a caller's frame only some are known.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace cairn {

class Registers {
 public:
  // Enough for every supported machine. Higher numbers, the vector registers, are never known.
  static constexpr unsigned capacity = 32;

  // One bit for each register.
  using Mask = std::uint32_t;

  std::optional<std::uint64_t> get(std::uint64_t number) const {
    if (number >= capacity || (known_ & bit(number)) == 0) return {};
    return values_[number];
  }

  // An empty `value` makes the register unknown.
  void set(std::uint64_t number, std::optional<std::uint64_t> value) {
    if (number >= capacity) return;
    values_[number] = value.value_or(0);
    known_ = value ? known_ | bit(number) : known_ & ~bit(number);
  }

  void keep_only(Mask kept) { known_ &= kept; }

  template <typename... Numbers>
  static constexpr Mask bit(Numbers... numbers) {
    return ((Mask{1} << numbers) | ...);
  }

 private:
  std::array<std::uint64_t, capacity> values_{};
  Mask known_ = 0;
};

}  // namespace cairn
