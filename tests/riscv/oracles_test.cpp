// A small sample of each part of bench/riscv_accuracy.py.
#include <gtest/gtest.h>

#include "support/workspace.hpp"

namespace cairn::testing {
namespace {

void expect_passes(const std::string& options) {
  const Outcome outcome = Workspace().run(
      R"(CAIRN=$(command -v cairn) python3 -B "$CAIRN_SOURCE/bench/riscv_accuracy.py" )" + options);
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST(RiscvOracle, RandomProgramsEndAsUnderQemu) { expect_passes("--part machine --seeds 2"); }

TEST(RiscvOracle, CompiledCodeIsSilent) { expect_passes("--part compilers --seeds 2"); }

TEST(RiscvOracle, LibrariesAreSilent) { expect_passes("--part libraries --first 1 --seeds 1"); }

TEST(RiscvOracle, MutantsGetTheRightRule) { expect_passes("--part mutants --first 1 --seeds 1"); }

}  // namespace
}  // namespace cairn::testing
