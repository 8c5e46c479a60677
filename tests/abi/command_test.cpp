// `cairn abi`, on declarations whose answers are published, and against code that compilers emit.
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "support/workspace.hpp"

namespace cairn::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string microsoft32 = "--target i686-pc-windows-msvc ";
const std::string microsoft64 = "--target x86_64-pc-windows-msvc ";
const std::string mingw32 = "--target i686-w64-mingw32 ";
const std::string linux32 = "--target i686-linux-gnu ";

class Abi : public ::testing::Test {
 protected:
  nlohmann::json functions(const std::string& words) const {
    return nlohmann::json::parse(folder.output_of("cairn abi --json " + words))["functions"];
  }

  // Of the last function: "ecx *stack+0 -> eax,edx; callee pops 4 of 4". A star is an address.
  std::string places(const std::string& words) const {
    const auto describe = [](const nlohmann::json& value) {
      std::string text;
      for (const std::string place : value["locations"]) text += (text.empty() ? "" : ",") + place;
      return (value["indirect"] ? "*" : "") + text;
    };
    const nlohmann::json function = functions(words).back();
    std::string text;
    for (const nlohmann::json& parameter : function["parameters"])
      text += describe(parameter) + ' ';
    text += "-> " + describe(function["result"]);
    if (function["stack_bytes"] == 0) return text;
    return text + "; " + function["cleanup"].get<std::string>() + ", ret " +
           function["popped_bytes"].dump() + " of " + function["stack_bytes"].dump();
  }

  std::string refusal(const std::string& command, int status = 1) const {
    const Outcome outcome = folder.run(command);
    EXPECT_EQ(outcome.status, status) << command;
    EXPECT_EQ(outcome.out, "") << command;
    return outcome.err;
  }

  Workspace folder;
};

TEST_F(Abi, FastcallUsesEcxAndEdxAndRegparmStartsWithEax) {
  const std::string fastcall = "'int __fastcall f(int a, int b, int c)'";
  for (const std::string& target : {microsoft32, mingw32, linux32}) {
    EXPECT_EQ(places(target + fastcall), "ecx edx stack+0 -> eax; callee, ret 4 of 4");
  }
  EXPECT_EQ(functions(microsoft32 + fastcall)[0]["symbol"], "@f@12");
  EXPECT_EQ(places(linux32 + "'__attribute__((regparm(3))) int f(int a, int b, int c)'"),
            "eax edx ecx -> eax");
  EXPECT_EQ(places(linux32 + "'void f(void (*g)(int) __attribute__((regparm(3))))'"),
            "stack+0 -> ; caller, ret 0 of 4");
}

TEST_F(Abi, ThiscallCalleePopsOnWindowsUnlessVariadicAndLinuxUsesCdecl) {
  const std::string method = "'struct A { int f(int a, int b); }'";
  for (const std::string& target : {microsoft32, mingw32}) {
    EXPECT_EQ(places(target + method), "ecx stack+0 stack+4 -> eax; callee, ret 8 of 8");
    EXPECT_EQ(places(target + "'struct A { int f(int a, ...); }'"),
              "stack+0 stack+4 -> eax; caller, ret 0 of 8");
  }
  EXPECT_EQ(places(linux32 + method), "stack+0 stack+4 stack+8 -> eax; caller, ret 0 of 12");
  EXPECT_EQ(functions(linux32 + method)[0]["convention"], "cdecl");
}

TEST_F(Abi, HiddenPointersDifferByPlatform) {
  const std::string pair = "'struct P { int a, b; }; struct P f(int n)'";
  EXPECT_EQ(places(linux32 + pair), "stack+4 -> *stack+0; caller, ret 4 of 8");
  EXPECT_EQ(places(microsoft32 + pair), "stack+0 -> eax,edx; caller, ret 0 of 4");
  EXPECT_EQ(places(microsoft64 + "'struct P { int a; }; struct A { P f(int n); }'"),
            "rcx r8 -> *rdx");
  EXPECT_EQ(places("--target aarch64-linux-gnu 'struct B { long a[3]; }; struct B f(int n)'"),
            "x0 -> *x8");
}

TEST_F(Abi, ItaniumAndMicrosoftDisagreeOnWhatIsTrivial) {
  const std::string destructor = "'struct D { ~D(); int a; }; D f(D d)'";
  EXPECT_EQ(places(destructor), "*rsi -> *rdi");
  EXPECT_EQ(places(microsoft64 + destructor), "rdx -> *rcx");
  EXPECT_EQ(places(microsoft32 + destructor), "stack+4 -> *stack+0; caller, ret 0 of 8");
  const std::string hidden = "'class H { int a; }; H f(H h)'";
  EXPECT_EQ(places(hidden), "rdi -> rax");
  EXPECT_EQ(places(microsoft64 + hidden), "rdx -> *rcx");
  EXPECT_EQ(places("'struct M { M(M&&) = default; int a; }; void f(M m)'"), "rdi -> ");
  EXPECT_EQ(places("'struct N { N(const N&) = delete; int a; }; void f(N n)'"), "*rdi -> ");
  EXPECT_EQ(functions(microsoft32 + destructor)[0]["symbol"], "??1D@@QAE@XZ");
}

