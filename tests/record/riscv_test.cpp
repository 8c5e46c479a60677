// `cairn trace` on RISC-V programs. The oracle for compiled ones is the native recorder.
#include <algorithm>
#include <regex>

#include "record/harness.hpp"

namespace cairn::testing {
namespace {

class RiscvTrace : public Record {
 protected:
  // A bar in `source` is a new line.
  Recording trace(std::string source, const std::string& words = "", int status = 0) const {
    std::ranges::replace(source, '|', '\n');
    write("p.s", source);
    return record(words + " p.s", status);
  }

  // How each call ended, but for addresses.
  Lines calls_of(const std::string& program, int status) const {
    Lines ended = record(program, status).trace.ended;
    for (std::string& line : ended) line = std::regex_replace(line, std::regex("0x\\w+"), "@");
    return ended;
  }
};

TEST_F(RiscvTrace, HasEachCallStepAndEnvironmentCall) {
  const Recording recording = record("--report r.json $CAIRN_SOURCE/examples/fact.s");
  EXPECT_EQ(recording.out, "120");
  EXPECT_EQ(recording.err, "");
  EXPECT_EQ(recording.trace.output, "120");
  EXPECT_THAT(recording.trace.ended,
              ElementsAre("fact(a0=1) = 1", "fact(a0=2) = 2", "fact(a0=3) = 6", "fact(a0=4) = 24",
                          "fact(a0=5) = 120", "main() unwound"));
  EXPECT_THAT(recording.trace.notes,
              ElementsAre(HasSubstr("PrintInt: prints \"120\""), HasSubstr("Exit: ends")));
  // The count leaves out the call that exits.
  EXPECT_THAT(read("r.json"),
              HasSubstr("\"instructions\":" + std::to_string(recording.trace.steps - 1) + ','));
  EXPECT_EQ(recording.trace.catalog.machine.registers.size(), 64U);
  EXPECT_EQ(recording.trace.registers.at("sp"), std::string("\xfc\xef\xff\x7f", 4));
  EXPECT_THAT(output_of("cairn view --format steps t.cairn"),
              AllOf(HasSubstr("saved register s0"), HasSubstr("0x40000c  (back to fact.s:8)")));
  EXPECT_THAT(output_of("cairn trace $CAIRN_SOURCE/examples/fact.s"),
              AllOf(StartsWith("120\nmain()\n├─ fact(a0=5)"), HasSubstr("└─ main ended\n")));
}

TEST_F(RiscvTrace, ReadsArgumentsAndResultsFromTheCode) {
  const Recording recording = trace(
      ".data|text: .string \"hello\"|.text|"
      "la a0, text|jal say|jal newline|li a0, 3|li a1, 9|li a2, 4|jal skip|"
      "fcvt.s.w fa0, a0|jal widen|la t0, twice|li a0, 8|jalr t0|li a0, 1|call outer|li a7, "
      "10|ecall|"
      "say: li a7, 4|ecall|ret|"
      "newline: li a0, 10|li a7, 11|ecall|ret|"
      "skip: add a0, a0, a2|ret|"
      "widen: fcvt.d.s fa0, fa0|ret|"
      "twice: slli a0, a0, 1|ret|"
      "outer: li a2, 5|tail skip");
  EXPECT_THAT(recording.trace.ended,
              ElementsAre("say(a0=\"hello\")", "newline()", "skip(a0=3, a2=4) = 7",
                          "widen(fa0=7.0) = 7.0", "twice(a0=8) = 16", "skip(a0=1, a2=5) = 6",
                          "outer(a0=1) = 6", "top level() unwound"));
  EXPECT_THAT(recording.trace.entered, Contains("tail skip"));
}

TEST_F(RiscvTrace, DataLabelsAreVariables) {
  write("p.s", R"(.data
odd: .byte 1, 2, -3
list: .word 1, 2
      3
half: .float 0.5
name: .string "ab"
      .align 2
line: .space 8
      .text
main: la a0, line
      li a1, 8
      li a7, 8
      ecall
      la t0, list
      sw a1, 4(t0)
      nop
)");
  EXPECT_EQ(run("cairn trace -o t.cairn p.s", "hey\n").status, 0);
  EXPECT_THAT(history_of("main", "odd"), ElementsAre("{1, 2, -3}"));
  EXPECT_THAT(history_of("main", "list"), ElementsAre("{1, 2, 3}", "{1, 8, 3}"));
  EXPECT_THAT(history_of("main", "half"), ElementsAre("0.5"));
  EXPECT_THAT(history_of("main", "name"), ElementsAre("\"ab\""));
  EXPECT_THAT(history_of("main", "line"), ElementsAre("{0, 0}", "\"hey\\n\""));
}

TEST_F(RiscvTrace, AFindingIsAtItsStepAndAFaultLeavesCallsOpen) {
  const Recording recording =
      trace("main: jal f|jal g|f: li s0, 7|ret|g: lw t0, 0(zero)", "--report r.json", 1);
  EXPECT_THAT(recording.err, AllOf(HasSubstr("p.s:4: saved-register"), HasSubstr("p.s:5: fault")));
  EXPECT_THAT(read("r.json"), HasSubstr(R"("ending":"fault")"));
  EXPECT_EQ(recording.trace.ending.cause, trace::Cause::fault);
  EXPECT_THAT(recording.trace.ended, ElementsAre("f()"));

  std::vector<std::size_t> notes_before;
  replay([&](Replay& now, const trace::Instruction& /*next*/) {
    notes_before.push_back(now.notes.size());
  });
  EXPECT_THAT(notes_before, ElementsAre(0, 0, 0, 1, 1));
  EXPECT_EQ(trace("main: jal f|li a7, 10|ecall|f: li s0, 7|ret", "--rule no-saved-register").err,
            "");
}

TEST_F(RiscvTrace, AHandlerIsACall) {
  const Recording recording = trace(
      "main: la t0, catch|csrw t0, utvec|csrsi ustatus, 1|lw t1, 0(zero)|li a7, 10|ecall|"
      "catch: csrr t2, uepc|addi t2, t2, 4|csrw t2, uepc|uret");
  EXPECT_THAT(recording.trace.entered, ElementsAre("main", "signal catch"));
  EXPECT_THAT(recording.trace.ended, ElementsAre("catch()", "main() unwound"));
}

TEST_F(RiscvTrace, AnEndlessLoopPastTheLimitIsAnnouncedAndItsTraceKept) {
  write("p.s", "main: j main\n");
  const Outcome outcome =
      run("cairn trace --max-steps 20 -o t.cairn p.s 2>err & "
          "until grep -qs 'Ctrl-C ends it' err; do sleep 0.05; done; kill $!; wait $!");
  EXPECT_EQ(outcome.status, 143);
  EXPECT_EQ(replay().steps, 20U);
  EXPECT_EQ(replay().ending.cause, trace::Cause::interrupt);
}

TEST_F(RiscvTrace, AFindingAboutACallIsDrawnInTheCaller) {
  trace(
      "main: andi sp, sp, -16|jal f|li a7, 10|ecall|"
      "f: addi sp, sp, -4|sw ra, (sp)|jal g|lw ra, (sp)|addi sp, sp, 4|ret|g: ret",
      "--rule alignment");
  EXPECT_THAT(output_of("cairn view t.cairn"), HasSubstr("\n│  ├─ ! p.s:7: alignment"));
}

TEST_F(RiscvTrace, SourceInAnotherLanguageIsRefusedByName) {
  write("p.cpp", "int main() {}\n");
  for (const auto& [file, language] :
       {std::pair("$CAIRN_SOURCE/examples/fact.c", "C source"), std::pair("p.cpp", "C++ source"),
        std::pair("$CAIRN_SOURCE/examples/sum_x86.s", "x86 assembly")}) {
    const Outcome outcome = run(std::string("cairn riscv ") + file);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(lines_of(outcome.err), ElementsAre(HasSubstr(std::string("this is ") + language)));
  }
}

TEST_F(RiscvTrace, RecordsFromAPlaceAndUpToALimit) {
  const std::string fact = " $CAIRN_SOURCE/examples/fact.s";
  const Recording cut = record("--max-steps 10" + fact);
  EXPECT_EQ(cut.trace.steps, 10U);
  EXPECT_EQ(cut.out, "120");
  EXPECT_THAT(cut.err, HasSubstr("Recording stopped after 10 steps"));

  const Recording late = record("--from done" + fact);
  EXPECT_THAT(late.trace.entered,
              AllOf(::testing::SizeIs(6), ::testing::Each(StartsWith("earlier"))));
  EXPECT_THAT(late.trace.ended, Contains(HasSubstr("= 120")));

  EXPECT_THAT(run("cairn trace --from fcat" + fact).err, HasSubstr("did you mean\n  fact"));
  for (const std::string words : {"--calls", "--cflags -O2", "--report x -o x"}) {
    EXPECT_EQ(run("cairn trace " + words + fact).status, 2) << words;
  }
}

TEST_F(RiscvTrace, AnExecutableHasTheCallsAndValuesOfTheNativeProgram) {
  const std::string source = R"(
struct Point { int x; double y; };
jmp_buf back;
int compare(const void* a, const void* b) { return *(int*)a - *(int*)b; }
double scale(struct Point p, float by, const char* name) { return p.y * by + p.x; }
int many(int a, int b, int c, int d, int e, int f, int g, int h, int i, long j) { return i + j; }
void leap(int n) { if (n) leap(n - 1); else longjmp(back, 1); }
int main(void) {
  int list[3] = {3, 1, 2};
  char* word = malloc(8);
  strcpy(word, getenv("UNSET") ?: "text");
  qsort(list, 3, sizeof *list, compare);
  printf("%s %d %.1f\n", word, list[0], scale((struct Point){1, 2.5}, 2, word));
  if (!setjmp(back)) leap(2);
  return many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
})";
  build(source, "-static");
  const Lines native = calls_of("./p", 19);
  const Lines list = history_of("main", "list");
  build(source, "-static", "riscv64-linux-gnu-gcc");
  EXPECT_EQ(calls_of("./p", 19), native);
  EXPECT_THAT(native, Contains(R"(printf("%s %d %.1f\n", "text", 1, 6.0) = 11)"));
  EXPECT_THAT(history_of("main", "list"), AllOf(Contains("{3, 1, 2}"), Contains(list.back())));
  EXPECT_THAT(history_of("main", "word"), Contains("\"text\""));

