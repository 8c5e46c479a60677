// The arena and what lives in it, each against the standard library's equivalent.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/arena.hpp"
#include "base/integer_map.hpp"
#include "base/range_index.hpp"
#include "base/vector.hpp"

namespace cairn {
namespace {

bool is_mapped(void* page) { return msync(page, 1, MS_ASYNC) == 0; }

RC_GTEST_PROP(Arena, GivesAlignedZeroedBlocksThatDoNotOverlap,
              (const std::vector<std::uint16_t>& sizes)) {
  Arena arena;
  std::vector<std::span<char>> blocks;
  for (const std::size_t size : sizes) {
    const std::span<char> block = arena.array<char>(size);
    RC_ASSERT(reinterpret_cast<std::uintptr_t>(block.data()) % 16 == 0U);
    RC_ASSERT(std::string_view(block.data(), block.size()) == std::string(size, 0));
    std::memset(block.data(), static_cast<char>(blocks.size() + 1), size);
    blocks.push_back(block);
  }
  for (char mark = 0; const std::span<char> block : blocks) {
    RC_ASSERT(std::string_view(block.data(), block.size()) == std::string(block.size(), ++mark));
  }
}

TEST(Arena, RefusesImpossibleSizesRemembersAndGoesOn) {
  for (const std::size_t count : {SIZE_MAX, SIZE_MAX / 8, SIZE_MAX / 8 + 2, SIZE_MAX / 64}) {
    Arena arena;
    EXPECT_TRUE(arena.array<std::uint64_t>(count).empty()) << count;
    EXPECT_EQ(arena.copy("still usable"), "still usable");
    EXPECT_TRUE(arena.exhausted());
  }
}

TEST(Arena, MemoryIsZeroThoughAnEarlierArenaFilledIt) {
  for (const std::size_t size : {100, 30'000, 100, 32'700, 40'000, 32'700}) {
    Arena arena;
    const std::span<char> bytes = arena.array<char>(size);
    EXPECT_EQ(std::count(bytes.begin(), bytes.end(), 0), static_cast<std::ptrdiff_t>(size));
    std::fill(bytes.begin(), bytes.end(), 'x');
  }
}

TEST(Arena, ReturnsItsOwnAndAdoptedPagesToTheKernel) {
  void* adopted = mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  void* own = nullptr;
  {
    Arena arena;
    ASSERT_TRUE(arena.adopt({static_cast<std::uint8_t*>(adopted), 1}));
    const auto large = reinterpret_cast<std::uintptr_t>(arena.allocate(5 << 20));
    own = reinterpret_cast<void*>(round_up(large + (4 << 20), 1 << 16));
    ASSERT_TRUE(is_mapped(own) && is_mapped(adopted));
  }
  EXPECT_FALSE(is_mapped(own));
  EXPECT_FALSE(is_mapped(adopted));
}

RC_GTEST_PROP(Vector, ActsLikeTheStandardOne, (const std::vector<std::vector<int>>& batches)) {
  Arena arena;
  Vector<int> ours(arena);
  std::vector<int> expected;
  for (const std::vector<int>& batch : batches) {
    if (batch.size() == 1) {
      ours.push_back(batch[0]);
    } else {
      ours.append(batch);
    }
    expected.insert(expected.end(), batch.begin(), batch.end());
    if (batch.size() % 3 == 2) {
      ours.pop_back();
      expected.pop_back();
    }
  }
  const std::span<int> copy = ours.copy();
  RC_ASSERT(std::vector(copy.begin(), copy.end()) == expected);
}

TEST(Vector, CanAppendItself) {
  Arena arena;
  Vector<int> numbers(arena);
  numbers.push_back(7);
  for (int doubling = 0; doubling < 6; ++doubling) numbers.append(numbers.span());
  EXPECT_EQ(std::count(numbers.begin(), numbers.end(), 7), 64);
}

TEST(Vector, KeepsWhatItHasWhenItCannotGrow) {
  Arena arena;
  Vector<int> numbers(arena);
  numbers.push_back(7);
  EXPECT_FALSE(numbers.reserve(SIZE_MAX / 2));
  EXPECT_THAT(std::vector(numbers.begin(), numbers.end()), testing::ElementsAre(7));
}

RC_GTEST_PROP(IntegerMap, ActsLikeTheStandardOne, (const std::vector<std::uint8_t>& seeds)) {
  // Real keys are aligned addresses, which differ only in their higher bits.
  const int shift = *rc::gen::inRange(0, 57);
  Arena arena;
  IntegerMap<std::size_t> ours(arena);
  std::map<std::uint64_t, std::size_t> expected;
  for (std::size_t index = 0; index < seeds.size(); ++index) {
    const std::uint64_t key = std::uint64_t{seeds[index]} << shift;
    ours.insert(key, index);
    expected[key] = index;
  }
  RC_ASSERT(ours.size() == expected.size());
  for (std::uint64_t seed = 0; seed < 256; ++seed) {
    const std::size_t* found = ours.find(seed << shift);
    RC_ASSERT((found != nullptr) == expected.contains(seed << shift));
    if (found != nullptr) RC_ASSERT(*found == expected[seed << shift]);
  }
}

std::uint64_t fibonacci(std::uint64_t position, IntegerMap<std::uint64_t>& known) {
  return known.find_or(position, [&] {
    return position < 2 ? position
                        : fibonacci(position - 1, known) + fibonacci(position - 2, known);
  });
}

TEST(IntegerMap, MayGrowWhileAValueIsComputed) {
  Arena arena;
  IntegerMap<std::uint64_t> known(arena);
  EXPECT_EQ(fibonacci(90, known), 2880067194370816120U);
  EXPECT_EQ(known.size(), 91U);
}

// The ranges nest, overlap, repeat, and are often empty or backwards. There are enough questions
// for the index to turn from scanning to searching, which must not change any answer.
RC_GTEST_PROP(RangeIndex, FindsExactlyTheRangesThatContainAnAddress,
              (const std::vector<std::pair<std::uint8_t, std::uint8_t>>& bounds)) {
  const std::uint64_t base = *rc::gen::element<std::uint64_t>(0, UINT64_MAX - 255);
  std::vector<IndexedRange> ranges;
  for (const auto& [begin, end] : bounds) {
    ranges.push_back({{base + begin, base + end}, static_cast<std::uint32_t>(ranges.size())});
  }
  std::vector<IndexedRange> entries = ranges;
  RangeIndex index(entries);

  for (std::uint64_t question = 0; question < 256; ++question) {
    const std::uint64_t address = base + question * 101 % 256;
    std::vector<std::uint32_t> expected;
    std::uint64_t last_start = 0;
    for (const IndexedRange& entry : ranges) {
      if (entry.range.contains(address)) expected.push_back(entry.id);
      if (entry.range.begin <= address) last_start = std::max(last_start, entry.range.begin);
    }
    std::vector<std::uint32_t> found;
    index.for_each_containing(address, [&](const IndexedRange& it) { found.push_back(it.id); });
    std::sort(found.begin(), found.end());
    RC_ASSERT(found == expected);
    RC_ASSERT(index.last_start_by(address) == last_start);
  }
}

}  // namespace
}  // namespace cairn
