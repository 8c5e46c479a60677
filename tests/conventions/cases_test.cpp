// Code that misleads a reader who looks only at a function's first and last instructions.
#include "conventions/harness.hpp"

namespace cairn::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

const std::string preamble = R"(
#define KEEP __attribute__((noinline, noipa, used))
#define AS(convention) __attribute__((convention))
int _fltused;
volatile int sink;
)";

TEST_F(Conventions, PushOfEcxThatMakesRoomIsNoArgument) {
  assemble(R"(
room:     push ebp; mov ebp, esp; push ecx
          mov eax, [ebp+8]; mov [ebp-4], eax; mov eax, [ebp-4]; leave; ret
lends:    push ecx; mov eax, esp; push eax; call takes; pop ecx; mov eax, [esp]; pop ecx; ret
passes:   push ecx; call takes; pop ecx; ret
keeps:    push ebp; mov ebp, esp; push ecx
          mov [ebp-4], ecx; mov eax, [ebp-4]; mov eax, [eax]; add eax, [ebp+8]; leave; ret 4
takes:    mov eax, [esp+4]; inc dword ptr [eax]; ret
)");
  EXPECT_EQ(verdict("room"), "cdecl(4)");
  EXPECT_THAT(explanation("room"), HasSubstr("this only makes room"));
  EXPECT_EQ(verdict("lends"), "cdecl(0)");
  EXPECT_EQ(verdict("passes"), "thiscall(ecx, 0)");
  EXPECT_EQ(verdict("keeps"), "thiscall(ecx, 4)");
}

TEST_F(Conventions, HelpersOfMicrosoftsPrologueAreKnownByTheirCode) {
  assemble(R"(
guarded:  push 16; push 0; call prolog
          mov eax, [ebp+12]; add eax, [ecx]; call epilog; ret 8
large:    mov eax, 0x2000; call allocate
          mov eax, [esp+0x200c]; mov [esp], eax; add esp, 0x2000; ret
checked:  sub esp, 8; mov eax, [cookie]; xor eax, esp; mov [esp+4], eax
          mov eax, [esp+16]; mov ecx, [esp+4]; xor ecx, esp; call check; add esp, 8; ret
prolog:   push 0; push dword ptr fs:[0]
          mov eax, [esp+16]; mov [esp+16], ebp; lea ebp, [esp+16]; sub esp, eax
          push ebx; push esi; push edi; push dword ptr [ebp-8]
          lea eax, [ebp-16]; mov fs:[0], eax; ret
epilog:   mov ecx, [ebp-16]; mov fs:[0], ecx
          pop ecx; pop edi; pop esi; pop ebx; mov esp, ebp; pop ebp; push ecx; ret
allocate: push ecx; lea ecx, [esp+4]; sub ecx, eax; mov eax, esp; and eax, -0x1000
again:    cmp ecx, eax; jb probe
          mov eax, ecx; pop ecx; xchg esp, eax; mov eax, [eax]; mov [esp], eax; ret
probe:    sub eax, 0x1000; test [eax], eax; jmp again
check:    cmp ecx, [cookie]; jne fail; ret
fail:     int 0x29
.data
cookie:   .long 0xbb40e64e
)");
  EXPECT_EQ(verdict("guarded"), "thiscall(ecx, 8)");
  EXPECT_EQ(verdict("large"), "cdecl(12)");
  EXPECT_EQ(verdict("checked"), "cdecl(8)");
  EXPECT_THAT(function("checked")["result"]["locations"], ElementsAre("eax"));
  EXPECT_THAT(explanation("prolog"), HasSubstr("makes its caller's frame"));
  EXPECT_THAT(explanation("epilog"), HasSubstr("ends its caller's frame"));
  EXPECT_THAT(explanation("allocate"), HasSubstr("allocates on its caller's stack"));
}

