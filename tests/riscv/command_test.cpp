// `cairn riscv` as a student or a grader meets it: starts, endings, messages and the report.
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "support/workspace.hpp"

namespace cairn::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr std::string_view breaks_s0 = R"(main:
    li s0, 7
    jal sum
    li s0, 7
    jal sum
    li a0, 5
    li a7, 93
    ecall
sum:
    li s0, 15
    ret
)";

class Riscv : public ::testing::Test {
 protected:
  Outcome run(std::string_view source, const std::string& options = "") const {
    workspace.write("p.s", source);
    return workspace.run("cairn riscv --report report.json " + options + " p.s");
  }

  Outcome run_compiled(std::string_view source, const std::string& flags) const {
    workspace.write("p.c", source);
    workspace.output_of("riscv64-linux-gnu-gcc -w p.c -o built " + flags);
    return workspace.run("cairn riscv --report report.json built -- one two", "typed\n");
  }

  nlohmann::json report() const { return nlohmann::json::parse(workspace.read("report.json")); }

  Workspace workspace;
};

TEST_F(Riscv, StartsAtMainBelowAFunction) {
  const Outcome outcome =
      workspace.run(R"(cairn riscv --strict --registers "$CAIRN_SOURCE/examples/add_one.s")");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, HasSubstr("\na0   = 4 (0x00000004)\n"));
}

TEST_F(Riscv, StartsAtTheFirstInstructionOtherwise) {
  EXPECT_EQ(run("li a0, 3\nmain: addi a0, a0, 1\nli a7, 93\necall").status, 4);
}

TEST_F(Riscv, EndsNormallyOffTheEndOrOutOfMain) {
  for (const char* source : {"li a0, 3", "main: li a0, 3\nret", ""}) {
    const Outcome outcome = run(source, "--strict");
    EXPECT_EQ(outcome.status, 0) << source;
    EXPECT_EQ(outcome.err, "");
  }
  EXPECT_EQ(run("main: li a0, 3\nret", "--dialect gnu").status, 3);
}

TEST_F(Riscv, PrintsRegistersOnALineAfterTheOutput) {
  EXPECT_THAT(run("li a0, -2\nli a7, 1\necall\nfcvt.s.w fs1, a0", "--registers").out,
              AllOf(StartsWith("-2\nzero = 0"), HasSubstr("a0   = -2 (0xfffffffe)\n"),
                    HasSubstr("fs1  = -2 (0xffffffffc0000000)\n")));
}

TEST_F(Riscv, TellsAFindingOnceWithItsCount) {
  const Outcome outcome = run(breaks_s0);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(
      outcome.err,
      AllOf(StartsWith("p.s:11: saved-register: `sum` returns with s0 changed from 7 to 15"),
            HasSubstr("The damage was done at p.s:10\n      10 | li s0, 15\n"),
            HasSubstr("sum at p.s:11"), HasSubstr("main at p.s:3"), HasSubstr("Usual fix: "),
            Not(HasSubstr("main at p.s:5")), HasSubstr("2 times at p.s:11")));

  const nlohmann::json json = report();
  EXPECT_EQ(json["ending"], "exit");
  EXPECT_EQ(json["instructions"], 10);
  ASSERT_EQ(json["findings"].size(), 1);
  const nlohmann::json& finding = json["findings"][0];
  const nlohmann::json expected = {
      {"rule", "saved-register"}, {"register", "s0"}, {"file", "p.s"}, {"line", 11},
      {"damage_line", 10},        {"count", 2}};
  for (const auto& [key, value] : expected.items()) EXPECT_EQ(finding[key], value) << key;
  EXPECT_EQ(finding["stack"][1]["function"], "main");
  EXPECT_EQ(finding["stack"][1]["address"], "0x400008");
}

