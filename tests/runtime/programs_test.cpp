// Builds the programs in programs/ against the library, in many ways, and checks their stacks.
#include <sstream>

#include "runtime/harness.hpp"

namespace cairn::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string frame_in(const Workspace& workspace, const std::string& function,
                     const std::string& file, const std::string& marker) {
  const unsigned line = line_with(workspace.read(file), marker);
  return function + " " + file + ":" + std::to_string(line) + " program";
}

auto is_nested_stack(const Workspace& workspace) {
  return ElementsAre(frame_in(workspace, "inner", "nested.c", "in inner"),
                     frame_in(workspace, "outer", "nested.c", "in outer"),
                     frame_in(workspace, "main", "nested.c", "in main"));
}

using AwkwardFrames = Built;
INSTANTIATE_TEST_SUITE_P(, AwkwardFrames,
                         ::testing::Values("gcc -O2", "gcc -O0 -no-pie", "clang -O2",
                                           "gcc -O2 -static"));

TEST_P(AwkwardFrames, AreThoseOfTheCLibrarysBacktrace) {
  build(std::string(GetParam()) + " shapes.c");
  EXPECT_GT(std::stoi(run().at(0)), 3000);
}

TEST_F(Programs, AwkwardFramesAreRightInALibraryLoadedLater) {
  build("gcc -O2 -shared -fPIC shapes.c");
  workspace.write("loader.c", R"(
    #include <dlfcn.h>
    int main(void) { return ((int (*)(void))dlsym(dlopen("./program", RTLD_NOW), "main"))(); })");
  EXPECT_GT(std::stoi(workspace.output_of("gcc loader.c -o loader && $RUN ./loader")), 3000);
}

using EveryBuild = Built;
INSTANTIATE_TEST_SUITE_P(
    , EveryBuild,
    ::testing::Values("gcc -O2", "gcc -O2 -no-pie", "gcc -O2 -static", "gcc -O2 -static-pie",
                      "clang -O2 -fuse-ld=lld", "gcc -O2 -Wl,--no-eh-frame-hdr,--build-id=none",
                      "gcc -O2 -Wl,-z,max-page-size=0x200000",    // Gaps between the segments.
                      "gcc -O2 -fno-asynchronous-unwind-tables",  // Only .debug_frame.
                      "clang -O2 -fno-asynchronous-unwind-tables -gdwarf64"));

TEST_P(EveryBuild, GivesTheSameStack) {
  build(std::string(GetParam()) + " nested.c show.o");
  EXPECT_THAT(run(), is_nested_stack(workspace));
}

TEST_F(Programs, FramePointersServeWhereThereAreNoRules) {
  workspace.output_of(
      "gcc -c -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-omit-frame-pointer "
      "nested.c");
  build("gcc nested.o show.o");
  EXPECT_THAT(run(), ElementsAre(StartsWith("outer "), StartsWith("main ")));
}

TEST_F(Programs, WithNeitherRulesNorFramePointersTheStackEndsAndSaysSo) {
  workspace.output_of("gcc -c -O2 -fno-asynchronous-unwind-tables nested.c");
  build("gcc nested.o show.o");
  EXPECT_THAT(run(), ElementsAre(StartsWith("outer "), HasSubstr("no unwind information")));
}

TEST_F(Programs, ATraceResolvesWhileMallocAborts) {
  build("gcc -O2 nested.c no_malloc.c show.o");
  EXPECT_THAT(run(), is_nested_stack(workspace));
}

TEST_F(Programs, AProgramMayBeStartedByAnyNameOrDeleted) {
  build("gcc -O2 nested.c show.o");
  for (const char* command : {"PATH=$PWD:$PATH; cd /; program",
                              "/lib64/ld-linux-x86-64.so.2 ./program", "./program program"}) {
    EXPECT_THAT(lines_of(workspace.output_of(command)), is_nested_stack(workspace)) << command;
  }
}

TEST_F(Programs, ANoreturnCallBelongsToItsOwnFunction) {
  build("gcc -O2 -fno-align-functions faults.c show.o");
  EXPECT_THAT(run("noreturn"),
              ElementsAre(StartsWith("give_up "),
                          frame_in(workspace, "ends_in_a_call", "faults.c", "the last call"),
                          StartsWith("main ")));
}