TEST_F(Conventions, ArgumentsSurviveStackProbesAndTheSearchForTheGot) {
  const std::string source = preamble + R"(
KEEP int large(int a, int b, int c, int d, int e, int f, int g) {
  volatile char buffer[20000];
  buffer[a] = b + c + d + e + f;
  return buffer[g] + sink;
})";
  for (const auto& [compiler, expected] : {std::pair{mingw32, "cdecl(28)"},
                                           {mingw64, "ms64(rcx, rdx, r8, r9, 24)"},
                                           {linux32, "cdecl(28)"}}) {
    build(compiler + "-O2 ", "large.c", source);
    EXPECT_EQ(verdict("large"), expected) << compiler;
  }
}

TEST_F(Conventions, CallerThroughAThunkShowsArgumentsThatTheCalleeIgnores) {
  assemble(R"(
caller:   push ebp; mov ebp, esp; push 2; push 1; call thunk; add esp, 8; pop ebp; ret
thunk:    jmp callee
other:    ret 4
callee:   push ebp; mov ebp, esp; mov eax, [ebp+8]; pop ebp; ret
)");
  EXPECT_EQ(verdict("callee"), "cdecl(8)");
  EXPECT_EQ(verdict("thunk"), "cdecl(8)");
  EXPECT_EQ(function("thunk")["thunk_to"], address_of("callee"));
  EXPECT_EQ(function("callee")["lower_bound"], false);
}

TEST_F(Conventions, StackDepthStaysKnownPastCalleesThatCannotBeRead) {
  const std::string source = preamble + R"(
struct Object { struct { int AS(thiscall) (*method)(struct Object*, int, int); } *table; };
KEEP int virtual(struct Object* it, int b, int c) {
  sink = it->table->method(it, 1, 2);
  return *(volatile int*)&c;
}
KEEP int pointer(int AS(stdcall) (*pops)(int, int, int), int (*leaves)(int), int c, int d) {
  sink = pops(1, 2, 3);
  sink = leaves(4);
  return *(volatile int*)&d;
}
#ifdef __MINGW32__
__declspec(dllimport) int AS(stdcall) MulDiv(int, int, int);
KEEP int imported(int a, int b) { sink = MulDiv(a, 2, 3); return *(volatile int*)&b; }
#endif
)";
  for (const std::string& compiler : {microsoft32, mingw32}) {
    for (const char* level : {"-O2 ", "-Os "}) {
      SCOPED_TRACE(compiler + level);
      build(compiler + level + "-fomit-frame-pointer ", "calls.c", source);
      EXPECT_EQ(verdict("virtual"), "cdecl(12)");
      EXPECT_EQ(verdict("pointer"), "cdecl(16)");
      if (compiler != mingw32) continue;
      EXPECT_EQ(verdict("imported"), "cdecl(8)");
    }
  }
}

TEST_F(Conventions, TailCallsInheritAndNothingRunsIntoTheNextFunction) {
  const std::string source = preamble + R"(
KEEP int AS(fastcall) target(int a, int b, int c) { return a * b + c + sink; }
KEEP int AS(fastcall) forwards(int a, int b, int c) { sink = 1; return target(a, b, c); }
KEEP AS(noreturn) void stop(int code) { for (;;) sink = code; }
KEEP void gives_up(int code) { sink = 2; stop(code + 1); }
KEEP int AS(stdcall) next(int a, int b, int c, int d) { return a + b + c + d; }
KEEP int chooses(int a, int b, int c) {
  switch (a) {
    case 0: sink = 3;
    case 1: sink = 5; break;
    case 2: return b;
    case 3: sink = 7; break;
    case 4: return *(volatile int*)&c;
    case 5: sink = 9;
  }
  return 0;
}
KEEP int AS(stdcall) last(int a) { return a; }
)";
  for (const std::string& compiler : {microsoft32, mingw32, linux32}) {
    SCOPED_TRACE(compiler);
    build(compiler + "-O2 -fno-asynchronous-unwind-tables ", "flow.c", source);
    EXPECT_EQ(verdict("forwards"), "fastcall(ecx, edx, 4)");
    EXPECT_EQ(function("gives_up")["stack_bytes"], 4);
    EXPECT_EQ(function("gives_up")["noreturn"], true);
    EXPECT_EQ(verdict("next"), "stdcall(16)");
    EXPECT_EQ(verdict("chooses"), "cdecl(12)");
    EXPECT_EQ(verdict("last"), "stdcall(4)");
  }
}

