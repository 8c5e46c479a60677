// Runs each fuzz target on its seeds, and on the inputs in found/TARGET/ that once made it fail.

#include <gtest/gtest.h>

#include <filesystem>

#include "fuzz/targets.hpp"
#include "support/workspace.hpp"

namespace cairn::testing {
namespace {

namespace fs = std::filesystem;

TEST(Fuzz, EachSeedIsTakenAndEachFindingGetsAnAnswer) {
  const Workspace folder;
  folder.output_of(
      R"("$CAIRN_SOURCE"/tests/fuzz/seeds.sh; cp -r "$CAIRN_SOURCE"/tests/fuzz/found .)");
  fs::current_path(folder.path());
  ::testing::internal::CaptureStdout();
  for (const FuzzTarget& target : fuzz_targets()) {
    for (const fs::path& seed : fs::directory_iterator(fs::path("seeds") / target.name)) {
      EXPECT_GT(run_fuzz_target(target, folder.read(seed.string())), 0) << seed;
    }
    std::error_code none;
    for (const fs::path& input : fs::directory_iterator(fs::path("found") / target.name, none)) {
      EXPECT_NO_THROW(run_fuzz_target(target, folder.read(input.string()))) << input;
    }
  }
  const std::string printed = ::testing::internal::GetCapturedStdout();
  EXPECT_EQ(printed.find('\x1b'), std::string::npos) << "an input can steer a terminal";
  if (HasFailure()) std::cout << printed;
  fs::current_path("/");
}

}  // namespace
}  // namespace cairn::testing
