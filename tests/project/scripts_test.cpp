// The scripts, in a miniature checkout whose command builds in a moment.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/workspace.hpp"

namespace cairn::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Scripts : public ::testing::Test {
 protected:
  Scripts() {
    folder.write("my checkout/CMakeLists.txt", R"(
      cmake_minimum_required(VERSION 3.22)
      project(miniature C)
      add_executable(cairn_command main.c)
      set_target_properties(cairn_command PROPERTIES OUTPUT_NAME cairn RUNTIME_OUTPUT_DIRECTORY bin)
    )");
    folder.write("my checkout/main.c", R"(
      #include <unistd.h>
      int main(int count, char** words) { return execvp(words[1], words + 1) + count; }
    )");
    folder.output_of(R"(cp -r "$CAIRN_SOURCE"/{scripts,CMakePresets.json} 'my checkout')");
    folder.write("my checkout/scripts/packages/run.txt", "# A comment.\n\nbash\n");
  }

  // Runs scripts/run with a package missing. Stand-ins take the place of the system's tools.
  Outcome run_as(const std::string& user_id, const std::string& sudo) const {
    folder.write("my checkout/scripts/packages/run.txt", "bash\ncairn-absent\n");
    folder.write("tools/id", "#!/bin/sh\necho " + user_id);
    folder.write("tools/sudo", "#!/bin/sh\n" + sudo);
    folder.write("tools/apt-get", "#!/bin/sh\ncat; echo chatter; echo \"apt-get $*\" >&2");
    return folder.run("chmod +x tools/*; PATH=$PWD/tools:$PATH my*/scripts/run cat", "input");
  }

  Workspace folder;
};

TEST_F(Scripts, RunKeepsTheCallersFolderStreamsArgumentsAndStatus) {
  const std::string command = "my*/scripts/run sh -c 'pwd; cat; echo \"$0\"; exit 7' 'a  b'";
  for (const char* chatter : {"cairn: building\n", ""}) {
    const Outcome outcome = folder.run(command, "input\n");
    EXPECT_EQ(outcome.out, folder.path() + "\ninput\na  b\n");
    EXPECT_EQ(outcome.err, chatter);
    EXPECT_EQ(outcome.status, 7);
  }
}

TEST_F(Scripts, RunsAtTheSameTimeBuildOnce) {
  const Outcome outcome = folder.run("for _ in 1 2 3; do my*/scripts/run echo ran & done; wait");
  EXPECT_EQ(outcome.out, "ran\nran\nran\n");
  EXPECT_EQ(outcome.err, "cairn: building\n");
}

TEST_F(Scripts, ACopiedCheckoutBuildsItsOwnSourceAndNeverRunsAStaleCommand) {
  folder.output_of("my*/scripts/run true; cp -a my* copy; echo '#error broken' >>copy/main.c");
  const Outcome outcome = folder.run("copy/scripts/run echo ran");
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("#error broken"));
  EXPECT_EQ(outcome.status, 1);
}

TEST_F(Scripts, InstallsOnlyWhatIsMissingAsRootOrBySudo) {
  for (const Outcome& outcome :
       {run_as("0", "exit 1"), run_as("1000", "[ $1 = -n ] || exec \"$@\"")}) {
    EXPECT_THAT(outcome.err, HasSubstr("cairn: installing cairn-absent\n"));
    EXPECT_THAT(outcome.err, HasSubstr("install --no-install-recommends cairn-absent\n"));
    EXPECT_EQ(outcome.out, "input");
  }
}

TEST_F(Scripts, WithoutTheRightToInstallItPrintsTheLine) {
  const Outcome outcome = run_as("1000", "exit 1");
  EXPECT_THAT(outcome.err,
              HasSubstr("sudo apt-get install --no-install-recommends cairn-absent\n"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("building")));
  EXPECT_EQ(outcome.status, 1);
}

TEST(Floors, AFolderIncludesOnlyFromItselfAndBelow) {
  const Workspace folder;
  const auto allowed = [&](const std::string& file, const std::string& header) {
    folder.write(file, "#include " + header + "\n");
    return folder.run("awk -f \"$CAIRN_SOURCE/scripts/lib/floors.awk\" " + file).status == 0;
  };
  EXPECT_TRUE(allowed("src/dwarf/a.cpp", "\"dwarf/a.hpp\""));
  EXPECT_TRUE(allowed("src/dwarf/a.cpp", "\"base/a.hpp\""));
  EXPECT_TRUE(allowed("src/base/a.cpp", "<sys/mman.h>"));
  EXPECT_TRUE(allowed("src/base/a.cpp", "<cairn/frame.hpp>"));
  EXPECT_FALSE(allowed("src/base/a.cpp", "\"object/a.hpp\""));
  EXPECT_FALSE(allowed("src/unwind/a.cpp", "<symbols/a.hpp>"));
  EXPECT_FALSE(allowed("src/base/a.cpp", "\"../cli/a.hpp\""));
  EXPECT_FALSE(allowed("include/cairn/a.hpp", "\"base/a.hpp\""));
  EXPECT_FALSE(allowed("src/unlisted/a.cpp", "<vector>"));
}

}  // namespace
}  // namespace cairn::testing