TEST_F(Conventions, OnLinuxRet4CanBeAHiddenPointer) {
  const std::string source = preamble + R"(
struct Pair { int a, b, c; };
KEEP struct Pair none(void) { return (struct Pair){1, 2, sink}; }
KEEP struct Pair two(int a, int b) { return (struct Pair){a, b, 3}; }
KEEP int AS(stdcall) plain(int a) { return a + 1; }
)";
  for (const char* level : {"-O0 ", "-O2 "}) {
    build(linux32 + level, "pair.c", source);
    EXPECT_EQ(verdict("none"), "cdecl(4)");
    EXPECT_EQ(verdict("two"), "cdecl(12)");
    EXPECT_EQ(function("two")["result"]["indirect"], true);
    EXPECT_EQ(verdict("plain"), "stdcall(4)");
  }
}

TEST_F(Conventions, FastcallsRegistersWithACallerThatPopsAreAUsercall) {
  assemble(R"(
caller:   push 3; mov edx, 2; mov ecx, 1; call callee; pop ecx; ret
callee:   lea eax, [ecx+edx]; add eax, [esp+4]; ret
)");
  EXPECT_EQ(verdict("callee"), "usercall(ecx, edx, 4)");
  EXPECT_EQ(function("callee")["cleanup"], "caller");
  EXPECT_THAT(function("callee")["prototype"].get<std::string>(),
              HasSubstr("@<eax>(int a1@<ecx>, int a2@<edx>, int a3)"));
}

TEST_F(Conventions, GccPassesAStaticFunctionsArgumentsInRegisters) {
  build(mingw32 + "-O2 ", "static.c", preamble + R"(
AS(noinline) static int inner(int a, int b, int c, int d) { return a * b + c * d; }
KEEP int outer(int a) { return inner(a, sink, sink, sink) + inner(sink, a, 2, 3); })");
  EXPECT_THAT(verdict("inner"), ::testing::MatchesRegex(R"(regparm.*\(eax, edx, ecx, 4\))"));
}

TEST_F(Conventions, TheCodeDecidesBetweenMicrosoftAndSystemVNotTheContainer) {
  const std::string source = preamble + R"(
KEEP int AS(ms_abi) windows(int a, int b, int c, int d, int e) { return a * b + c * d + e; }
KEEP int AS(ms_abi) two(int a, int b) { return a - b; }
KEEP double AS(sysv_abi) system_v(int a, int b, double c) { return a * b + c; }
)";
  for (const std::string& compiler : {linux64, mingw64}) {
    for (const char* level : {"-O0 ", "-O2 "}) {
      SCOPED_TRACE(compiler + level);
      build(compiler + level, "mixed.c", source);
      EXPECT_EQ(verdict("windows"), "ms64(rcx, rdx, r8, r9, 8)");
      EXPECT_EQ(verdict("two"), "ms64(rcx, rdx, 0)");
      EXPECT_EQ(verdict("system_v"), "sysv64(rdi, rsi, xmm0, 0)");
    }
  }
}

TEST_F(Conventions, WhatTheCodeLeavesOpenIsSaidToBeOpen) {
  build(microsoft32 + "-O2 ", "open.c", preamble + R"(
KEEP int nothing(void) { return sink; }
KEEP int AS(thiscall) ecx_alone(int* self) { return *self; }
KEEP int ignores_last(int a, int b) { return a; }
KEEP int AS(thiscall) first(int* self, int a) { return *self + a; }
KEEP int AS(thiscall) ignores_this(int* self, int a) { return a + 2; }
KEEP int AS(thiscall) third(int* self, int a) { return *self - a; }
void* const table[] = {first, ignores_this, third};
)");
  EXPECT_EQ(verdict("nothing"), "cdecl(0)");
  EXPECT_THAT(function("nothing")["also_fits"], ::testing::Contains("stdcall"));
  EXPECT_EQ(verdict("ecx_alone"), "thiscall(ecx, 0)");
  EXPECT_THAT(function("ecx_alone")["also_fits"], ElementsAre("fastcall"));
  EXPECT_EQ(verdict("ignores_last"), "cdecl(4)");
  EXPECT_EQ(function("ignores_last")["lower_bound"], true);
  EXPECT_THAT(function("ignores_last")["also_fits"], IsEmpty());
  EXPECT_EQ(verdict("ignores_this"), "thiscall(ecx, 4)");
  EXPECT_THAT(function("ignores_this")["also_fits"], ElementsAre("stdcall"));
  EXPECT_THAT(explanation("ignores_this"), HasSubstr("table of virtual functions"));
}

