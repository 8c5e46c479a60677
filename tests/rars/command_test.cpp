// `cairn rars`, the environment calls and the sandbox. The expected text is what RARS 1.6 prints.
#include <gmock/gmock.h>

#include <algorithm>

#include "support/workspace.hpp"

namespace cairn::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

std::string call(int number) { return "li a7, " + std::to_string(number) + "|ecall|"; }

// Prints the result of opening `path`.
std::string open(const std::string& path, int flags) {
  return ".data|name: .string \"" + path + "\"|.text|la a0, name|li a1, " + std::to_string(flags) +
         '|' + call(1024) + call(1);
}

class Rars : public ::testing::Test {
 protected:
  // A bar in `source` is a new line.
  void write(const std::string& name, std::string source) const {
    std::ranges::replace(source, '|', '\n');
    workspace.write(name, source);
  }

  Outcome run(const std::string& source, const std::string& words = "",
              const std::string& input = "") const {
    write("p.s", source);
    return workspace.run("cairn rars nc me p.s " + words, input);
  }

  Workspace workspace;
};

TEST_F(Rars, EndsWithItsMessagesCountsAndStatuses) {
  const Outcome exit = run("li a0, 259|" + call(93), "ic a0");
  EXPECT_EQ(exit.status, 3);
  EXPECT_EQ(exit.err, "\nProgram terminated by calling exit\n\n2\na0\t0x00000103\n");
  EXPECT_EQ(run("nop", "ic").err, "\nProgram terminated by dropping off the bottom.\n\n1\n");

  const Outcome limit = run("x: j x", "se9 50");
  EXPECT_EQ(limit.status, 0);
  EXPECT_EQ(limit.err, "\nProgram terminated when maximum step limit 50 reached.\n");

  const Outcome fault = run("nop|lh a0, 1(gp)", "se9 ucause");
  EXPECT_EQ(fault.status, 9);
  EXPECT_THAT(fault.err, HasSubstr("/p.s line 2: Runtime exception at 0x00400004: Load address not "
                                   "aligned on halfword boundary 0x10008001\n\n"
                                   "Simulation terminated due to errors.\nucause\t0x00000004\n"));
  EXPECT_THAT(run("main: ret").err, StartsWith("Error in : Instruction load access error\n"));

  EXPECT_EQ(run("nonsense").status, 0);
  EXPECT_EQ(run("li a0, 1+2", "ae7").status, 7);
  EXPECT_EQ(run("nop", "np ae7").status, 7);
  EXPECT_EQ(run(".zero 4", "we ae7").status, 7);
  EXPECT_EQ(run("nop", "missing.s").err, "Invalid Command Argument: missing.s\n");
}

TEST_F(Rars, AnswersToItsNameAndLosesNoMessage) {
  write("my program.ASM", "\xef\xbb\xbfli a0, 7\r|" + call(1));
  EXPECT_EQ(
      workspace.output_of("ln -s \"$(command -v cairn)\" rars && ./rars 'my program.ASM' NC ic"),
      "7\nProgram terminated by dropping off the bottom.\n\n3\n");
}

TEST_F(Rars, StartsAtTheTextUnlessToldOfAGlobalMain) {
  EXPECT_THAT(run("f: nop|.globl main|main: nop", "ic").err, HasSubstr("\n2\n"));
  EXPECT_THAT(run("f: nop|.globl main|main: nop", "ic sm").err, HasSubstr("\n1\n"));
  EXPECT_THAT(run("f: nop|main: nop", "ic sm").err, HasSubstr("\n2\n"));
  write("other.asm", ".globl g|x:|g: li a0, 5|" + call(93));
  EXPECT_EQ(run("x: j g", "p").status, 5);
}