TEST_F(Programs, ACallThroughABadPointerKeepsItsCallers) {
  build("gcc -O2 faults.c show.o");
  const auto trampoline = AnyOf(EndsWith(" libc.so.6"), EndsWith(" [vdso]"), StartsWith("0x"));
  const auto stack_with = [&](const auto& bad_frame) {
    return ElementsAre(StartsWith("on_fault "), trampoline, bad_frame,
                       frame_in(workspace, "call_bad", "faults.c", "the bad call"),
                       StartsWith("main "));
  };
  EXPECT_THAT(run("call 0"), stack_with("0"));
  EXPECT_THAT(run("call 123456789a"), stack_with("0x123456789a"));
  EXPECT_THAT(run("call guard"), stack_with(StartsWith("0x")));
  EXPECT_THAT(run("call data"), stack_with(EndsWith(" program")));
}

TEST_F(Programs, AnOverwrittenReturnAddressEndsTheStackWithAReason) {
  build("gcc -O2 faults.c show.o");
  for (const std::string value : {"0", "4141414141414141", "ffffffffffffffff", "guard", "data"}) {
    EXPECT_THAT(run("return-address " + value),
                ElementsAre(StartsWith("overwrite "), HasSubstr("does not point into code")))
        << value;
  }
}

TEST_F(Programs, AnOverwrittenFramePointerEndsTheStackWithAReason) {
  build("gcc -O2 faults.c show.o");
  const auto ends = [](const char* reason) {
    return ElementsAre(StartsWith("overwrite "), StartsWith("needs_its_frame_pointer "),
                       HasSubstr(reason));
  };
  for (const std::string value : {"0", "4141414141414141", "fffffffffffffff8", "guard"}) {
    EXPECT_THAT(run("frame-pointer " + value), ends("cannot be read")) << value;
  }
  EXPECT_THAT(run("frame-pointer below"), ends("would not be above"));
  EXPECT_THAT(run("frame-pointer data"), ends("does not point into code"));
  EXPECT_THAT(run("fiber"), ends("cannot be read"));
}

TEST_F(Programs, AnOldTraceNamesTheLibraryThatWasUnloaded) {
  build("mkdir elsewhere; gcc -O2 plugins.c show.o");
  for (const char* flags : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    build_plugin("a", 200, flags);
    build_plugin("b", 600, flags);
    EXPECT_THAT(run(), ElementsAre("in_a plugin.c:4 a.so", "enter plugin.c:9 a.so",
                                   StartsWith("main "), "in_b plugin.c:4 b.so",
                                   "enter plugin.c:9 b.so", StartsWith("main "), "same address"))
        << flags;
  }
}

TEST_F(Programs, ALibraryWhoseFileWasReplacedGetsNoNamesFromTheNewOne) {
  workspace.write("replace.c", R"(
    #include <dlfcn.h>
    #include <stdio.h>
    void show(void);
    int main(void) {
      void (*enter)(void (*)(void)) = dlsym(dlopen("./a.so", RTLD_NOW), "enter");
      rename("b.so", "a.so");
      enter(show);
    })");
  build("gcc replace.c show.o");
  build_plugin("a", 200);
  build_plugin("b", 600);
  EXPECT_THAT(run(), ElementsAre(" :0 a.so", " :0 a.so", StartsWith("main ")));
}

// lld writes no rules for its PLT.
using EveryInstruction = Built;
INSTANTIATE_TEST_SUITE_P(, EveryInstruction, ::testing::Values("g++", "g++ -fuse-ld=lld"));

TEST_P(EveryInstruction, MayBeInterruptedByACapture) {
  build(std::string(GetParam()) + " -std=c++17 -O1 -Wl,-z,lazy stepping.cpp");
  build_plugin("plugin", 200);
  const std::vector<std::string> lines = run();
  EXPECT_EQ(lines.size(), 6);
  for (const std::string& line : lines) {
    std::string work;
    int instructions = 0;
    int right = 0;
    int wrong = 0;
    std::istringstream(line) >> work >> instructions >> right >> wrong;
    // GCC's start-up code in a library has no rules, and its unwinder overwrites its own frame.
    const int excused = work == "dlopen" || work == "throw" ? 100 : 0;
    EXPECT_GT(instructions, 10) << line;
    EXPECT_GE(right, instructions - excused) << line;
    EXPECT_EQ(wrong, 0) << line;
  }
}

}  // namespace
}  // namespace cairn::testing
