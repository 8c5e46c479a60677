// The contents of a section. A compressed one is inflated only as far as someone reads, because
// a single look-up needs half of it on average and inflating is most of that look-up's time.
//
// Threads may share one: whoever needs more inflates it, and the others wait for that.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/result.hpp"
#include "object/object_file.hpp"

namespace cairn::object {

class Inflater;

class SectionData {
 public:
  // Empty until opened, and after opening a null `section`.
  SectionData() = default;
  void open(const Section* section, std::string_view path, Arena& arena);

  // The start of the contents: at least `size` bytes, unless they end or are damaged sooner.
  // Bytes never move, so every view stays valid.
  Bytes first(std::uint64_t size) {
    if (size > ready_.load(std::memory_order_acquire)) [[unlikely]] {
      inflate_to(size);
    }
    return {data_, ready_.load(std::memory_order_acquire)};
  }

  Bytes all() { return first(size_); }

  // The NUL-terminated string at `offset`, or empty.
  std::string_view string_at(std::uint64_t offset);

  std::uint64_t size() const { return size_; }
  std::uint64_t inflated_size() const { return ready_; }
  bool is_compressed() const { return inflater_ != nullptr; }

  // Why the contents stop short, once a reader has come that far.
  std::optional<Error> problem() const;

  // An error at `offset` in this section.
  Error error(std::string_view cause, std::uint64_t offset) const;

 private:
  void inflate_to(std::uint64_t size);

  const std::uint8_t* data_ = nullptr;
  std::uint64_t size_ = 0;
  std::atomic<std::uint64_t> ready_ = 0;
  std::atomic<const char*> problem_ = nullptr;
  std::atomic<std::uint32_t> turn_ = 0;  // Odd while a thread is inflating.
  Inflater* inflater_ = nullptr;
  std::string_view path_;
  std::string_view name_;
};

}  // namespace cairn::object
