#include "object/section_data.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "object/inflater.hpp"

namespace cairn::object {
namespace {

// Deflate's longest match takes at least two bits, which bounds what honest data can expand to.
constexpr std::uint64_t largest_expansion = 1032;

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
  } else if (section->compression != Compression::zlib) {
    problem_ = "has a section compressed with something other than zlib";
  } else if (!Inflater::is_available) {
    problem_ = "has a compressed section, and Cairn was built without ISA-L";
  } else if (section->size / largest_expansion > section->stored.size()) {
    problem_ = damaged;
  } else {
    const std::span<std::uint8_t> contents = arena.array<std::uint8_t>(section->size);
    inflater_ = Inflater::create(section->stored, contents, arena);
    data_ = contents.data();
    size_ = inflater_ != nullptr ? contents.size() : 0;
    if (size_ == 0) problem_ = "has a compressed section too large for the memory available";
  }
}

void SectionData::inflate_to(std::uint64_t size) {
  // Long enough to hide the cost of a call, short enough for a waiting thread to follow closely.
  constexpr std::uint64_t shortest_step = 64 << 10;
  constexpr std::uint64_t longest_step = 1 << 20;

  size = std::min(size, size_);
  for (;;) {
    std::uint32_t turn = turn_;
    if (ready_ >= size || problem_ != nullptr) return;
    if (turn % 2 == 1) {
      futex(turn_, FUTEX_WAIT_PRIVATE, turn);
    } else if (turn_.compare_exchange_strong(turn, turn + 1)) {
      if (inflater_->advance(std::clamp(size - ready_, shortest_step, longest_step))) {
        ready_ = inflater_->produced();
      } else {
        problem_ = damaged;
      }
      ++turn_;
      futex(turn_, FUTEX_WAKE_PRIVATE, INT_MAX);
    }
  }
}

std::string_view SectionData::string_at(std::uint64_t offset) {
  if (offset >= size_) return {};
  for (std::uint64_t wanted = offset + 1;;) {
    const Bytes known = first(wanted);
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
