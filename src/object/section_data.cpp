#include "object/section_data.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/cursor.hpp"
#include "object/inflater.hpp"

namespace cairn::object {
namespace {

// Deflate's longest match takes at least two bits, which bounds what honest data can expand to.
// zstd could go further, but does not on debug information.
constexpr std::uint64_t largest_expansion = 1032;
constexpr std::uint64_t largest_size = std::uint64_t{16} << 30;

constexpr std::uint64_t block_size = 2 << 20;

constexpr const char* damaged = "has a damaged compressed section";

// std::atomic's own waiting goes through a table that the whole process shares.
void futex(std::atomic<std::uint32_t>& word, int operation, std::uint32_t value) {
  syscall(SYS_futex, &word, operation, value, nullptr);
}

}  // namespace

void SectionData::open(const Section* section, std::string_view path, Arena& arena) {
  path_ = path;
  if (section == nullptr) return;
  name_ = section->name;
  if (section->compression == Compression::none) {
    data_ = section->stored.data();
    ready_ = size_ = section->stored.size();
  } else if (section->compression == Compression::unsupported) {
    problem_ = "has a section compressed with something other than zlib or zstd";
  } else if (!Inflater::can_read(section->compression)) {
    problem_ = "has a compressed section, and Cairn was built without ISA-L or libzstd";
  } else if (section->size / largest_expansion > section->stored.size()) {
    problem_ = "has a compressed section that claims more bytes than it could hold";
  } else if (section->size > largest_size) {
    problem_ = "has a compressed section of more than 16 GB";
  } else {
    const std::span<std::uint8_t> contents = arena.array<std::uint8_t>(section->size);
    inflater_ = Inflater::create(section->compression, section->stored, contents, arena);
    data_ = contents.data();
    size_ = inflater_ != nullptr ? contents.size() : 0;
    if (size_ == 0) problem_ = "has a compressed section too large for the memory available";
  }
}

void SectionData::open_part(SectionData& whole, std::uint64_t offset, std::uint64_t size) {
  path_ = whole.path_;
  name_ = whole.name_;
  const Bytes contents = Cursor(whole.part(offset, size), offset).bytes(size);
  data_ = contents.data();
  ready_ = size_ = contents.size();
}

std::size_t SectionData::block_at(std::uint64_t offset) const {
  return (reinterpret_cast<std::uintptr_t>(data_) % block_size + offset) / block_size;
}

std::uint64_t SectionData::start_of(std::size_t block) const {
  const std::uint64_t skew = reinterpret_cast<std::uintptr_t>(data_) % block_size;
  return block == 0 ? 0 : std::min(size_, block * block_size - skew);
}

void SectionData::expect_only(std::span<const AddressRange> parts, Arena& arena) {
  constexpr std::size_t fewest_blocks = 8;
  constexpr std::size_t scratch_size = 256 << 10;
  if (inflater_ == nullptr || !inflater_->can_drop_output()) return;
  if (ready_ > 0 || !blocks_.empty() || block_at(size_) < fewest_blocks) return;
  const std::span<bool> wanted = arena.array<bool>(block_at(size_) + 1);
  scratch_ = arena.array<std::uint8_t>(scratch_size);
  if (scratch_.empty() || wanted.empty()) return;
  for (const AddressRange part : parts) {
    const std::size_t last = block_at(std::min(part.end, size_));
    for (std::size_t block = block_at(part.begin); block <= last; ++block) wanted[block] = true;
  }
  if (std::count(wanted.begin(), wanted.end(), false) < static_cast<std::ptrdiff_t>(fewest_blocks))
    return;
  blocks_ = arena.array<Block>(wanted.size());
  for (std::size_t block = 1; block < blocks_.size(); ++block) {
    if (!wanted[block]) blocks_[block].spare = inflater_->spare(arena);
  }
}

SectionData::Block* SectionData::first_missing(AddressRange wanted) const {
  if (blocks_.empty() || wanted.empty()) return nullptr;
  for (std::size_t block = block_at(wanted.begin); block <= block_at(wanted.end - 1); ++block) {
    if (__atomic_load_n(&blocks_[block].is_missing, __ATOMIC_SEQ_CST)) return &blocks_[block];
  }
  return nullptr;
}

bool SectionData::take_step(AddressRange wanted) {
  // Long enough to hide the cost of a call, short enough for a waiting thread to follow closely.
  constexpr std::uint64_t shortest_step = 64 << 10;
  constexpr std::uint64_t longest_step = 1 << 20;

  if (Block* block = first_missing(wanted)) {
    const std::uint64_t start = block->spare->produced();
    if (!block->spare->advance(start_of(block_at(start) + 1) - start)) return false;
    __atomic_store_n(&block->is_missing, false, __ATOMIC_SEQ_CST);
    return true;
  }
  const std::uint64_t start = ready_;
  if (start >= wanted.end) return true;
  const std::size_t index = block_at(start);
  const std::uint64_t rest = blocks_.empty() ? longest_step : start_of(index + 1) - start;
  if (!blocks_.empty() && blocks_[index].spare != nullptr && start == start_of(index) &&
      start + rest <= wanted.begin) {
    blocks_[index].spare->resume_from(*inflater_);
    if (!inflater_->pass(rest, scratch_)) return false;
    __atomic_store_n(&blocks_[index].is_missing, true, __ATOMIC_SEQ_CST);
  } else if (!inflater_->advance(std::min(rest, std::max(wanted.end - start, shortest_step)))) {
    return false;
  }
  ready_ = inflater_->produced();
  return true;
}

Bytes SectionData::inflate(std::uint64_t offset, std::uint64_t size) {
  offset = std::min(offset, size_);
  const AddressRange wanted{.begin = offset, .end = offset + std::min(size, size_ - offset)};
  for (;;) {
    std::uint32_t turn = turn_;
    const std::uint64_t ready = ready_;
    const Block* missing = first_missing(wanted);
    if (missing != nullptr && problem_ != nullptr) return {};
    if ((ready >= wanted.end && missing == nullptr) || problem_ != nullptr) {
      if (blocks_.empty()) return {data_, ready};
      return {data_,
              std::min(ready, wanted.empty() ? offset : start_of(block_at(wanted.end - 1) + 1))};
    }
    if (turn % 2 == 1) {
      futex(turn_, FUTEX_WAIT_PRIVATE, turn);
    } else if (turn_.compare_exchange_strong(turn, turn + 1)) {
      if (problem_ == nullptr && !take_step(wanted)) problem_ = damaged;
      ++turn_;
      futex(turn_, FUTEX_WAKE_PRIVATE, INT_MAX);
    }
  }
}

std::string_view SectionData::string_at(std::uint64_t offset) {
  if (offset >= size_) return {};
  for (std::uint64_t wanted = offset + 1;;) {
    const Bytes known = part(offset, wanted - offset);
    const std::string_view text = string_in(known, offset);
    if (text.data() != nullptr || known.size() < wanted) return text;
    wanted = known.size() + (known.size() - offset);
  }
}

std::optional<Error> SectionData::problem() const {
  const char* cause = problem_;
  if (cause == nullptr) return {};
  return Error{.cause = cause, .file = path_, .part = name_};
}

Error SectionData::error(std::string_view cause, std::uint64_t offset) const {
  return problem().value_or(Error{.cause = cause, .file = path_, .part = name_, .offset = offset});
}

}  // namespace cairn::object
