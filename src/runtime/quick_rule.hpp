// Nearly every frame is left in one of two ways, which fit in a word together with the address that
// they are for. A cache of such words needs no lock, and no entry in it is ever out of date.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "runtime/modules.hpp"

namespace cairn::runtime {

//   CFA = (stack pointer or frame pointer) + cfa_offset
//   the return address is in the word below the CFA; on AArch64, above the saved frame pointer
//   the caller's frame pointer is at CFA - saved_frame_pointer, or unchanged when that is 0
class QuickRule {
 public:
  enum class Kind : std::uint8_t { general, by_stack_pointer, by_frame_pointer, outermost };

  static constexpr unsigned width = 29;

  // Only the general walk can leave this frame.
  constexpr QuickRule() = default;
  explicit constexpr QuickRule(std::uint64_t bits) : bits_(bits) {}
  static QuickRule from(const unwind::Rule& rule, bool is_unloadable);

  Kind kind() const { return static_cast<Kind>(bits_ & 3); }
  bool is_unloadable() const { return (bits_ & unloadable_bit) != 0; }
  std::uint64_t cfa_offset() const { return bits_ & offset_bits; }
  std::uint64_t saved_frame_pointer() const { return (bits_ >> saved_shift) & saved_bits; }
  std::uint64_t bits() const { return bits_; }

 private:
  // Both offsets are multiples of 8, so their low bits are free for others.
  static constexpr std::uint64_t unloadable_bit = 4;
  static constexpr std::uint64_t offset_bits = 0x7ffff8;
  static constexpr std::uint64_t saved_bits = 0x1f8;
  static constexpr unsigned saved_shift = 20;

  std::uint64_t bits_ = 0;
};

// A key's low bits are its place, with no hashing, as each step of a walk waits for this look-up.
// When that place is taken it has three more in the same cache line. Above the rule, an entry holds
// the key's high bits and which of its four places this is.
class RuleCache {
 public:
  bool find(std::uint64_t key, QuickRule& rule) const {
#pragma GCC unroll 4
    for (unsigned way = 0; way < ways; ++way) {
      const std::uint64_t word = entries_[place(key, way)].load(std::memory_order_relaxed);
      if (word >> QuickRule::width == tag(key, way)) [[likely]] {
        rule = QuickRule(word);
        return true;
      }
    }
    return false;
  }

  void add(std::uint64_t key, QuickRule rule);

 private:
  static constexpr unsigned ways = 4;
  static constexpr std::size_t size = 1 << 15;

  static std::size_t place(std::uint64_t key, unsigned way) { return (key % size) ^ way; }
  static std::uint64_t tag(std::uint64_t key, unsigned way) { return key / size * ways + way; }

  alignas(64) std::array<std::atomic<std::uint64_t>, size> entries_{};
  std::atomic<unsigned> evictions_ = 0;
};

// Keyed by return address, for modules that are never unloaded.
extern constinit RuleCache permanent_rules;

// For a return address that `permanent_rules` lacks. `module` is where the last such address of
// this walk was, or null, and becomes where this one is.
QuickRule find_other_rule(std::uint64_t return_address, const LoadedModule*& module);

}  // namespace cairn::runtime