TEST_F(Riscv, FindingsChangeTheStatusOnlyUnderStrict) {
  EXPECT_EQ(run(breaks_s0).status, 5);
  EXPECT_EQ(run(breaks_s0, "--strict").status, 3);
  EXPECT_EQ(report()["status"], 5);
  EXPECT_EQ(run(breaks_s0, "--no-check").err, "");
  EXPECT_EQ(run(breaks_s0, "--strict --rule no-saved-register").status, 5);
  EXPECT_EQ(run("jal f\nlw a0, (zero)\nf: li s0, 1\nret", "--strict").status, 1);
}

TEST_F(Riscv, ChecksAlignmentOnRequest) {
  constexpr std::string_view source = "jal f\nli a7, 10\necall\nf: ret";
  EXPECT_EQ(run(source).err, "");
  EXPECT_THAT(run(source, "--rule alignment").err, StartsWith("p.s:1: alignment: "));
}

TEST_F(Riscv, SaysWhenTheCalleeLeftARegisterAlone) {
  EXPECT_THAT(run("li t0, 1\njal f\nmv a0, t0\nli a7, 10\necall\nf: ret").err,
              HasSubstr("`f` happened to leave it alone"));
}

TEST_F(Riscv, CompiledCodeNeedsARealOverwrite) {
  const std::string start =
      ".file \"p.c\"\nmain: mv s0, ra\nli t3, 1\ncall f\naddi a0, t3, -1\nmv ra, s0\nli s0, "
      "0\nret\n";
  EXPECT_EQ(run(start + "f: ret").err, "");
  EXPECT_THAT(run(start + "f: li t3, 1\nret").err, StartsWith("p.s:5: clobbered-read: "));
}

TEST_F(Riscv, ShowsARecursionsCycleOnce) {
  const Outcome outcome = run(R"(main: jal ping
ping: addi sp, sp, -4
    sw ra, (sp)
    jal pong
    ret
pong: addi sp, sp, -4
    sw ra, (sp)
    jal ping
    ret)");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr(": stack-overflow: "), HasSubstr("main at p.s:1"),
                                 ::testing::ContainsRegex("523,?77[0-9]")));
  EXPECT_LT(lines_of(outcome.err).size(), 22);
  EXPECT_LT(workspace.read("report.json").size(), 200'000);
}

TEST_F(Riscv, StopsAtExactlyTheStepLimit) {
  constexpr std::string_view source = R"(main: jal step
    j main
step: addi sp, sp, -8
    sw ra, 0(sp)
    sw s0, 4(sp)
    addi a0, a0, 1
    lw ra, 0(sp)
    lw s0, 4(sp)
    addi sp, sp, 8
    ret)";
  for (const int steps : {1, 5, 49, 50, 51, 104, 105, 100'004, 100'005}) {
    const Outcome outcome = run(source, "--registers --max-steps " + std::to_string(steps));
    EXPECT_EQ(outcome.status, 4);
    EXPECT_THAT(outcome.out, HasSubstr("a0   = " + std::to_string((steps + 5) / 10) + " "));
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("step limit"), HasSubstr("main at p.s:")));
    EXPECT_EQ(report()["ending"], "limit");
    EXPECT_EQ(report()["instructions"], steps);
  }
}

TEST_F(Riscv, AProgramMayUseEveryStep) {
  EXPECT_EQ(run("nop\nnop", "--max-steps 2").status, 0);
  EXPECT_EQ(run("li a7, 10\necall", "--max-steps 2").status, 0);
}

