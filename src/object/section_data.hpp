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

  // Makes this a stretch of `whole`, or as much of that as there is.
  void open_part(SectionData& whole, std::uint64_t offset, std::uint64_t size);

  // A view from the start of the contents that is good from `offset` to its end. It has `size`
  // bytes there, unless the contents end or are damaged sooner. Bytes never move.
  Bytes part(std::uint64_t offset, std::uint64_t size) {
    const std::uint64_t ready = ready_.load(std::memory_order_acquire);
    if (fits(offset, size, ready) && blocks_.empty()) [[likely]] {
      return {data_, ready};
    }
    return inflate(offset, size);
  }

  Bytes first(std::uint64_t size) { return part(0, size); }
  Bytes all() { return first(size_); }

  // Says that little but these ranges of offsets will be read. Giving memory to a huge section
  // takes as long as inflating it, so the blocks in between are then inflated and dropped. One that
  // is read after all is inflated again. No other thread may be reading during this call.
  void expect_only(std::span<const AddressRange> parts, Arena& arena);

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
  // A huge page of the contents.
  struct Block {
    Inflater* spare;  // Null unless the block may be dropped; then, where to inflate it from.
    bool is_missing;  // Atomic.
  };

  Bytes inflate(std::uint64_t offset, std::uint64_t size);
  bool take_step(AddressRange wanted);
  Block* first_missing(AddressRange wanted) const;
  std::size_t block_at(std::uint64_t offset) const;
  std::uint64_t start_of(std::size_t block) const;

  const std::uint8_t* data_ = nullptr;
  std::uint64_t size_ = 0;
  std::atomic<std::uint64_t> ready_ = 0;
  std::atomic<const char*> problem_ = nullptr;
  std::atomic<std::uint32_t> turn_ = 0;  // Odd while a thread is inflating.
  Inflater* inflater_ = nullptr;
  std::span<Block> blocks_;  // Empty unless some may be dropped.
  std::span<std::uint8_t> scratch_;
  std::string_view path_;
  std::string_view name_;
};

}  // namespace cairn::object
