// The only source of memory for the readers.
//
// An arena takes pages straight from the kernel and returns them all when it is destroyed. It
// never calls malloc and takes no lock, so it works in a signal handler and with a corrupt heap.
// One thread uses it at a time. Nothing in it is destroyed, so objects must not need to be.
//
// When the kernel refuses, an allocation gives null, a container drops what it could not hold,
// and `exhausted()` stays true: ask once before trusting an answer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/bytes.hpp"

namespace cairn {

class Arena {
 public:
  constexpr Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // Zeroed memory, aligned to 16. Large sizes cost nothing until they are touched.
  void* allocate(std::size_t size) {
    if (size >= static_cast<std::size_t>(end_ - next_)) [[unlikely]] {
      return allocate_from_kernel(size);
    }
    return std::exchange(next_, next_ + round_up(size, alignment));
  }

  template <typename T, typename... Arguments>
  T* make(Arguments&&... arguments) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= alignment);
    void* memory = allocate(sizeof(T));
    return memory != nullptr ? new (memory) T{std::forward<Arguments>(arguments)...} : nullptr;
  }

  // `count` elements whose bytes are all zero. Empty on failure.
  template <typename T>
  std::span<T> array(std::size_t count) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= alignment);
    std::size_t size = 0;
    if (__builtin_mul_overflow(count, sizeof(T), &size)) size = SIZE_MAX;
    T* elements = static_cast<T*>(allocate(size));
    return {elements, elements != nullptr ? count : 0};
  }

  template <typename T>
  std::span<T> copy_array(std::span<const T> source) {
    const std::span<T> copied = array<T>(source.size());
    if (!copied.empty()) std::memcpy(copied.data(), source.data(), source.size_bytes());
    return copied;
  }

  // A copy with a NUL after it.
  std::string_view copy(std::string_view text);

  // Unmaps `mapping` with the arena; or, when that cannot be recorded, now, and returns false.
  bool adopt(Bytes mapping);

  bool exhausted() const { return exhausted_; }

  // Bytes taken from the kernel, adopted mappings aside.
  std::size_t size() const { return size_; }

 private:
  static constexpr std::size_t alignment = 16;

  struct Mapping {
    Mapping* previous;
    Bytes bytes;
  };

  void* allocate_from_kernel(std::size_t size);

  std::uint8_t* next_ = nullptr;
  std::uint8_t* end_ = nullptr;
  Mapping* mappings_ = nullptr;
  std::size_t size_ = 0;
  std::size_t chunk_size_ = std::size_t{32} << 10;
  bool exhausted_ = false;
};

}  // namespace cairn
