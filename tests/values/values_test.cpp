// Values from bytes: what is unknown, what they lead to, and types from a damaged file.
#include "trace/values.hpp"

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <random>

#include "abi/passing.hpp"
#include "base/text.hpp"

namespace cairn::trace {
namespace {

using abi::Kind;

enum : abi::TypeId { integer = 1, node, link, real };

const abi::Types types = {
    {.name = "void"},
    {.kind = Kind::integer, .name = "int", .size = 4, .alignment = 4, .is_signed = true},
    {.kind = Kind::record,
     .name = "node",
     .size = 16,
     .alignment = 8,
     .members = {{"value", integer}, {"next", link, 64}}},
    {.kind = Kind::pointer, .name = "node *", .size = 8, .alignment = 8, .element = node},
    {.kind = Kind::floating, .name = "double", .size = 8, .alignment = 8},
};

template <typename T>
Bytes bytes_of(const T& value) {
  return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

std::string shown(const abi::Types& all, const Value& value, std::span<const Extent> extents = {}) {
  ExtentMemory memory(extents);
  std::string text;
  append_value(text, all, value, memory);
  return text;
}

TEST(Values, UnknownBytesSpoilOnlyTheirMembers) {
  const std::array<std::uint64_t, 2> contents = {7, 0x1000};
  std::array<std::uint8_t, 16> known = {1, 1, 1, 1};
  const Value value = {.type = node, .contents = bytes_of(contents), .known = known};
  EXPECT_EQ(shown(types, value), "{value = 7, next = ?}");
  known[3] = 0;
  EXPECT_EQ(shown(types, value), "?");
}

TEST(Values, ReachVisitsEachNodeOfACycleOnce) {
  const std::array<std::uint64_t, 6> ring = {1, 0x1010, 2, 0x1020, 3, 0x1000};
  const std::array<Extent, 2> halves = {Extent{0x1000, bytes_of(ring).first(28)},
                                        Extent{0x101c, bytes_of(ring).subspan(28)}};
  ExtentMemory memory(halves);
  const std::vector<Pointer> pointers = pointers_in(types, Value::at(node, 0x1010), memory);
  ASSERT_EQ(pointers.size(), 1U);
  EXPECT_EQ(std::tuple(pointers[0].path, pointers[0].offset, pointers[0].target),
            std::tuple(".next", 8U, 0x1020U));
  EXPECT_EQ(reach(types, Value::at(node, 0x1000), memory, 100).size(), 2U);
  EXPECT_EQ(reach(types, Value::at(node, 0x1000), memory, 1).size(), 1U);
}

TEST(Values, DoublesReadBackAsThemselves) {
  std::mt19937_64 chance(1);
  for (int round = 0; round < 2000; ++round) {
    const double number = std::ldexp(static_cast<double>(static_cast<std::int64_t>(chance())),
                                     static_cast<int>(chance() % 200) - 150);
    EXPECT_EQ(std::stod(shown(types, Value::of(real, bytes_of(number)))), number);
  }
}

TEST(Values, AnyTypesGiveShortPrintableText) {
  std::mt19937_64 chance(1);
  const auto small = [&] {
    return static_cast<std::uint32_t>(chance() % 8 == 0 ? chance() : chance() % 10);
  };
  const std::array<std::string, 5> names = {"", "\x1b[2J", "_M_start", "_M_finish", "_M_elems"};
  const std::array<std::string, 3> classes = {"", "std::vector<int>", "std::array<int, 2>"};
  std::vector<std::uint8_t> contents(256);
  for (int round = 0; round < 3000; ++round) {
    for (std::uint8_t& byte : contents)
      byte = static_cast<std::uint8_t>(chance() % 4 == 0 ? chance() : 0);
    abi::Types damaged(8);
    for (abi::Type& type : damaged) {
      type = {.kind = static_cast<Kind>(chance() % 17),
              .canonical_name = classes[chance() % 3],
              .size = small(),
              .is_signed = chance() % 2 == 0,
              .element = small(),
              .count = small()};
      for (std::uint64_t count = chance() % 5; count > 0; --count) {
        type.members.push_back(
            {names[chance() % 5], small(), small(), chance() % 4 == 0 ? small() : 0});
        type.enumerators.push_back({names[chance() % 5], small()});
      }
    }
    const std::array<Extent, 1> memory = {Extent{0, contents}};
    const std::string text = shown(damaged, Value::at(small(), 0), memory);
    EXPECT_TRUE(is_printable(text)) << text;
    EXPECT_LT(text.size(), 1U << 20U);
  }
}

TEST(Fetch, JoinsRegistersAndFollowsAHiddenPointer) {
  struct : abi::RegisterFile {
    std::array<std::uint64_t, 17> values = {};
    Bytes contents(abi::Register number) override {
      return number < 17 ? bytes_of(values[number]) : Bytes();
    }
  } registers;
  abi::Types all = types;
  all.push_back(types[node]);
  all.back().is_non_trivial = true;
  const abi::Passing passing =
      plan_call(abi::sysv64(), all, {.result = 5, .parameters = {{"n", node}, {"x", real}}});
  registers.values[abi::x86_64::rsi] = 7;
  registers.values[abi::x86_64::rax] = 0x1000;
  const std::array<std::uint64_t, 2> result = {9, 0};
  const std::array<Extent, 1> extents = {Extent{0x1000, bytes_of(result)}};
  ExtentMemory memory(extents);

  std::vector<std::uint8_t> value;
  ASSERT_TRUE(fetch(passing.parameters[0], registers, memory, 0, value));
  EXPECT_EQ(shown(all, Value::of(node, value)), "{value = 7, next = NULL}");
  ASSERT_TRUE(fetch(result_after_return(abi::sysv64(), passing), registers, memory, 0, value));
  EXPECT_EQ(shown(all, Value::of(node, value)), "{value = 9, next = NULL}");
  EXPECT_FALSE(fetch(passing.parameters[1], registers, memory, 0, value));
}

}  // namespace
}  // namespace cairn::trace