TEST_F(Riscv, NamesTheCauseOfAMistake) {
  struct Mistake {
    const char* source;
    const char* place;
    const char* cause;
  };
  constexpr Mistake mistakes[] = {
      {"li t0, 0x1234\njr t0", "p.s:2:", "0x00001234, which holds no code"},
      {"li t0, 0x500000\njr t0", "p.s:2:", "0x00500000, which holds no code"},
      {".data\nx: .word 1\n.text\nla t0, x\njalr t0", "p.s:5:", "that is data, at `x`"},
      {".data\naddi a0, a0, 1", "p.s:2:", ".text"},
      {"li a0, 1\nli a1, 42\necall", "p.s:3:", "as Venus would want"},
      {"li $t0, 1", "p.s:1:", "MIPS"},
      {"syscall", "p.s:1:", "ecall"},
      {".data\ns: .asciiz \"a\"\n.text\nlw a0, (zero)", "p.s:2:", ".asciz"},
      {".data\n.asciz \"ab\"\nx: .space 4\n.text\nlw a0, x", "p.s:5:", "`.align 2`"},
      {".data\nx: .word 1\n.text\nlw t0, x\nlw a0, (t0)", "p.s:5:", "t0 holds 1"},
      {"main: la t0, main\nsw t0, (t0)", "p.s:2:", "in the program's code"},
      {"li a7, 5\necall", "p.s:2:", "input at its end"},
      {"csrwi frm, 5\nfadd.s fa0, fa0, fa0", "p.s:2:", "rounding mode"},
  };
  for (const Mistake& mistake : mistakes) {
    const Outcome outcome = run(mistake.source);
    EXPECT_EQ(outcome.status, 1) << mistake.source;
    EXPECT_THAT(outcome.err, AllOf(StartsWith(mistake.place), HasSubstr(mistake.cause)));
  }
}

TEST_F(Riscv, AFaultHasItsCallStack) {
  const Outcome outcome = run("main: jal a\nret\na: mv s0, ra\njal b\nret\nb: lw a0, 8(zero)\nret");
  EXPECT_THAT(outcome.err, ::testing::ContainsRegex("b at p.s:6.*a at p.s:4.*main at p.s:1"));
  EXPECT_EQ(report()["ending"], "fault");
  EXPECT_EQ(report()["stop"]["line"], 6);
}

TEST_F(Riscv, RefusesAWrongCall) {
  for (const char* options : {"--rule nothing", "--no-check --strict", "--dialect mips",
                              "--max-steps 0", "--max-steps many"}) {
    EXPECT_EQ(run("nop", options).status, 2) << options;
  }
  EXPECT_NE(workspace.run("cairn riscv --report p.s p.s").status, 0);
  EXPECT_EQ(workspace.read("p.s"), "nop");
  EXPECT_THAT(workspace.run("cairn riscv /bin/true").err, HasSubstr("not a RISC-V executable"));
}

TEST_F(Riscv, AFailedAssemblyLeavesNoEarlierReport) {
  run("nop");
  EXPECT_EQ(run("no such thing").status, 1);
  EXPECT_EQ(report()["ending"], "error");
}

TEST_F(Riscv, AnExecutableHasArgumentsInputAndAStatus) {
  const Outcome outcome = run_compiled(R"(#include <stdio.h>
int main(int count, char** words) { printf("%s %c\n", words[2], getchar()); return count + 40; })",
                                       "-static");
  EXPECT_EQ(outcome.out, "two t\n");
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.status, 43);
}

TEST_F(Riscv, AnExecutablesFaultHasSourceLines) {
  const Outcome outcome =
      run_compiled("int get(int* p) {\nreturn *p; }\nint main() { return get(0); }", "-static -g");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(StartsWith("p.c:2: fault: "), HasSubstr("main at p.c:3")));
  EXPECT_EQ(run_compiled("int main() { abort(); }", "-static").status, 134);
  EXPECT_THAT(run_compiled("int main() {}", "").err, HasSubstr("link it with -static"));
}

TEST_F(Riscv, FindsAnOverrunInCompiledCode) {
  const Outcome outcome = run_compiled(
      "void fill(char* p) { for (int i = 0; i < 24; ++i) p[i] = 1; }\n"
      "int main() { char buffer[8]; fill(buffer); }",
      "-static -g");
  EXPECT_THAT(outcome.err, StartsWith("p.c:1: caller-frame: `fill` stores into the slot where"));
}

TEST_F(Riscv, MemoryIsLimited) {
  EXPECT_EQ(
      run_compiled("#include <stdlib.h>\nint main() { int n = 0; while (malloc(1 << 26)) ++n; "
                   "return n; }",
                   "-static")
          .status,
      15);
  const Outcome outcome = run("again: li a0, 0x100000\nli a7, 9\necall\nj again");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("Sbrk"));
}

}  // namespace
}  // namespace cairn::testing
