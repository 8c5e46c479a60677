// Memory that threads share and that can be given back, without malloc and without a lock. A signal
// may interrupt it anywhere, and its handler may use it.
#pragma once

#include <cstddef>
#include <new>
#include <span>
#include <string_view>
#include <utility>

#include "base/bytes.hpp"

namespace cairn::runtime {

// Aligned to 64 and not zeroed. Null when the kernel refuses. The first word is not the caller's:
// see FreeList.
void* allocate(std::size_t size);
void release(void* memory, std::size_t size);

// Zeroed, aligned to 64, and kept until the process ends. Null when the kernel refuses.
void* allocate_forever(std::size_t size);

template <typename T, typename... Arguments>
T* make_forever(Arguments&&... arguments) {
  void* memory = allocate_forever(sizeof(T));
  return memory != nullptr ? new (memory) T{std::forward<Arguments>(arguments)...} : nullptr;
}

// A copy with a NUL after it. Empty on failure.
std::string_view copy_forever(std::string_view text);

// An array that lasts for a scope. Its elements start with any value. Empty on failure.
template <typename T>
class Scratch : public std::span<T> {
 public:
  explicit Scratch(std::size_t count) {
    auto* block = static_cast<char*>(allocate(lead + count * sizeof(T)));
    if (block != nullptr) std::span<T>::operator=({reinterpret_cast<T*>(block + lead), count});
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (this->data() == nullptr) return;
    release(reinterpret_cast<char*>(this->data()) - lead, lead + this->size_bytes());
  }

 private:
  static constexpr std::size_t lead = 16;
};

}  // namespace cairn::runtime