TEST_F(Abi, LooksIntoTemplatesAndTheirBases) {
  EXPECT_EQ(places("'template <class T> struct W : T { int k; }; struct F { double d; };"
                   "template <class T> struct X : W<T> {}; W<F> f(X<F> x)'"),
            "xmm0,rdi -> xmm0,rax");
  EXPECT_EQ(places("'std::pair<double, int> f(std::span<int> s)'"), "rdi,rsi -> xmm0,rax");
}

TEST_F(Abi, RiscvDefaultsAsClangDoesAndTakesAVariant) {
  const std::string text = " 'double f(float x, double y)'";
  EXPECT_EQ(places("--target riscv32-unknown-elf" + text), "a0 a1,a2 -> a0,a1");
  EXPECT_EQ(places("--target riscv32-unknown-elf --abi ilp32f" + text), "fa0 a0,a1 -> a0,a1");
  EXPECT_EQ(places("--target riscv64-linux-gnu" + text), "fa0 fa1 -> fa0");
  EXPECT_EQ(places("--target riscv32 --varargs 'long long, float' 'void f(int n, ...)'"),
            "a0 a2,a3 a4,a5 -> ");
}

TEST_F(Abi, EmptyTypesCountAsGccHasThem) {
  const std::string riscv = "--target riscv32-linux-gnu --abi ilp32d ";
  EXPECT_EQ(places(riscv + "'struct S { float x; int n; union {} u; }; void f(struct S s)'"),
            "a0,a1 -> ");
  EXPECT_EQ(places(riscv + "'struct S { float x; union {} u; }; void f(struct S s)'"), "fa0 -> ");
  EXPECT_EQ(
      functions(riscv +
                "'typedef long long L; struct __attribute__((aligned(16))) E {};"
                " void f(L a, L b, L c, L d, int e, struct E gap, int g)'")[0]["parameters"][6]
                                                                           ["locations"][0],
      "stack+16");
  EXPECT_EQ(places("--target aarch64-linux-gnu 'struct E {}; union U { E e; double d; }; void f(U)'"
                   " -x c++"),
            "x0 -> ");
}

TEST_F(Abi, VectorcallCountsAFloatThatAHiddenPointerDisplaces) {
  EXPECT_EQ(
      places(
          "--target x86_64-pc-windows-msvc 'typedef double D; struct R { int m[4]; };"
          " struct P { D x, y; }; struct R __vectorcall f(D a, D b, D c, struct P p, D d, D e)'"),
      "xmm1 xmm2 xmm3 *stack+32 xmm5 stack+48 -> *rcx; caller, ret 0 of 24");
}

TEST_F(Abi, SystemCallsHaveTheirOwnRegisters) {
  const std::string text = "--abi syscall 'long f(int a, int b, int c, void *d)'";
  EXPECT_EQ(places(text), "rdi rsi rdx r10 -> rax");
  EXPECT_EQ(places(linux32 + text), "ebx ecx edx esi -> eax");
  EXPECT_THAT(folder.output_of("cairn abi --target riscv64 " + text),
              AllOf(HasSubstr("li a7, __NR_f"), HasSubstr("ecall")));
  EXPECT_THAT(refusal("cairn abi --abi syscall 'int f(double x)'"), HasSubstr("'double'"));
}

TEST_F(Abi, IsCUnlessOnlyCppParses) {
  EXPECT_EQ(functions("'int f(size_t n, uint8_t b)'")[0]["symbol"], "f");
  EXPECT_EQ(functions("'bool f(bool b)'")[0]["symbol"], "f");
  EXPECT_THAT(folder.output_of("cairn abi 'bool f(bool *b)'"), HasSubstr("bool f(bool *b)"));
  EXPECT_EQ(functions("'wchar_t f(char16_t c)'")[0]["symbol"], "f");
  EXPECT_EQ(functions("'bool f(bool &b)'")[0]["symbol"], "_Z1fRb");
  folder.write("flag.hpp", "bool f(bool b);");
  EXPECT_EQ(functions("--header flag.hpp")[0]["symbol"], "_Z1fb");
  EXPECT_EQ(functions("'int f(int &n)'")[0]["symbol"], "_Z1fRi");
  EXPECT_EQ(functions("-x c++ 'int f(int n)'")[0]["symbol"], "_Z1fi");
}

