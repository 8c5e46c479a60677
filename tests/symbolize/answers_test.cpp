// The answers, against llvm-symbolizer where it is right and against the source where it is not.

#include "symbolize/fixture.hpp"

namespace cairn::testing {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::HasSubstr;

class Compilers : public Shapes, public ::testing::WithParamInterface<const char*> {};

TEST_P(Compilers, EveryInstructionAgreesWithLlvm) {
  build(GetParam(), "p");
  const std::string addresses = instructions("p");
  const std::vector<std::string> answers = cairn_answers("p", addresses);
  EXPECT_EQ(answers, llvm_answers("p", addresses));
  EXPECT_THAT(answers, Contains(ContainsRegex("area.*shapes.hpp:6:.*\n.*twice.*shapes.hpp:10:")));
}

INSTANTIATE_TEST_SUITE_P(
    Symbolize, Compilers,
    ::testing::Values("g++ -O0 -g", "g++ -O2 -gdwarf-2", "g++ -O2 -gdwarf-3", "g++ -O2 -gdwarf-4",
                      "g++ -O2 -gdwarf-5", "g++ -O2 -g -gdwarf64", "g++ -O2 -g -gz",
                      "g++ -O2 -g -m32", "g++ -O2 -g -flto -fuse-ld=gold",
                      "g++ -Os -g -Wl,-Ttext-segment=0x7000000", "g++ -O2 -g -fdebug-types-section",
                      "clang++ -O0 -g", "clang++ -O2 -gdwarf-2",
                      "clang++ -O2 -gdwarf-4 -ffunction-sections",
                      "clang++ -O2 -gdwarf-5 -ffunction-sections",
                      "clang++ -O2 -gline-tables-only "
                      "-fdebug-info-for-profiling",
                      "clang++ -O2 -g -flto -fuse-ld=lld",
                      "clang++ -O2 -g --target=aarch64-linux-gnu -fuse-ld=lld",
                      "clang++ -O2 -g --target=riscv32-linux-gnu -mno-relax -fuse-ld=lld"));

class Linkers : public Symbolize, public ::testing::WithParamInterface<const char*> {};

TEST_P(Linkers, DiscardedCodeDoesNotShadowLiveCode) {
  std::string dead =
      "volatile int v;\nstatic inline void put(int n) { v = n; }\nvoid dead(void) {\n";
  for (int number = 0; number < 1500; ++number) dead += "put(" + std::to_string(number) + ");\n";
  write("p.c", dead + "}\nint main(void) { return v; }\n");
  output_of(std::string(GetParam()) +
            " -O1 -pie -fPIE -ffunction-sections -Wl,--gc-sections p.c -o p");
  EXPECT_THAT(lines_of(output_of("cairn symbolize -fips -e p", instructions("p", "<main>"))),
              Each("main at p.c:1505"));
  EXPECT_THAT(lines_of(output_of("cairn symbolize -i -e p", instructions("p", "<_start>"))),
              Each(::testing::Not(HasSubstr("p.c"))));
}

INSTANTIATE_TEST_SUITE_P(Symbolize, Linkers,
                         ::testing::Values("gcc -gdwarf-4", "gcc -g", "gcc -g -fuse-ld=gold",
                                           "gcc -g -fuse-ld=lld", "clang -gdwarf-4", "clang -g",
                                           "clang -g -fuse-ld=gold", "clang -g -fuse-ld=lld"));

class Folders : public Symbolize, public ::testing::WithParamInterface<const char*> {};

TEST_P(Folders, AFoldedTwinKeepsItsOwnFileAndLine) {
  write("left.h", "__attribute__((noinline)) int left(int n) { return n * 77 + 5; }\n");
  write("right.h", "\n\n__attribute__((noinline)) int right(int n) { return n * 77 + 5; }\n");
  write("main.c",
        "int left(int), right(int);\nint main(int n, char** v) { return left(n) + right(n); }");
  write("left.c", "#include \"left.h\"\n");
  write("right.c", "#include \"right.h\"\n");
  write("both.c", "#include \"left.h\"\n#include \"right.h\"\n");
  for (const std::string sources : {"left.c right.c", "both.c"}) {
    output_of(GetParam() + (" -g -O1 -ffunction-sections -Wl,--icf=all main.c -o p " + sources));
    ASSERT_EQ(output_of("nm p | awk '/ (left|right)$/ { print $1 }' | sort -u | wc -l"), "1\n");
    const auto answers =
        lines_of(output_of("cairn symbolize -fps -e p", instructions("p", "<(left|right)>")));
    ASSERT_FALSE(answers.empty());
    EXPECT_THAT(answers, Each(::testing::AnyOf("left at left.h:1", "right at right.h:3")));
  }
}

INSTANTIATE_TEST_SUITE_P(Symbolize, Folders,
                         ::testing::Values("gcc -fuse-ld=gold", "gcc -fuse-ld=lld",
                                           "clang -fuse-ld=gold", "clang -fuse-ld=lld"));

TEST_F(Symbolize, LinkTimeInliningNamesTheInlinedFunctionAndItsFile) {
  write("a.c", "volatile int v;\nvoid store(int n) {\n  v = n;\n}\n");
  write("b.c", "void store(int);\nint main(int n, char** v) {\n  store(n);\n}\n");
  for (const std::string compiler : {"gcc", "clang -fuse-ld=lld"}) {
    output_of(compiler + " -g -O2 -flto a.c b.c -o p");
    EXPECT_THAT(output_of("cairn symbolize -fips -e p", instructions("p", "<main>")),
                HasSubstr("store at a.c:3\n (inlined by) main at b.c:3\n"));
  }
}

TEST_F(Symbolize, ManyAddressesAtOnceGetTheAnswersThatEachGetsAlone) {
  const std::string libc = lines_of(output_of("gcc -print-file-name=libc.so.6")).at(0);
  const std::string addresses = output_of("nm -D --defined-only " + libc +
                                          " | awk '$2 == \"T\" && NR % 40 == 0 { print $1 }'");
  const std::string together = output_of("cairn symbolize -afi -e " + libc, addresses);
  EXPECT_EQ(together, output_of("xargs -n 1 cairn symbolize -afi -e " + libc, addresses));
  EXPECT_THAT(together, ContainsRegex("\\.c:[0-9]+"));
}

}  // namespace
}  // namespace cairn::testing
