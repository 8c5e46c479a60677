// The files that a program can reach. It runs in work/, lies in own/, and must not reach other/.
#include <gmock/gmock.h>

#include "support/workspace.hpp"

namespace cairn::testing {
namespace {

using ::testing::HasSubstr;

// Each opens its argument to append, and exits with the descriptor, or 255 for -1.
constexpr std::string_view assembly = "lw a0, (a1)\nli a1, 9\nli a7, 1024\necall\nli a7, 93\necall";
constexpr std::string_view c_source = R"(#include <fcntl.h>
int main(int count, char** words) { return open(words[1], O_WRONLY | O_CREAT | O_APPEND, 0666); })";

class Sandbox : public ::testing::Test {
 protected:
  Sandbox() {
    workspace.write("other/data", "kept");
    workspace.write("own/p.s", assembly);
    workspace.output_of(
        "mkdir work work2; ln -s ../other work/folder; ln -s ../other/data work/file\n"
        "ln -s ../other/new work/dangling; ln -s ../own/new work/inward; ln -s loop work/loop");
  }

  void compile(std::string_view source) const {
    workspace.output_of("riscv64-linux-gnu-gcc -static -w -x c - -o own/p", source);
  }

  Outcome run(const std::string& words) const { return workspace.run("cd work; " + words); }

  Workspace workspace;
};

TEST_F(Sandbox, OpensOnlyWhatIsWithinReach) {
  compile(c_source);
  for (const std::string program : {"../own/p.s", "../own/p"}) {
    const std::string open = "cairn riscv " + program + " -- ";
    for (const char* path : {"new", "../own/new", "inward", "$PWD/new", "folder/../work/new"}) {
      EXPECT_EQ(run(open + path).status, 3) << program << ' ' << path;
    }
    for (const char* path : {"../other/data", "$PWD/../other/new", "../work2/new", "folder/data",
                             "file", "dangling", "folder/../new", "loop"}) {
      const Outcome outcome = run(open + path);
      EXPECT_EQ(outcome.status, 255) << program << ' ' << path;
      EXPECT_THAT(outcome.err, HasSubstr("refused the program access"));
    }
    EXPECT_EQ(run(open + "missing/../../other/new").status, 255);
    EXPECT_EQ(run("cairn riscv --allow-dir ../other " + program + " -- file").status, 3);
    EXPECT_EQ(run("CAIRN_ALLOW_DIR=../work2:../other " + open + "file").status, 3);
  }
  EXPECT_EQ(workspace.output_of("ls other work2"), "other:\ndata\n\nwork2:\n");
}

TEST_F(Sandbox, HoldsForEveryCallThatTakesAPath) {
  compile(R"(#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
int main() {
  struct stat status;
  close(creat("mine", 0666));
  const int results[] = {
      remove("folder/data"), rename("folder/data", "taken"), rename("mine", "../other/data"),
      mkdir("../other/new", 0777), stat("file", &status), access("file", R_OK),
      openat(open(".", O_RDONLY), "../other/data", O_RDONLY), symlink("..", "up"), chdir(".."),
      rename("mine", "moved"), unlink("file")};
  for (int index = 0; index < 11; ++index) printf("%d ", results[index]);
})");
  EXPECT_EQ(run("cairn riscv ../own/p").out, "-1 -1 -1 -1 -1 -1 -1 -1 -1 0 0 ");
  EXPECT_EQ(workspace.output_of("ls other; cat other/data"), "data\nkept");
}

TEST_F(Sandbox, IncludesOnlyAssemblyFromOutside) {
  workspace.write("other/library.inc", "li a0, 6");
  workspace.write("own/p.s", ".include \"../other/library.inc\"\nli a7, 93\necall");
  EXPECT_EQ(run("cairn riscv ../own/p.s").status, 6);

  workspace.output_of("ln -s ../other/data own/data.s");
  for (const std::string name : {"../other/data", "data.s"}) {
    workspace.write("own/p.s", ".include \"" + name + '"');
    const Outcome outcome = run("cairn riscv ../own/p.s");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, ::testing::Not(HasSubstr("kept")));
  }
}

}  // namespace
}  // namespace cairn::testing
