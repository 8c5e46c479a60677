// `cairn trace --check`, on hand-written x86-64 assembly.
#include <nlohmann/json.hpp>

#include <algorithm>

#include "record/harness.hpp"

namespace cairn::testing {
namespace {

class AssemblyCheck : public Record {
 protected:
  // Each finding as "RULE REGISTER LINE DAMAGE_LINE COUNT". A bar in `assembly` is a new line, and
  // its first line is the file's second.
  Lines findings(std::string assembly, const std::string& main = "f();",
                 const std::string& words = "") {
    std::ranges::replace(assembly, '|', '\n');
    write("f.S", ".intel_syntax noprefix; .globl f\n" + assembly +
                     "\n.section .note.GNU-stack, \"\", @progbits\n");
    write("m.c",
          "#include <pthread.h>\n#include <setjmp.h>\n#include <signal.h>\n"
          "#include <stdlib.h>\njmp_buf back; long f();\n"
          "void leap(void) { longjmp(back, 1); }\nlong plain(void) { return 1; }\n"
          "int main(void) {" +
              main + " _Exit(0); }\n");
    outcome = run("cairn trace --check --report r.json -o t.cairn --cflags -w m.c f.S " + words);
    report = nlohmann::json::parse(read("r.json"));
    Lines lines;
    for (const nlohmann::json& it : report["findings"]) {
      const std::string name = it["register"].is_null() ? "-" : it["register"].get<std::string>();
      lines.push_back(it["rule"].get<std::string>() + ' ' + name + ' ' + it["line"].dump() + ' ' +
                      it["damage_line"].dump() + ' ' + it["count"].dump());
    }
    return lines;
  }

  Outcome outcome;
  nlohmann::json report;
};

TEST_F(AssemblyCheck, BlamesTheFunctionThatChangedASavedRegister) {
  EXPECT_THAT(findings("f: push rax|call g|pop rax|ret|g: inc r12|done: ret", "f(); f();"),
              ElementsAre("saved-register r12 7 6 2"));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("f.S:7: saved-register: `g` returns with r12 changed"));
  EXPECT_THAT(replay().notes, ElementsAre(HasSubstr("f.S:7: saved-register")));
  Lines stack;
  for (const nlohmann::json& frame : report["findings"][0]["stack"])
    stack.push_back(frame["function"]);
  EXPECT_THAT(stack, ElementsAre("g", "f", "main"));

