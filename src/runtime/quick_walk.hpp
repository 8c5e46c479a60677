// The walk for frames that have a QuickRule. It follows only two registers, and every word that it
// reads lies between its stack pointer and the end of memory known to be readable.
#pragma once

#include <cstdint>

#include "runtime/host.hpp"
#include "runtime/quick_rule.hpp"
#include "runtime/readable.hpp"

namespace cairn::runtime {

// The return address that a frame's callee saved.
inline std::uint64_t saved_return_address(std::uint64_t stack_pointer,
                                          std::uint64_t frame_pointer_slot) {
  const bool floats = host::frame_record_floats;
  return host::unsign(peek(floats ? frame_pointer_slot + word_size : stack_pointer - word_size));
}

// A frame that has made a call.
struct Position {
  std::uint64_t return_address;
  std::uint64_t stack_pointer;

  // Where its frame pointer is saved. Most code uses that register for anything but a frame, so
  // its value changes more often than its place, and is seldom needed.
  std::uint64_t frame_pointer_slot;

  // Of the caller of the function that this is inlined into. That function must not return, or
  // make a tail call, while the position is in use.
  [[gnu::always_inline]] static Position of_caller() {
    const auto [stack_pointer, slot] = host::caller();
    return {.return_address = saved_return_address(stack_pointer, slot),
            .stack_pointer = stack_pointer,
            .frame_pointer_slot = slot};
  }
};

class QuickWalk {
 public:
  QuickWalk(const Position& start, std::uint64_t readable_end)
      : position_(start), readable_end_(readable_end) {}

  const Position& position() const { return position_; }

  QuickRule rule() {
    QuickRule rule;
    if (permanent_rules.find(position_.return_address, rule)) [[likely]] {
      return rule;
    }
    const LoadedModule* module = module_;  // A copy, so that the walk can stay in registers.
    rule = find_other_rule(position_.return_address, module);
    module_ = module;
    return rule;
  }

  // Where the last rule that `is_unloadable()` came from.
  const LoadedModule* module() const { return module_; }

  // False, without moving, at the outermost frame and at one that needs the general walk.
  bool step(QuickRule rule) {
    std::uint64_t base = position_.stack_pointer;
    if (rule.kind() != QuickRule::Kind::by_stack_pointer) {
      if (rule.kind() != QuickRule::Kind::by_frame_pointer) return false;
      base = peek(position_.frame_pointer_slot);
      if (base < position_.stack_pointer + host::frame_record_below || base > INT64_MAX) {
        return false;
      }
    }
    const std::uint64_t cfa = base + rule.cfa_offset();
    if (cfa > readable_end_) [[unlikely]] {
      readable_end_ = extend_readable(readable_end_, cfa);
      if (cfa > readable_end_) return false;
    }
    const std::uint64_t saved = rule.saved_frame_pointer();
    const std::uint64_t slot = saved != 0 ? cfa - saved : position_.frame_pointer_slot;
    position_ = {.return_address = saved_return_address(cfa, slot),
                 .stack_pointer = cfa,
                 .frame_pointer_slot = slot};
    return true;
  }

 private:
  Position position_;
  std::uint64_t readable_end_;
  const LoadedModule* module_ = nullptr;
};

}  // namespace cairn::runtime
