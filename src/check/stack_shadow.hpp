// What the checker knows of each byte of the stack. Nothing below the stack pointer outlives a
// call or a return, so a new frame always begins unset, at no cost when it is made.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>

#include "base/address.hpp"
#include "base/bytes.hpp"
#include "base/pages.hpp"

namespace cairn::check {

class StackShadow {
 public:
  // A byte's state is a set of these. With none, nothing has written it.
  enum Mark : std::uint8_t {
    set = 1,
    saved = 2,    // It keeps a register for the function's caller.
    lent = 4,     // A callee has read it, so it may be an argument.
    suspect = 8,  // Instead of `set`: it holds something that must not be relied on.
    popped = 16,  // Instead of `set`: it is good only until a new frame is made over it.
  };

  // `mark` in each of `size` bytes, up to 8.
  static constexpr std::uint64_t spread(std::uint8_t mark, std::size_t size) {
    return (0x0101010101010101ULL >> (64 - 8 * size)) * mark;
  }

  // The shadow of one frame, for a loop over its slots.
  struct View {
    std::uint8_t* marks = nullptr;
    std::uint8_t* writers = nullptr;

    bool is_set(std::size_t place, std::size_t size) const {
      std::uint64_t found = 0;
      std::memcpy(&found, marks + place, size);
      return (~found & spread(set, size)) == 0;
    }

    void save(std::size_t place, std::size_t size, std::uint32_t writer) const {
      std::memset(marks + place, set | saved, size);
      for (std::size_t word = 0; word < size; word += 4)
        std::memcpy(writers + place + word, &writer, 4);
    }
  };

  View view_at(std::uint64_t offset) const { return {marks_ + offset, writers_ + offset}; }

  // Must come before saving through a View.
  void will_write(std::uint64_t offset) { lowest_ = std::min(lowest_, offset); }

  // All from `stack_pointer` up is set.
  void cover(AddressRange addresses, std::uint64_t stack_pointer) {
    addresses_ = addresses;
    wipeable_ = lowest_ = addresses.size();
    if (!pages_.grow_to(margin + 2 * addresses.size() + margin)) throw std::bad_alloc();
    marks_ = pages_.data() + margin;
    writers_ = marks_ + addresses.size();
    std::fill(marks_ + offset_of(stack_pointer), marks_ + addresses.size(), set);
  }

  bool covers(std::uint64_t address, std::uint64_t size) const {
    return fits(offset_of(address), size, addresses_.size());
  }
  std::uint64_t offset_of(std::uint64_t address) const { return address - addresses_.begin; }

  std::uint64_t marks(std::uint64_t offset, std::size_t size) const {
    std::uint64_t marks = 0;
    std::memcpy(&marks, marks_ + offset, size);
    return marks;
  }

  void set_marks(std::uint64_t offset, std::size_t size, std::uint64_t marks) {
    std::memcpy(marks_ + offset, &marks, size);
  }

  void write(std::uint64_t offset, std::size_t size, std::uint64_t marks, std::uint64_t writer) {
    will_write(offset);
    const auto address = static_cast<std::uint32_t>(writer);
    std::uint8_t* const writers = writers_ + (offset & ~3ULL);
    set_marks(offset, size, marks);
    std::memcpy(writers, &address, 4);
    if (size == 8) std::memcpy(writers + 4, &address, 4);
  }

  // A saved word is lost with its first byte.
  void end_save(std::uint64_t offset) {
    if ((marks(offset, 1) & saved) != 0) set_marks(offset & ~3ULL, 4, spread(set, 4));
  }

  // The instruction that last wrote the word, even if that is now unset. 0 when none ever has.
  std::uint64_t writer(std::uint64_t offset) const {
    return load<std::uint32_t>(writers_ + (offset & ~3ULL));
  }

  void wipe_below(std::uint64_t stack_pointer) {
    const std::uint64_t end = offset_of(stack_pointer);
    const std::uint64_t lowest = lowest_;
    if (end <= lowest || end > wipeable_) return;
    lowest_ = end;
    const std::uint8_t* const last = marks_ + lowest;
    std::uint8_t* wiped = marks_ + end;
    do {
      wiped -= margin;
      std::memset(wiped, 0, margin);
      asm("" : "+r"(wiped));  // Or the loop becomes a call, and each handler needs a frame.
    } while (wiped > last);
  }

  void pop(std::uint64_t address, std::uint64_t size) {
    if (!fits(offset_of(address), size, wipeable_)) return;
    for (std::uint8_t& mark : std::span(marks_ + offset_of(address), size)) {
      mark = (mark & set) != 0 ? std::uint8_t{popped} : mark;
    }
  }

  // For a program with several stacks, where below one stack pointer may lie another's frames.
  void trust_everything() {
    if (wipeable_ != 0) std::memset(marks_, set, addresses_.size());
    wipeable_ = 0;
  }

  // Then nothing is wiped, so a mark may be that of a frame which has ended.
  bool trusts_everything() const { return wipeable_ == 0; }

 private:
  // Most frames are no larger, and a wipe of a fixed size is a few instructions.
  static constexpr std::size_t margin = 64;

  std::uint8_t* marks_ = nullptr;
  std::uint8_t* writers_ = nullptr;
  std::uint64_t lowest_ = 0;  // Of the offsets written since the last wipe.
  std::uint64_t wipeable_ = 0;
  AddressRange addresses_;
  Pages pages_;
};

}  // namespace cairn::check