TEST_F(Conventions, FindsVariadicsAndWhereResultsAre) {
  const std::string source = preamble + R"(
KEEP int sum(int count, ...) {
  __builtin_va_list rest;
  __builtin_va_start(rest, count);
  while (count-- > 0) sink += __builtin_va_arg(rest, int);
  return sink;
}
KEEP double half(int a) { return a / 2.0; }
KEEP long long wide(int a) { return (long long)a * sink; }
KEEP void nothing(void) { sink = 1; }
long long total;
KEEP void caller(void) { nothing(); sink = sum(1, 2) + sum(2, 3, 4) + half(1); total = wide(2); }
)";
  for (const std::string& compiler : {microsoft32, linux32, microsoft64, linux64}) {
    SCOPED_TRACE(compiler);
    const bool is_wide = compiler == microsoft64 || compiler == linux64;
    build(compiler + "-O1 ", "results.c", source);
    const auto result = [&](const char* name) { return function(name)["result"]["locations"]; };
    EXPECT_EQ(function("sum")["variadic"], true);
    EXPECT_EQ(function("half")["variadic"], false);
    EXPECT_THAT(result("half"), ElementsAre(is_wide ? "xmm0" : "st0"));
    EXPECT_EQ(result("wide").dump(), is_wide ? R"(["rax"])" : R"(["eax","edx"])");
    EXPECT_THAT(result("nothing"), IsEmpty());
  }
}

TEST_F(Conventions, ARegisterThatIsSetForALaterCallIsNoArgumentOfAnEarlierOne) {
  assemble(R"(
caller:   mov ecx, 1; call first; call second; call member
          mov ecx, 2; push 3; call plain; add esp, 4; ret
first:    inc dword ptr [count]; ret
second:   dec dword ptr [count]; ret
member:   mov eax, [ecx]; ret
plain:    mov eax, [esp+4]; mov [count], eax; ret
          .data
count:    .long 0
)");
  EXPECT_EQ(verdict("first"), "cdecl(0)");
  EXPECT_EQ(verdict("member"), "thiscall(ecx, 0)");
  EXPECT_EQ(verdict("plain"), "cdecl(4)");
}

TEST_F(Conventions, SmallStructsComeBackInTwoRegisters) {
  const std::string source = preamble + R"(
struct Mixed { int a; double b; };
struct Turned { double a; int b; };
struct Floats { float a, b, c; };
struct Padded { float a; double b; };
KEEP struct Mixed mixed(int a, double b) { return (struct Mixed){a, b * sink}; }
KEEP struct Turned turned(int a, double b) { return (struct Turned){b * sink, a}; }
KEEP struct Floats floats(struct Floats it) { it.c += 1; return it; }
KEEP struct Padded padded(double b) { return (struct Padded){sink, b}; }
KEEP struct Mixed uncalled(void) { return (struct Mixed){sink, sink}; }
KEEP double single(int a, double b) { return a * b; }
KEEP void caller(void) {
  struct Mixed m = mixed(sink, sink); sink = m.a + m.b;
  struct Turned t = turned(sink, sink); sink = t.a + t.b;
  struct Floats f = floats((struct Floats){sink, sink, sink}); sink = f.a + f.c;
  struct Padded p = padded(sink); sink = p.a + p.b;
  sink = single(sink, sink);
}
)";
  const auto summary = [&](const char* name) {
    const nlohmann::json& found = function(name);
    return verdict(name) + (found["variadic"] ? "..." : "") + found["result"]["locations"].dump();
  };
  for (const char* compiler : {"gcc -O0", "gcc -O2", "clang -O0", "clang -O2"}) {
    SCOPED_TRACE(compiler);
    build(compiler + linux64.substr(3), "pairs.c", source);
    EXPECT_EQ(summary("mixed"), R"(sysv64(rdi, xmm0, 0)["rax","xmm0"])");
    EXPECT_EQ(summary("turned"), R"(sysv64(rdi, xmm0, 0)["rax","xmm0"])");
    EXPECT_EQ(summary("floats"), R"(sysv64(xmm0, xmm1, 0)["xmm0","xmm1"])");
    EXPECT_EQ(summary("padded"), R"(sysv64(xmm0, 0)["xmm0","xmm1"])");
    EXPECT_EQ(summary("uncalled"), R"(sysv64(0)["rax","xmm0"])");
    EXPECT_EQ(summary("single"), R"(sysv64(rdi, xmm0, 0)["xmm0"])");
  }
  EXPECT_THAT(explanation("mixed"), HasSubstr("reads the result in xmm0:rax"));
  const nlohmann::json declared = read(
      "cairn conventions --declarations named.dll mixed floats > pairs.h &&"
      " cairn abi --json --header pairs.h");
  EXPECT_THAT(declared[0]["result"]["locations"], ElementsAre("rax", "xmm0"));
  EXPECT_THAT(declared[1]["result"]["locations"], ElementsAre("xmm0", "xmm1"));
}

