// Programs outside the checkout find the library by each route, and print a right trace.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/workspace.hpp"

namespace cairn::testing {
namespace {

using ::testing::ContainsRegex;

class Consumer : public ::testing::Test {
 protected:
  Consumer() {
    folder.write("main.cpp", R"(#include <cairn/cairn.hpp>
      #include <iostream>
      void report() { std::cout << cairn::Trace::current(); }
      int main() { report(); })");
    folder.write("main.c", R"(#include <cairn/cairn.h>
      int main(void) {
        void* addresses[2];
        return cairn_backtrace(addresses, 2) != 2 || addresses[1] != __builtin_return_address(0);
      })");
  }

  // The tree is moved, as nothing in it may remember where it was installed.
  void install() const {
    folder.output_of(R"(cmake --install "$CAIRN_BUILD" --prefix "$PWD/first" && mv first prefix)");
  }

  void build_with_cmake(const std::string& language, const std::string& finding,
                        const std::string& source, const std::string& options) const {
    folder.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.22)\nproject(consumer " +
                                       language + ")\n" + finding + "\nadd_executable(program " +
                                       source +
                                       ")\ntarget_link_libraries(program PRIVATE cairn::cairn)\n" +
                                       "target_compile_options(program PRIVATE -g)\n");
    folder.output_of("cmake -G Ninja -B build " + options +
                     "\nCCACHE_BASEDIR=$PWD cmake --build build >&2");
  }

  void expect_right_trace(const std::string& command) const {
    EXPECT_THAT(folder.output_of(command), ContainsRegex("report.*main.cpp:3.*main.*main.cpp:4"));
  }

  Workspace folder;
};

TEST_F(Consumer, FindsTheCMakePackageFromCppAndFromC) {
  install();
  const std::string finding = "find_package(cairn 0.1 REQUIRED)";
  build_with_cmake("C", finding, "main.c", "-DCMAKE_PREFIX_PATH=$PWD/prefix");
  EXPECT_EQ(folder.run("build/program").status, 0);
  build_with_cmake("CXX", finding, "main.cpp", "");
  expect_right_trace("build/program");
}

TEST_F(Consumer, FindsItByPkgConfigEvenForASharedLibrary) {
  install();
  folder.output_of(R"(
    export PKG_CONFIG_PATH=$(dirname $(find "$PWD/prefix" -name cairn.pc))
    flags="$(pkg-config --cflags --libs cairn) -Wl,-rpath,$PKG_CONFIG_PATH/.."
    c++ -std=c++17 -g main.cpp $flags -o cpp
    cc -std=c99 main.c $flags -o c
    cc -shared -fPIC main.c $flags -Wl,--no-undefined -o libplugin.so)");
  expect_right_trace("./cpp");
  EXPECT_EQ(folder.run("./c").status, 0);
}

TEST_F(Consumer, TheInstalledCommandRuns) {
  install();
  EXPECT_THAT(folder.output_of("cc -g -shared -fPIC -Iprefix/include main.c -o library\n"
                               "prefix/bin/cairn symbolize -f -e library "
                               "$(nm library | awk '$3 == \"main\" { print $1 }')"),
              ContainsRegex("main\n.*main.c:2"));
}

// With CMake's searches confined to an empty folder, there is only the compiler to build with.
TEST_F(Consumer, EmbedsItSharedWithClangAndNoOtherPackage) {
  folder.output_of(
      R"(mkdir cairn; cp -rp "$CAIRN_SOURCE"/{CMakeLists.txt,cmake,include,src} cairn)");
  build_with_cmake("CXX", "add_subdirectory(cairn)", "main.cpp",
                   "-DCMAKE_CXX_COMPILER=clang++ -DBUILD_SHARED_LIBS=ON "
                   "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache "
                   "-DCMAKE_FIND_ROOT_PATH=$PWD/empty "
                   "$(echo -DCMAKE_FIND_ROOT_PATH_MODE_{PACKAGE,LIBRARY,INCLUDE}=ONLY)");
  expect_right_trace("build/program");
  EXPECT_THAT(folder.output_of("ldd build/program"), ContainsRegex("libcairn.so.0.1"));
}

}  // namespace
}  // namespace cairn::testing
