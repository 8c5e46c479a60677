// A growing array in an arena. Outgrown storage stays there, so a reference to an element stays
// readable (though stale) after the array grows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "base/arena.hpp"

namespace cairn {

template <typename T>
class Vector {
 public:
  explicit Vector(Arena& arena) : arena_(&arena) {}

  // False when the arena is exhausted.
  bool reserve(std::size_t capacity) { return capacity <= storage_.size() || grow(capacity); }

  void push_back(const T& element) {
    if (reserve(size_ + 1)) storage_[size_++] = element;
  }

  void append(std::span<const T> elements) {
    if (!reserve(size_ + elements.size())) return;
    std::copy(elements.begin(), elements.end(), end());
    size_ += elements.size();
  }

  void truncate(std::size_t size) { size_ = std::min(size, size_); }
  void pop_back() { truncate(size_ - 1); }
  void clear() { size_ = 0; }

  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }
  T* data() const { return storage_.data(); }
  T* begin() const { return data(); }
  T* end() const { return data() + size_; }
  T& back() const { return storage_[size_ - 1]; }
  T& operator[](std::size_t index) const { return storage_[index]; }
  std::span<T> span() const { return storage_.first(size_); }

  // A copy of exactly the right size, so that one vector can be the workbench for many results.
  std::span<T> copy() const { return arena_->copy_array<T>(span()); }

  Arena& arena() const { return *arena_; }

 private:
  [[gnu::noinline]] bool grow(std::size_t capacity) {
    const std::span<T> larger = arena_->array<T>(std::max({capacity, 2 * size_, std::size_t{8}}));
    if (larger.empty()) return false;
    std::copy(begin(), end(), larger.begin());
    storage_ = larger;
    return true;
  }

  Arena* arena_;
  std::span<T> storage_;
  std::size_t size_ = 0;
};

}  // namespace cairn