TEST_F(Abi, ReadsHeadersAsPeopleSaveThem) {
  folder.write("my headers/inner.h", "typedef WIDE number;\nint inner(void);\n");
  folder.write("root/usr/include/rooted.h", "int rooted(void);\n");
  folder.write(
      "API.H",
      "\xef\xbb\xbf#include <inner.h>\r\n#include <rooted.h>\r\n// caf\xe9\r\nstruct O;\r\n"
      "void own(number n);\r\nvoid own(number);\r\nvoid opaque(struct O o);");
  const std::string words = "-I 'my headers' -DWIDE=double --sysroot root --header API.H ";
  EXPECT_EQ(functions(words).size(), 1U);
  EXPECT_EQ(places(words), "xmm0 -> ");
  EXPECT_THAT(folder.run("cairn abi " + words).err, HasSubstr("left out opaque"));
  EXPECT_EQ(functions(words + "rooted")[0]["name"], "rooted");
  EXPECT_EQ(places("--header stdlib.h ldiv"), "rdi rsi -> rax,rdx");
  EXPECT_THAT(folder.output_of("echo 'int piped(int);' | cairn abi --header /dev/stdin"),
              HasSubstr("int piped(int)"));
}

TEST_F(Abi, ExplainsTheStackAndBothSidesOfTheCall) {
  EXPECT_THAT(folder.output_of("cairn abi " + microsoft32 + "'int __stdcall f(int a, double b)'"),
              AllOf(HasSubstr("esp+8  | b, 8 bytes     |  stack+4; after the prologue, ebp+12"),
                    HasSubstr("  push b[4..7]\n  push b[0..3]\n  push a\n  call _f@12"),
                    HasSubstr("push ebp"), HasSubstr("ret 12"), Not(HasSubstr("add esp"))));
  EXPECT_THAT(folder.output_of("cairn abi " + microsoft64 + "'void f(int, int, int, int, int e)'"),
              AllOf(HasSubstr("rsp+40  | e "), HasSubstr("sub rsp, 32"), HasSubstr("add rsp, 48")));
}

TEST_F(Abi, ComparesTargetsAndListsRegisters) {
  EXPECT_THAT(
      folder.output_of("cairn abi --abi sysv64 --abi ms64 'void f(double x, int n)' | tr -s ' '"),
      AllOf(HasSubstr(" x xmm0 xmm0\n"), HasSubstr(" n rdi rdx\n")));
  EXPECT_THAT(
      folder.output_of("CAIRN_LIBCLANG=absent cairn abi --target riscv64-linux-gnu | tr -s ' '"),
      AllOf(HasSubstr(" ra return address caller\n"), HasSubstr(" fs1 saved callee\n"),
            HasSubstr(" a1 argument 2, result 2 caller\n"),
            HasSubstr(" gp global pointer nobody\n")));
}

TEST_F(Abi, RefusesBadInputWithItsCause) {
  EXPECT_THAT(
      refusal("cairn abi 'int f(int a, flaot b)'"),
      HasSubstr("1:14: error: unknown type name 'flaot'\nint f(int a, flaot b);\n             ^"));
  EXPECT_THAT(refusal("cairn abi 'int f(\033[2J)'"), Not(HasSubstr("\033")));
  EXPECT_THAT(refusal("cairn abi 'struct S; void f(struct S s)'"), HasSubstr("incomplete"));
  EXPECT_THAT(refusal("cairn abi 'int x'"), HasSubstr("declares no function"));
  EXPECT_THAT(refusal("cairn abi --target arm64-apple-macos"), HasSubstr("arm64-apple-macos"));
  EXPECT_THAT(refusal("cairn abi --abi lp64"), HasSubstr("sysv64, ms64"));
  EXPECT_THAT(refusal("cairn abi --header absent.h"), HasSubstr("absent.h"));
  EXPECT_THAT(refusal("cairn abi --header /dev/null"), HasSubstr("neither a file nor a pipe"));
  EXPECT_THAT(refusal("cairn abi --header stdio.h absent"), HasSubstr("no function 'absent'"));
  EXPECT_THAT(refusal("CAIRN_LIBCLANG=absent cairn abi 'int f()'"), HasSubstr("libclang-dev"));
  EXPECT_THAT(refusal("cairn abi -x rust 'int f()'", 2), HasSubstr("c or c++"));
}

TEST_F(Abi, AgreesWithCompiledCodeOnRandomSignatures) {
  const Outcome outcome = folder.run(
      R"(ulimit -c 0; CAIRN=$(command -v cairn) python3 -B "$CAIRN_SOURCE/bench/abi_accuracy.py" --count 80)");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_EQ(lines_of(outcome.out).size(), 13U) << outcome.out;
}

}  // namespace
}  // namespace cairn::testing
