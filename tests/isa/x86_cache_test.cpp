// The cache of decoded instructions against the decoder itself.
#include "isa/x86_cache.hpp"

#include <gtest/gtest.h>

#include <random>

namespace cairn::isa::x86 {
namespace {

auto essence_of(const Instruction& it) {
  return std::tuple(it.address, it.size, it.operation, it.reads, it.writes, it.operands[0].value,
                    it.operands[1].value);
}

TEST(DecodeCache, AnswersAsTheDecoderDoes) {
  // Few different bytes make instructions recur, and zeros make their keys alike.
  constexpr auto common = std::to_array<std::uint8_t>(
      {0, 0, 0, 0x05, 0x0f, 0x48, 0x66, 0x67, 0x74, 0x84, 0x8b, 0xe8, 0xe9, 0xeb, 0xff});
  std::mt19937 chance(1);  // NOLINT(cert-msc*)
  std::vector<std::uint8_t> code(150'000);
  for (std::uint8_t& byte : code)
    byte =
        chance() % 3 == 0 ? static_cast<std::uint8_t>(chance()) : common[chance() % common.size()];
  for (const Mode mode : {Mode::bits32, Mode::bits64}) {
    DecodeCache cache(mode);
    for (std::size_t offset = 0; offset < code.size(); ++offset) {
      const Bytes bytes = Bytes(code).subspan(offset);
      const std::optional<Instruction> expected = decode(bytes, 0x400000 + offset, mode);
      const Instruction* found = cache.decode(bytes, 0x400000 + offset);
      ASSERT_EQ(found != nullptr, expected.has_value()) << offset;
      if (!expected) continue;
      ASSERT_EQ(essence_of(*found), essence_of(*expected)) << offset;
    }
  }
}

}  // namespace
}  // namespace cairn::isa::x86
