// Programs outside the checkout find the library by each route, and print a right trace.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/workspace.hpp"

namespace cairn::testing {
namespace {

using ::testing::ContainsRegex;

class Consumer : public ::testing::Test {
 protected:
  Consumer() { folder.output_of(R"(cp "$CAIRN_SOURCE"/tests/project/consumer/* .)"); }

  // The tree is moved, as nothing in it may remember where it was installed.
  void install() const {
    folder.output_of(R"(cmake --install "$CAIRN_BUILD" --prefix "$PWD/first" && mv first prefix)");
  }

  Outcome build_with_cmake(const std::string& options) const {
    return folder.run("set -e; cmake -G Ninja -B build -DCMAKE_CXX_COMPILER_LAUNCHER=ccache " +
                      options + "\nCCACHE_BASEDIR=$PWD cmake --build build >&2; ./check.sh build");
  }

  Workspace folder;
};

TEST_F(Consumer, FindsTheCMakePackage) {
  install();
  const Outcome outcome = build_with_cmake("-DCMAKE_PREFIX_PATH=$PWD/prefix");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(Consumer, FindsItByPkgConfig) {
  install();
  const Outcome outcome = folder.run("./pkg-config.sh prefix build && ./check.sh build");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

// Runs the guide's `sh` blocks, and looks for its `text` blocks in what they print.
TEST_F(Consumer, FollowsTheGuideToCrashReports) {
  install();
  const Outcome outcome = folder.run(R"(
    guide=$CAIRN_SOURCE/docs/guides/crash-reports.md
    blocks() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/\`/!p}" "$guide"; }
    mv prefix .local; cp "$CAIRN_SOURCE"/examples/crash-reports/* .; ulimit -c 0
    ! blocks cmake | grep -vxFf CMakeLists.txt >&2 || exit 1
    HOME=$PWD bash <(blocks sh) 2>&1 | tee said
    blocks text | sed -E 's/[][]/./g; s/…|[0-9a-f]{4,}|line 7/.*/g' | while read -r pattern; do
      grep -qx "$pattern" said || { echo "missing: $pattern" >&2; exit 1; }
    done)");
  EXPECT_EQ(outcome.status, 0) << outcome.err << outcome.out;
  EXPECT_THAT(outcome.out, ContainsRegex("\nTrace [^\n]*\n#0 [^\n]*Account::deposit"));
}

TEST_F(Consumer, ThatOnlyCapturesLinksNoHook) {
  install();
  folder.write("plain.cpp", R"(#include <cairn/cairn.hpp>
    #include <pthread.h>
    int main(int count, char**) {
    #ifdef BUSY
      if (count > 1) throw pthread_create(new pthread_t, 0, [](void* it) { return it; }, 0);
    #endif
      cairn::Trace::current().print();
    })");
  const auto hooks_in = [this](const std::string& flags, const std::string& package) {
    return folder.output_of(
        "export PKG_CONFIG_PATH=$(dirname $(find prefix -name cairn.pc))\nc++ plain.cpp " + flags +
        " $(pkg-config --cflags --libs " + package + ")\nnm --defined-only a.out | " +
        "awk '/cxa_throw|pthread_create/ { printf \"hook \" } /note_exc|signal_stack/ { print }'");
  };
  EXPECT_EQ(hooks_in("-shared -fPIC", "cairn"), "");
  EXPECT_EQ(hooks_in("-DBUSY", "cairn-core"), "");
  EXPECT_EQ(hooks_in("-DBUSY", "cairn"), "hook hook ");  // They only pass the calls on.
}

TEST_F(Consumer, TheInstalledCommandRuns) {
  install();
  EXPECT_THAT(folder.output_of("cc -g -shared -fPIC -Iprefix/include main.c -o library\n"
                               "prefix/bin/cairn symbolize -f -e library "
                               "$(nm library | awk '$3 == \"main\" { print $1 }')"),
              ContainsRegex("main\n.*main.c:4"));
}

// With CMake's searches confined to an empty folder, there is only the compiler to build with.
// This compiles the library again, so bench/consumers.py has the other ways to embed it.
TEST_F(Consumer, EmbedsItSharedWithClangAndNoOtherPackage) {
  folder.output_of(
      R"(mkdir cairn; cp -rp "$CAIRN_SOURCE"/{CMakeLists.txt,cmake,include,src} cairn)");
  const Outcome outcome = build_with_cmake(
      "-DROUTE=add_subdirectory -DCAIRN=$PWD/cairn -DCMAKE_CXX_COMPILER=clang++ "
      "-DBUILD_SHARED_LIBS=ON -DCMAKE_FIND_ROOT_PATH=$PWD/empty "
      "$(echo -DCMAKE_FIND_ROOT_PATH_MODE_{PACKAGE,LIBRARY,INCLUDE}=ONLY)");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(folder.output_of("ldd build/in_cpp"), ContainsRegex("libcairn.so.0.1"));
}

}  // namespace
}  // namespace cairn::testing