TEST_F(Conventions, AnArgumentThatIsOnlyStoredIsExplained) {
  build(linux64 + "-O0 ", "stores.c", "void stores(int a) {}");
  EXPECT_THAT(explanation("stores"), HasSubstr("rdi is copied to the stack as the caller left it"));
}

TEST_F(Conventions, AColdPartThatStartsWithALandingPadIsNoFunction) {
  build(linux64 + "-O2 ", "pad.s", R"(
pad:  .cfi_startproc; .cfi_lsda 0x1b, table
      nop; .cfi_def_cfa_offset 32; mov %rax, %rbx; ud2; .cfi_endproc
      .section .gcc_except_table, "a"
table: .byte 255, 255, 1, 0
)");
  EXPECT_EQ(function("pad").value("part", false), true);
}

TEST_F(Conventions, ATableWithNoBoundEndsWhereItsEntriesStopMakingSense) {
  build(linux64, "table.s", R"(
choose: .cfi_startproc
        lea table(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax
one:    mov $0x9008c2, %eax; ret  # From its second byte, this is `ret 0x9008`.
two:    xor %eax, %eax; ret
        .cfi_endproc
        .section .rodata
table:  .long one - table, two - table, one + 1 - table
)");
  EXPECT_EQ(verdict("choose"), "sysv64(rdi, 0)");
}

TEST_F(Conventions, ARegisterThatIsKeptInAnotherAndSwappedBackIsNoArgument) {
  build(linux64, "vendor.s", R"(
vendor: .cfi_startproc
        mov %edi, %eax; mov %rbx, %rsi; cpuid; xchg %rbx, %rsi; mov %esi, %eax; ret
        .cfi_endproc
)");
  EXPECT_EQ(verdict("vendor"), "sysv64(rdi, 0)");
}

TEST_F(Conventions, ConstantsMergedWithTheCodeAreNoFunctions) {
  build(microsoft32 + "-O1 -Wl,/merge:.rdata=.text ", "merged.c", preamble + R"(
const unsigned char key[] = {0x01, 0x1e, 0x31, 0xf8, 0xc3};  // add [esi], ebx; xor eax, edi; ret
static int callback(int a) { return a * sink; }
__declspec(dllexport) const void* pick(int n) { return n ? (void*)key : (void*)callback; }
)");
  EXPECT_EQ(verdict("callback"), "cdecl(4)");
  EXPECT_EQ(functions.size(), 2U);
}

TEST_F(Conventions, AgreesWithTheDeclarationsOfGeneratedFunctions) {
  const Outcome outcome = folder.run(
      "CAIRN=$(command -v cairn) python3 -B \"$CAIRN_SOURCE/bench/conventions_generated.py\""
      " --count 12");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("12 of 12 right"));
}

}  // namespace
}  // namespace cairn::testing
