// Blocks are cut from chunks that are never unmapped, and a released block waits in a list for its
// power of two. Large blocks are mappings of their own.
#include "runtime/pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "runtime/keep_errno.hpp"

namespace cairn::runtime {
namespace {

constexpr unsigned alignment_bits = 6;
constexpr std::size_t alignment = std::size_t{1} << alignment_bits;
constexpr std::size_t largest_block = std::size_t{64} << 10;
constexpr std::size_t chunk_size = std::size_t{512} << 10;

void* map(std::size_t size) {
  const KeepErrno keep;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED ? memory : nullptr;
}

struct Chunk {
  std::atomic<std::size_t> used = alignment;
};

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

constinit std::atomic<Chunk*> newest_chunk = nullptr;
constinit std::array<FreeList, std::bit_width(largest_block)> free_lists;

std::size_t block_size(std::size_t size) { return std::bit_ceil(std::max(size, alignment)); }
FreeList& list_for(std::size_t size) { return free_lists[std::countr_zero(block_size(size))]; }

}  // namespace

void* allocate_forever(std::size_t size) {
  if (size > largest_block) return map(size);
  size = round_up(size, alignment);
  Chunk* chunk = newest_chunk.load(std::memory_order_acquire);
  while (true) {
    if (chunk != nullptr) {
      const std::size_t offset = chunk->used.fetch_add(size, std::memory_order_relaxed);
      if (fits(offset, size, chunk_size)) return reinterpret_cast<std::uint8_t*>(chunk) + offset;
    }
    void* memory = map(chunk_size);
    if (memory == nullptr) return nullptr;
    auto* fresh = new (memory) Chunk;
    if (newest_chunk.compare_exchange_strong(chunk, fresh)) {
      chunk = fresh;
    } else {
      munmap(memory, chunk_size);
    }
  }
}

void* allocate(std::size_t size) {
  if (size > largest_block) return map(size);
  void* block = list_for(size).pop();
  return block != nullptr ? block : allocate_forever(block_size(size));
}

void release(void* memory, std::size_t size) {
  if (memory == nullptr) return;
  if (size > largest_block) {
    munmap(memory, size);
  } else {
    list_for(size).push(memory);
  }
}

std::string_view copy_forever(std::string_view text) {
  char* copy = static_cast<char*>(allocate_forever(text.size() + 1));
  if (copy == nullptr) return "";
  return {copy, text.copy(copy, text.size())};
}

}  // namespace cairn::runtime