  EXPECT_THAT(findings("f: push r12|push r13|mov r12, 1|mov r13, 2|pop r12|pop r13|ret"),
              ElementsAre("saved-register r12 8 4 1", "saved-register r13 8 5 1"));
  EXPECT_THAT(findings("f: push rbx|call g|pop rbx|ret|g: not rbx|ret"),
              ElementsAre("saved-register rbx 7 6 1"));
  EXPECT_THAT(findings("f: push rax|call g|pop rax|mov ebx, 77|ret|g: not rbx|ret"),
              ElementsAre("saved-register rbx 8 7 1", "saved-register rbx 6 5 1"));
  EXPECT_THAT(findings("f: not r15|jmp rand"), ElementsAre("saved-register r15 3 2 1"));
  EXPECT_THAT(findings("f: not r15|jmp plain"), ElementsAre("saved-register r15 3 2 1"));
}

TEST_F(AssemblyCheck, FindsAWrongStackPointerOrReturnAddress) {
  EXPECT_THAT(findings("f: push 5|push 6|pop rax|ret"),
              ElementsAre("stack-pointer rsp 5 2 1", "return-address - 5 2 1"));
  EXPECT_EQ(outcome.status, 139);
  EXPECT_EQ(report["ending"], "signal");
  EXPECT_THAT(findings("f: nop|ud2"), IsEmpty());
  EXPECT_EQ(report["stop"]["line"], 3);
  EXPECT_THAT(findings("f: pop rax|push rax|push rax|ret"), ElementsAre("stack-pointer rsp 5 4 1"));
  EXPECT_THAT(findings("f: mov rax, 0x4141414141414141|mov [rsp], rax|ret"),
              ElementsAre("return-address - 4 3 1"));
}

TEST_F(AssemblyCheck, FindsACrookedCallOnceAndADirectionFlagLeftSet) {
  EXPECT_THAT(findings("f: sub rsp, 16|call g|add rsp, 16|ret|g: push rax|call rand|pop rax|ret"),
              ElementsAre("alignment rsp 3 2 1"));
  EXPECT_THAT(findings("f: call rand|ret"), ElementsAre("alignment rsp 2 2 1"));
  EXPECT_THAT(outcome.err, HasSubstr("`f` calls `rand` with rsp"));
  EXPECT_THAT(findings("f: push rax|call g|pop rax|ret|g: std|ret"),
              ElementsAre("direction-flag - 7 6 1"));
  EXPECT_THAT(findings("f: push rax|std|call plain|cld|pop rax|ret"),
              ElementsAre("direction-flag - 4 3 1"));
}

TEST_F(AssemblyCheck, AReturnThatMissesItsCallerIsNamedAndIsNoReturn) {
  for (const std::string target : {"0", "5"}) {
    findings("f: push " + target + "|ret");
    EXPECT_THAT(outcome.err, HasSubstr("SIGSEGV: a return from f, at f.S:3, to 0x" + target + ','));
    EXPECT_THAT(replay().ended, ElementsAre(AllOf(StartsWith("f("), HasSubstr("unwound"))));
  }
  findings("f: xor eax, eax|jmp rax");
  EXPECT_THAT(outcome.err, HasSubstr("jump through a null pointer"));
}

TEST_F(AssemblyCheck, AFindingAboutACallIsDrawnInTheCaller) {
  findings("f: std|call rand|cld|ret");
  EXPECT_THAT(output_of("cairn view t.cairn"), AllOf(HasSubstr("\n│  ├─ ! f.S:3: alignment"),
                                                     HasSubstr("\n│  ├─ ! f.S:3: direction")));
}

TEST_F(AssemblyCheck, PassesLegalCode) {
  for (const char* legal : {
           "f: push rbx|mov ebx, 3|1: call rand|dec ebx|jnz 1b|pop rbx|ret",
           ("f: mov r11, rbx|mov [rsp - 8], rbp|cpuid|xor ebp, ebp|"
            "mov rbp, [rsp - 8]|mov rbx, r11|ret"),
           "f: push rbp|mov rbp, rsp|sub rsp, 100|and rsp, -32|call plain|leave|ret",
           "f: call 1f|1: pop rax|std|cld|mov eax, 39|syscall|jmp rand",
           "f: pop rcx|jmp rcx",
           "f: push rbx|xor ebx, ebx|call leap",
       }) {
    EXPECT_THAT(findings(legal, "if (!setjmp(back)) f(); if (!setjmp(back)) f(); plain();"),
                IsEmpty())
        << legal;
    EXPECT_EQ(outcome.err, "") << legal;
  }
  EXPECT_THAT(findings("f: inc rbx|ret", "signal(SIGUSR1, f); raise(SIGUSR1);"), IsEmpty());
}

TEST_F(AssemblyCheck, FollowsCallbacksAndThreads) {
  EXPECT_THAT(findings("f: not r14|ret",
                       "pthread_t t[2]; for (int i = 0; i < 2; ++i) pthread_create(t + i, 0, f, 0);"
                       "for (int i = 0; i < 2; ++i) pthread_join(t[i], 0);"),
              ElementsAre("saved-register r14 3 2 2"));
}

TEST_F(AssemblyCheck, BlamesNoCompilerAndSaysWhatItLeftUnchecked) {
  // GCC calls a static leaf with a crooked stack.
  write("c.c",
        "static __attribute__((noinline)) int leaf(int n) { return n * 3; }\n"
        "__attribute__((noinline)) int f(int n) { return leaf(n) + leaf(n + 1); }\n"
        "int main(int n, char** v) { return f(n) - 9; }\n");
  output_of("cc -O2 -S c.c");
  for (const std::string program : {"--cflags -O2 c.c", "c.s"}) {
    EXPECT_THAT(record("--check " + program).err,
                StartsWith("cairn: --check found nothing to check"));
  }
  EXPECT_THAT(findings("f: mov ecx, 99|1: loop 1b|inc rbx|ret", "f();", "--max-steps 50"),
              IsEmpty());
  EXPECT_EQ(report["ending"], "limit");
  EXPECT_THAT(outcome.err, HasSubstr("only the steps that were recorded"));
  for (const std::string words : {"--report r.json", "--check --calls", "--rule alignment"}) {
    EXPECT_EQ(run("cairn trace c.c " + words).status, 2) << words;
  }
}

}  // namespace
}  // namespace cairn::testing
