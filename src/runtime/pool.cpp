// Blocks are cut from chunks that are never unmapped, and a released block waits in a list for its
// power of two. Large blocks are mappings of their own.
#include "runtime/pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "runtime/free_list.hpp"
#include "runtime/keep.hpp"

namespace cairn::runtime {
namespace {

constexpr std::size_t alignment = 64;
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

constinit std::atomic<Chunk*> newest_chunk = nullptr;

// Threads are dealt out among shelves, so that they seldom write to the same cache line.
struct alignas(128) Shelf {
  std::array<FreeList, std::bit_width(largest_block)> lists;
};

constinit std::array<Shelf, 32> shelves;
constinit std::atomic<unsigned> threads_seen = 0;

std::size_t own_shelf() {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local unsigned number = 0;
  if (number == 0) number = ++threads_seen;
  return number;
}

std::size_t block_size(std::size_t size) { return std::bit_ceil(std::max(size, alignment)); }

FreeList& list_for(std::size_t size, std::size_t shelf) {
  return shelves[shelf % shelves.size()].lists[std::countr_zero(block_size(size))];
}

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
  // What one thread makes and another releases would otherwise pile up on the second's shelf.
  const std::size_t own = own_shelf();
  for (std::size_t shelf = own; shelf < own + shelves.size(); ++shelf) {
    if (void* block = list_for(size, shelf).pop()) return block;
  }
  return allocate_forever(block_size(size));
}

void release(void* memory, std::size_t size) {
  if (memory == nullptr) return;
  if (size > largest_block) {
    munmap(memory, size);
  } else {
    list_for(size, own_shelf()).push(memory);
  }
}

std::string_view copy_forever(std::string_view text) {
  char* copy = static_cast<char*>(allocate_forever(text.size() + 1));
  if (copy == nullptr) return "";
  return {copy, text.copy(copy, text.size())};
}

}  // namespace cairn::runtime
