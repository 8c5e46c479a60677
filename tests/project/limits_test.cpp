// Inputs that are small and would expand without end, under a cap on memory and processor time.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/elf_writer.hpp"
#include "support/workspace.hpp"

namespace cairn::testing {
namespace {

using ::testing::HasSubstr;

class Limits : public ::testing::Test, public Workspace {
 protected:
  Outcome capped(const std::string& command) const {
    return run("ulimit -v 1000000 -t 20; " + command);
  }
};

TEST_F(Limits, ASectionThatClaims100GigabytesIsRefused) {
  ElfWriter elf;
  for (const char* name : {".debug_info", ".debug_abbrev"}) {
    elf.add_compressed(name, "\x78\x9c\x03", std::uint64_t{100} << 30U);
  }
  write("huge", elf.bytes());
  const Outcome outcome = capped("cairn symbolize -e huge 0x10");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("huge"));
  EXPECT_THAT(outcome.err, HasSubstr("claims"));
}

TEST_F(Limits, ATypeThatContainsItselfLeavesTheOtherVariables) {
  write("p.c", R"(struct pair { char first, second; }; int getpid(void);
    int main(void) {
      struct pair endless = {1, 2};
      int plain = 7;
      getpid();
      return endless.first - plain + 6;
    })");
  // Both members get the type of their own struct.
  output_of(R"(gcc -g -dA -S p.c -o - | awk '
    /DIE \(0x.*DW_TAG/ { tag = $NF }
    /DIE \(0x.*DW_TAG_structure_type/ { split($0, parts, /[()]/); pair = parts[3] }
    tag ~ /DW_TAG_member/ && /# DW_AT_type/ { $0 = ".long " pair; ++changed }
    { print }
    END { exit changed != 2 }' >p.s && gcc p.s -o p)");
  for (const char* command : {"cairn stack --locals --at p.c:5 ./p",
                              "cairn trace -o t ./p && cairn view t --format steps"}) {
    const Outcome outcome = capped(command);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("plain"));
  }
}

TEST_F(Limits, AMacroThatDoublesIsRefused) {
  std::string source = ".macro m0\nnop\n.end_macro\n";
  for (int level = 1; level <= 60; ++level) {
    const std::string call = "m" + std::to_string(level - 1) + "\n";
    source += ".macro m" + std::to_string(level) + "\n" + call + call + ".end_macro\n";
  }
  write("p.s", source + "m60\n");
  const Outcome outcome = capped("cairn riscv p.s");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("macro"));
}

}  // namespace
}  // namespace cairn::testing