TEST_F(Rars, PrintsAndDumpsRegistersAndMemory) {
  const std::string source =
      ".data|.word 1, -1, 0x0a41, 4, 5|.text|li a0, -5|fcvt.s.w f1, a0|csrwi fcsr, 100";
  EXPECT_THAT(
      run(source, "0x10010000-0x10010010 x10").err,
      HasSubstr(
          "x10\t0xfffffffb\nMem[0x10010000]\t0x00000001\t0xffffffff\t0x00000a41\t0x00000004\t\nMem["
          "0x10010010]\t0x00000005\t\n"));
  EXPECT_THAT(run(source, "b dec a0 f1 fcsr 0-0").err,
              HasSubstr("bottom.\n-5.0\nfcsr\t100\nInvalid address: 0\t\n"));
  EXPECT_THAT(run(source, "ascii b 0x10010008-0x10010008").err, HasSubstr(" \\0 \\0 \\n  A\t\n"));
  EXPECT_THAT(run("nop", "a0 sp pa ab c").err, HasSubstr("a0\t0x00000002\nsp\t0x7fffeff0\n"));
  EXPECT_THAT(run("ebreak|nop", "ic").err, StartsWith("\n1\n\nProgram terminated"));

  const Outcome dumped =
      run(source, "a dump .text HexText text dump .data HEX data dump .text Binary p.s");
  EXPECT_EQ(workspace.read("text"), "ffb00513\nd00570d3\n00325073\n");
  EXPECT_THAT(workspace.read("data"), StartsWith(":0400000000000001FB\n:04000400FFFFFFFFFC\n"));
  EXPECT_EQ(lines_of(workspace.read("data")).size(), 1025U);
  EXPECT_THAT(dumped.err, StartsWith("Error while attempting to save dump"));
  EXPECT_THAT(workspace.read("p.s"), StartsWith(".data"));
}

TEST_F(Rars, ReadsALineForEachCall) {
  const std::string string = "mv a0, gp|li a1, 5|" + call(8) + call(4);
  const Outcome outcome = run(call(5) + call(1) + call(6) + call(2) + call(7) + call(3) + call(2) +
                                  call(12) + call(11) + string + string + string + call(5),
                              "se9", " +12 \r\n1e2f\n-Infinity\néx\nabcdefg\nb");
  EXPECT_EQ(outcome.out, "12100.0-InfinityNaNéabcdb\n\n");
  EXPECT_EQ(outcome.status, 9);
  EXPECT_THAT(outcome.err, HasSubstr("invalid integer input (syscall 5)"));
}

TEST_F(Rars, DrawsJavasRandomNumbersAndGrowsTheHeap) {
  const std::string seed = "li a0, 0|li a1, 42|" + call(40);
  EXPECT_EQ(run(seed + call(41) + call(1) + "li a0, 0|li a1, 100|" + call(42) + call(1) + seed +
                call(43) + call(2) + call(44) + call(3))
                .out,
            "-1170105035"
            "63"
            "0.7275637"
            "0.05466526274716077");
  EXPECT_EQ(run("li a0, 5|" + call(9) + "li a0, 0|" + call(9) + call(34)).out, "0x10040008");
  EXPECT_THAT(run("li a0, 0x3c0000|" + call(9)).err, HasSubstr("exceeds available heap storage"));
}

TEST_F(Rars, DialogsUseTheTerminal) {
  const std::string ask = "la a0, q|" + call(51) + "la a0, q|" + call(56);
  EXPECT_EQ(run(".data|q: .string \"n?\"|.text|" + ask + ask + ask + ask, "", "4\nx\n\n").out,
            "n? n?0\nn? n?-1\nn? n?-3\nn? n?-2\n");
}

TEST_F(Rars, WritesSeeksAndReadsFiles) {
  EXPECT_EQ(run(open("notes", 1) + "la a1, name|li a2, 5|" + call(64) + "li a0, 3|" + call(57) +
                "la a0, name|li a1, 0|" + call(1024) + "li a1, -3|li a2, 2|" + call(62) +
                "li a0, 3|mv a1, gp|li a2, 99|" + call(63) + call(1) + "mv a0, gp|" + call(4))
                .out,
            "33tes");
  EXPECT_EQ(workspace.read("notes"), "notes");
}

TEST_F(Rars, WhatWasPrintedSurvivesATimeout) {
  write("p.s", "li t0, 300|li a0, 1|x: " + call(1) + "addi t0, t0, -1|bnez t0, x|" +
                   open("ready", 1) + "y: j y");
  const Outcome outcome = workspace.run(
      "cairn rars nc p.s & until [ -e ready ]; do sleep 0.01; done; kill $!; wait $!");
  EXPECT_EQ(outcome.status, 143);
  EXPECT_THAT(outcome.out, StartsWith(std::string(300, '1')));
}

