// What compilers write with -S must compute what the same C does on this machine.
#include <gtest/gtest.h>

#include "support/workspace.hpp"

namespace cairn::testing {
namespace {

// It has jump tables, anchors, strings, constants of each size, names that are also registers, a
// branch too far for its instruction, and all that makes a compiler call its library.
constexpr std::string_view program = R"(
typedef unsigned long long u64;
typedef long long i64;
#ifdef __riscv
static void put(int c) {
  register int a0 __asm__("a0") = c, a7 __asm__("a7") = 11;
  __asm__ volatile("ecall" : : "r"(a0), "r"(a7));
}
#else
#include <stdio.h>
#define put putchar
#endif
__attribute__((noinline)) void f1(u64 v) {
  for (int i = 60; i >= 0; i -= 4) put("0123456789abcdef"[v >> i & 15]);
  put('\n');
}
struct Big { char text[200]; short n; } s1 = {"tab\t\"q\"\\\x01\xfe;#", -2}, t0;
static int counts[70];
_Thread_local int own = 7;
const char* const names[] = {"one", "two", s1.text + 3};
volatile i64 values[] = {0x123456789abcdef, -77, 1LL << 40, -0x7fffffffffffff01, 3, 0xffffffff};
volatile double real = 2.5;
volatile int sink;
__attribute__((noinline)) int pick(int k, int x) {
  switch (k) {
    case 0: return x * 77; case 1: return x / (k + sink + 2); case 2: return x ^ 0x12345; case 3: return own++;
    case 4: return counts[x & 63]++; case 5: return names[x & 1][1]; default: return -x;
  }
}
#define X4(s) s s s s
int main(void) {
  t0 = s1;
  __builtin_memmove(t0.text + 1, t0.text, sink + 20);
  __builtin_memset(t0.text + 30, 'x', sink + 5);
  f1(__builtin_memcmp(t0.text, s1.text, sink + 9) > 0);
  f1(__builtin_strlen(t0.text) + t0.n + (unsigned char)names[sink + 2][6]);
  for (int i = 0; i < 6; ++i) {
    for (int j = 0; j < 6; ++j) {
      i64 a = values[i], b = values[j];
      f1(a / b ^ a % b ^ (u64)a / b * 3 ^ (u64)a % b * 5 ^ (u64)a * b);
      f1((u64)a << (b & 63) ^ a >> (b & 63) ^ (u64)a >> (b & 63) << 1);
      f1(pick(i + j / 5, j * 1000 + 1) + 0x1234567800000fffULL);
    }
    if (i & 1) { X4(X4(X4(X4(X4(sink++;))))) sink = 0; }
  }
  f1((int)(real * 1.1e3 + (float)real / 0.3f));
  return 5;
}
)";

TEST(Compiled, AssemblyFromClangRunsAsTheNativeProgram) {
  const Workspace workspace;
  workspace.write("a.c", program);
  const Outcome native = workspace.run("cc -w a.c && ./a.out");
  ASSERT_EQ(native.status, 5) << native.err;
  for (const std::string flags : {"--target=riscv32 -march=rv32gc -O0 -g",
                                  "--target=riscv32 -march=rv32ifd -Oz -msave-restore",
                                  "--target=riscv64 -march=rv64gc -O2 -fPIE -g",
                                  "--target=riscv64 -march=rv64ifd -Os -msave-restore"}) {
    const Outcome ours =
        workspace.run("clang -w -S " + flags + " a.c && cairn riscv --no-check a.s");
    EXPECT_EQ(ours.out, native.out) << flags;
    EXPECT_EQ(ours.status, 5) << flags;
    EXPECT_EQ(ours.err, "") << flags;
  }
}

}  // namespace
}  // namespace cairn::testing
