// Blocks that wait to be used again, in a list that threads and signal handlers share with no lock.
// A block is aligned to 64 and is never unmapped. Its first word is the list's, even while the
// block is in use, as someone who lost a race for it may still read that.
#pragma once

#include <atomic>
#include <cstdint>

namespace cairn::runtime {

// A Treiber stack. The head counts its changes in the bits that an address does not need, so that
// a block that was taken and put back meanwhile is not mistaken for an unchanged list.
class FreeList {
 public:
  void push(void* block) {
    std::uint64_t head = head_.load(std::memory_order_relaxed);
    do {
      link(block).store(block_of(head), std::memory_order_relaxed);
    } while (!head_.compare_exchange_weak(head, after(head, block), std::memory_order_release));
  }

  void* pop() {
    std::uint64_t head = head_.load(std::memory_order_acquire);
    while (void* block = block_of(head)) {
      void* next = link(block).load(std::memory_order_relaxed);
      if (head_.compare_exchange_weak(head, after(head, next), std::memory_order_acquire)) {
        return block;
      }
    }
    return nullptr;
  }

 private:
  static constexpr unsigned alignment_bits = 6;
  static constexpr unsigned count_bits = 64 - (48 - alignment_bits);

  static std::atomic<void*>& link(void* block) { return *static_cast<std::atomic<void*>*>(block); }

  static void* block_of(std::uint64_t head) {
    return reinterpret_cast<void*>(head >> count_bits << alignment_bits);
  }

  static std::uint64_t after(std::uint64_t head, void* block) {
    const std::uint64_t count = (head + 1) % (std::uint64_t{1} << count_bits);
    return reinterpret_cast<std::uintptr_t>(block) >> alignment_bits << count_bits | count;
  }

  std::atomic<std::uint64_t> head_ = 0;
};

}  // namespace cairn::runtime