class Sandbox : public Rars {
 protected:
  Sandbox() {
    workspace.output_of(
        "mkdir work work2 own && echo hidden > work2/answers && echo nop > work2/shared.inc && cd "
        "work && "
        "ln -s ../work2/answers link.s && ln -s ../work2/new dangling && ln -s ../work2 folder && "
        "ln -s loop loop");
  }

  Outcome run_inside(const std::string& source, const std::string& before = "",
                     const std::string& words = "") const {
    write("own/p.s", source);
    return workspace.run("cd work && " + before + " cairn rars nc me ae7 ../own/p.s " + words);
  }
};

TEST_F(Sandbox, FileCallsReachOnlyTheTwoFolders) {
  EXPECT_EQ(run_inside(open("fresh", 1)).out, "3");
  EXPECT_EQ(run_inside(open("../own/p.s", 0)).out, "3");
  for (const std::string& path :
       {workspace.path("work2/answers"), std::string("../work2/answers"), std::string("link.s"),
        std::string("dangling"), std::string("folder/new"), std::string("folder/../new"),
        std::string("loop")}) {
    const Outcome outcome = run_inside(open(path, 1));
    EXPECT_EQ(outcome.out, "-1") << path;
    EXPECT_THAT(outcome.err, HasSubstr("refused")) << path;
  }
  EXPECT_EQ(workspace.output_of("ls work2; cat work2/answers"), "answers\nshared.inc\nhidden\n");
  EXPECT_EQ(run_inside(open("link.s", 0), "", "--allow-dir ../work2").out, "3");
  EXPECT_EQ(run_inside(open("link.s", 0), "CAIRN_ALLOW_DIR=../own:../work2").out, "3");
}

TEST_F(Sandbox, IncludeReadsOnlySourcesFromElsewhere) {
  EXPECT_EQ(run_inside(".include \"../work2/shared.inc\"").status, 0);
  for (const std::string name : {"../work2/answers", "../work/link.s"}) {
    const Outcome outcome = run_inside(".include \"" + name + '"');
    EXPECT_EQ(outcome.status, 7);
    EXPECT_THAT(outcome.err, HasSubstr("refused to include"));
    EXPECT_THAT(outcome.err, Not(HasSubstr("hidden")));
  }
  EXPECT_THAT(run_inside(".include \"p.s\"").err, HasSubstr("includes itself"));
  EXPECT_THAT(run_inside(".include \"pipe.s\"", "mkfifo ../own/pipe.s &&").err,
              HasSubstr("not a regular file"));
}

TEST_F(Rars, DisasmListsAssemblyAndExecutables) {
  write("p.s",
        ".data|text: .string \"hi\\n\"|.text|main: la a0, text|call f|f: addi sp, sp, -4|addi sp, "
        "sp, 4|ret");
  const std::string whole = workspace.output_of("cairn disasm p.s");
  EXPECT_THAT(whole, HasSubstr("; text \"hi\\n\""));
  EXPECT_THAT(
      whole, ::testing::ContainsRegex("f:\n.*p.s:6 .*\n *0x400010  addi sp, sp, -4 *; .*prologue"));
  EXPECT_THAT(workspace.output_of("cairn disasm p.s p.s:5 --json"),
              HasSubstr(R"("ranges":[{"start":"0x400008","end":"0x400010"}])"));
  EXPECT_THAT(workspace.run("cairn disasm p.s mian").err, HasSubstr("did you mean\n  main"));

  workspace.write(
      "a.c", "int twice(int n) {\n  return n * 2;\n}\nint _start(void) { return twice(4); }\n");
  const std::string listing = workspace.output_of(
      "clang --target=riscv32 -march=rv32imac -mno-relax -g -nostdlib -fuse-ld=lld a.c -o a && "
      "cairn disasm a a.c:2");
  EXPECT_THAT(listing, HasSubstr("return n * 2;"));
  EXPECT_THAT(listing, HasSubstr("slli a0, a0, 1"));
}

}  // namespace
}  // namespace cairn::testing