  // The text is in the trace at its call, though the program writes it only as it exits.
  std::string before_leap;
  replay([&](Replay& now, const trace::Instruction& /*next*/) {
    if (now.frames[now.thread].back().call == "leap(n=0)") before_leap = now.output;
  });
  EXPECT_EQ(before_leap, "text 1 6.0\n");
  EXPECT_EQ(replay().output, before_leap);
}

TEST_F(RiscvTrace, FollowsTheFloatConventionOfAnExecutableAndCompiledAssembly) {
  write("a.c", R"(
long long pick(float a, long long b, const char* c) { return b + 1; }
int main(void) { return pick(1.5f, 1LL << 40, "abc"); }
void _start(void) {
  register int a0 __asm__("a0") = main(), a7 __asm__("a7") = 93;
  __asm__ volatile("ecall" : : "r"(a0), "r"(a7));
})");
  const std::string clang = "clang --target=riscv32 -mno-relax a.c ";
  for (const std::string flags : {"-march=rv32imac -mabi=ilp32", "-march=rv32gc -mabi=ilp32d"}) {
    output_of(clang + flags + " -g -nostdlib -fuse-ld=lld -o a");
    EXPECT_THAT(calls_of("./a", 1),
                ElementsAre("pick(a=1.5, b=1099511627776, c=\"abc\") = 1099511627777", "main() = 1",
                            "_start() unwound"))
        << flags;
  }
  output_of(clang + "-march=rv32g -S");
  EXPECT_THAT(calls_of("a.s", 1),
              ElementsAre("pick(a0=0, a1=256, a2=@, fa0=1.5) = 1", "main() = 1"));
}

}  // namespace
}  // namespace cairn::testing
