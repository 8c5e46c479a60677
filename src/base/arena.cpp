#include "base/arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>

namespace cairn {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t largest_chunk = std::size_t{8} << 20;
constexpr std::size_t largest_allocation = SIZE_MAX / 4;

// Most arenas hold a few bytes for a moment, and mapping costs a hundred times what they do with
// them. So one first chunk, zeroed again, waits here for the next arena.
constexpr std::size_t first_chunk = std::size_t{32} << 10;
constinit std::atomic<std::uint8_t*> spare = nullptr;

void unmap(Bytes mapping) { munmap(const_cast<std::uint8_t*>(mapping.data()), mapping.size()); }

std::span<std::uint8_t> map(std::size_t size) {
  if (size == first_chunk) {
    if (std::uint8_t* kept = spare.exchange(nullptr)) return {kept, size};
  }
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return {};
  return {static_cast<std::uint8_t*>(memory), size};
}

// Page faults are most of what a short look-up costs, and only aligned memory gets huge pages.
std::span<std::uint8_t> map_huge(std::size_t size) {
  size = round_up(size, huge_page);
  const std::span<std::uint8_t> padded = map(size + huge_page);
  if (padded.empty()) return {};
  const auto start = reinterpret_cast<std::uintptr_t>(padded.data());
  const std::size_t lead = round_up(start, huge_page) - start;
  if (lead > 0) unmap(padded.first(lead));
  unmap(padded.subspan(lead + size));
  madvise(&padded[lead], size, MADV_HUGEPAGE);
  return padded.subspan(lead, size);
}

}  // namespace

Arena::~Arena() {
  if (size_ == first_chunk && mappings_->previous == nullptr && end_ != nullptr) {
    std::uint8_t* chunk = end_ - first_chunk;
    std::fill(chunk, next_, 0);
    if (std::uint8_t* other = spare.exchange(chunk)) unmap({other, first_chunk});
    return;
  }
  // A record lies in its own mapping or an older one, so newest first never reads a freed record.
  while (mappings_ != nullptr) unmap(std::exchange(mappings_, mappings_->previous)->bytes);
}

void* Arena::allocate_from_kernel(std::size_t size) {
  constexpr std::size_t header = round_up(sizeof(Mapping), alignment);
  const std::size_t used = header + round_up(std::min(size, largest_allocation), alignment);
  const std::size_t wanted = std::max(used, chunk_size_);
  const std::span<std::uint8_t> chunk = wanted >= huge_page ? map_huge(wanted) : map(wanted);
  if (chunk.empty()) {
    exhausted_ = true;
    return nullptr;
  }
  mappings_ = new (chunk.data()) Mapping{.previous = mappings_, .bytes = chunk};
  size_ += chunk.size();
  chunk_size_ = std::min(chunk_size_ * 4, largest_chunk);
  if (chunk.size() - used > static_cast<std::size_t>(end_ - next_)) {
    next_ = chunk.data() + used;
    end_ = chunk.data() + chunk.size();
  }
  return chunk.data() + header;
}

std::string_view Arena::copy(std::string_view text) {
  const std::span<char> copied = array<char>(text.size() + 1);
  if (copied.empty()) return "";
  return {copied.data(), text.copy(copied.data(), text.size())};
}

bool Arena::adopt(Bytes mapping) {
  auto* record = make<Mapping>();
  if (record == nullptr) {
    unmap(mapping);
    return false;
  }
  *record = {.previous = mappings_, .bytes = mapping};
  mappings_ = record;
  return true;
}

}  // namespace cairn
