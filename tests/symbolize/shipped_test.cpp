// Debug information as distributions and build systems ship it.

#include "symbolize/fixture.hpp"

namespace cairn::testing {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* inlined_area = "area.*shapes.hpp:6:.*\n.*twice.*shapes.hpp:10:";

// Makes `p` from `whole`.
class Repacked : public Shapes, public ::testing::WithParamInterface<const char*> {};

TEST_P(Repacked, GivesTheSameAnswers) {
  build("g++ -O2 -g", "whole");
  output_of(GetParam());
  const std::string addresses = instructions("whole");
  EXPECT_EQ(cairn_answers("p", addresses), cairn_answers("whole", addresses));
  EXPECT_EQ(run("cairn symbolize -e p", addresses).err, "");
}

INSTANTIATE_TEST_SUITE_P(
    Symbolize, Repacked,
    ::testing::Values("objcopy --only-keep-debug --compress-debug-sections whole p.debug && "
                      "objcopy --strip-all --add-gnu-debuglink=p.debug whole p",
                      "objcopy --compress-debug-sections=zstd whole p && readelf -t p | grep ZSTD",
                      "cp whole p && cp whole q && dwz -m shared.debug p q",
                      "cp whole p && cp whole q && dwz -5 -m shared.debug p q"));

TEST_F(Shapes, WithoutItsSupplementaryFileItStillGivesLines) {
  build("g++ -O2 -g", "whole");
  output_of("cp whole p && cp whole q && dwz -m shared.debug p q && rm shared.debug");
  const Outcome alone = run("cairn symbolize -e p", instructions("whole"));
  EXPECT_EQ(alone.out, output_of("cairn symbolize -e whole", instructions("whole")));
  EXPECT_THAT(alone.err, HasSubstr("shared.debug"));
}

class Split : public Shapes, public ::testing::WithParamInterface<const char*> {};

TEST_P(Split, GivesTheAnswersOfTheUnsplitFile) {
  const std::string compiler = GetParam();
  build(compiler, "whole");
  output_of(compiler + " -gsplit-dwarf -fno-exceptions -c main.cpp other.cpp && " + compiler +
            " -nostdlib -static main.o other.o -o p");
  const std::string addresses = instructions("whole");
  const std::vector<std::string> expected = cairn_answers("whole", addresses);
  ASSERT_THAT(expected, Contains(ContainsRegex(inlined_area)));
  EXPECT_EQ(cairn_answers("p", addresses), expected);

  output_of("mkdir moved && mv p *.dwo moved");
  EXPECT_EQ(cairn_answers("moved/p", addresses), expected);

  // llvm-dwp 14 cannot pack GCC's DWARF 5, and GNU's dwp no DWARF 5 at all.
  if (compiler.starts_with("g++ -O2 -gdwarf-5")) return;
  output_of("cd moved && llvm-dwp *.dwo -o p.dwp && rm *.dwo");
  EXPECT_EQ(cairn_answers("moved/p", addresses), expected);
}

INSTANTIATE_TEST_SUITE_P(Symbolize, Split,
                         ::testing::Values("g++ -O2 -gdwarf-4", "g++ -O2 -gdwarf-5",
                                           "clang++ -O2 -gdwarf-4 -ffunction-sections",
                                           "clang++ -O2 -gdwarf-5 -ffunction-sections"));

TEST_F(Shapes, ADwoOfAnotherBuildIsNeverUsed) {
  output_of("g++ -O2 -g -gsplit-dwarf -c main.cpp other.cpp && g++ -nostdlib -static *.o -o p");
  output_of(
      "sed -i s/twice/thrice/g *.cpp parts/* && g++ -O2 -g -gsplit-dwarf -c main.cpp other.cpp");
  const Outcome outcome = run("cairn symbolize -fi -e p", instructions("p"));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, Not(HasSubstr("thrice")));
  EXPECT_THAT(outcome.out, HasSubstr("shapes.hpp:6"));
  EXPECT_THAT(outcome.err, HasSubstr("another build"));
}

class Unlinked : public Shapes, public ::testing::WithParamInterface<const char*> {};

TEST_P(Unlinked, AgreesWithLlvm) {
  output_of(std::string(GetParam()) + " -fno-exceptions -c other.cpp");
  const std::string addresses = instructions("other.o");
  const std::vector<std::string> answers = cairn_answers("other.o", addresses);
  EXPECT_EQ(answers, llvm_answers("other.o", addresses));
  EXPECT_THAT(answers, Contains(ContainsRegex(inlined_area)));
}

INSTANTIATE_TEST_SUITE_P(Symbolize, Unlinked,
                         ::testing::Values("g++ -O1 -g -gz", "g++ -O1 -gdwarf-4 -m32 -fno-pic",
                                           "clang++ -O2 -g --target=aarch64-linux-gnu",
                                           "clang++ -O2 -gdwarf-4 --target=riscv64-linux-gnu"));

TEST_F(Shapes, TypeUnitsInAnObjectFileHideNothing) {
  output_of("g++ -O1 -g -c other.cpp && g++ -O1 -g -fdebug-types-section -c other.cpp -o types.o");
  EXPECT_EQ(cairn_answers("types.o", instructions("types.o")),
            cairn_answers("other.o", instructions("types.o")));
}

TEST_F(Symbolize, EachSectionOfAModuleCountsFromZero) {
  write("m.c",
        "int usual(void) { return 1; }\n"
        "__attribute__((section(\".init.text\"))) int early(void) { return 2; }\n");
  output_of(
      "gcc -g -c m.c && ld -r m.o -o m.ko && objcopy --only-keep-debug m.ko m.debug && "
      "objcopy --strip-debug --add-gnu-debuglink=m.debug m.ko stripped.ko");
  for (const std::string file : {"m.ko", "stripped.ko"}) {
    EXPECT_EQ(output_of("cairn symbolize -afps 4 -e " + file),
              "0x0000000000000004: usual at m.c:1\n");
    EXPECT_EQ(output_of("cairn symbolize -afps -j .init.text 4 -e " + file),
              "0x0000000000000004: early at m.c:2\n");
    EXPECT_EQ(output_of("cairn symbolize -fps early+4 -e " + file), "early at m.c:2\n");
  }
}

TEST_F(Shapes, ReadsMinGwsDwarfInPe) {
  for (const std::string machine : {"x86_64", "i686"}) {
    output_of("clang++ --target=" + machine +
              "-w64-mingw32 -O2 -g -fno-exceptions -nostdlib "
              "-fuse-ld=lld -Wl,-e," +
              (machine == "i686" ? "_" : "") + "_start main.cpp other.cpp -o p.exe");
    const std::string addresses = instructions("p.exe", "other|start");
    const std::vector<std::string> answers = cairn_answers("p.exe", addresses);
    EXPECT_EQ(answers, llvm_answers("p.exe", addresses));
    EXPECT_THAT(answers, Contains(ContainsRegex(inlined_area)));
  }
}

TEST_F(Symbolize, MiniDebugInfoAddsToTheExportedNames) {
  write("p.c", "static int inner(int n) { return n; }\nint outer(int n) { return inner(n); }\n");
  output_of(
      "gcc -shared -fPIC p.c -o whole && objcopy --only-keep-debug whole mini && "
      "objcopy -S --keep-symbol=inner mini && xz mini && "
      "objcopy --strip-all --add-section .gnu_debugdata=mini.xz whole p");
  for (const std::string name : {"inner", "outer"}) {
    EXPECT_EQ(lines_of(run("cairn symbolize -f -e p " + address_of("whole", name)).out).at(0),
              name);
  }
}

TEST_F(Symbolize, ALineTableThatGoesBackwardsLeavesTheRestRight) {
  write("p.s", R"(
    .globl _start
_start: .fill 64, 1, 0x90
    .section .debug_abbrev
    .byte 1, 0x11, 0, 0x10, 0x17, 0x11, 0x01, 0x12, 0x0b, 0, 0, 0
    .section .debug_info
    .long 2f - 1f
1:  .short 4; .long 0; .byte 8, 1; .long 0; .quad _start; .byte 64
2:  .section .debug_line
    .macro row offset
    .byte 0, 9, 2; .quad _start + \offset; .byte 3, 1, 1
    .endm
    .long 3f - 1f
1:  .short 2; .long 2f - 4f
4:  .byte 1, 1, -5, 14, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0; .asciz "p.c"; .byte 0, 0, 0, 0
2:  row 16; row 24; row 0; row 8; .byte 2, 8, 0, 1, 1
    row 32; .byte 3, 40; row 40; .byte 2, 24, 0, 1, 1
3:
)");
  output_of("gcc -nostdlib -static p.s -o p");
  EXPECT_EQ(output_of("cairn symbolize -e p _start+1 _start+9 _start+17 _start+33 _start+63"),
            "p.c:4\np.c:5\np.c:2\np.c:2\np.c:43\n");
}

TEST_F(Symbolize, DemanglesRustsAndMicrosoftsNames) {
  const std::vector<std::pair<std::string, std::string>> names = {
      {"_ZN4shop4cart25Basket$LT$T$C$$u20$u8$GT$5total17h0123456789abcdefE",
       "shop::cart::Basket<T, u8>::total"},
      {"_RNvNtCs1234_4shop4cart5total", "shop::cart::total"},
      {"?total@Basket@shop@@QEBAHH@Z", "shop::Basket::total(int) const"},
      {"_ZN4shop17hold_for_checkoutEv", "shop::hold_for_checkout()"},
      {"_Rest", "_Rest"}};
  for (const auto& [mangled, plain] : names) {
    write("p.s", "_start: nop\n\"" + mangled + "\": ret\n");
    output_of("clang -nostdlib -static p.s -o p");
    EXPECT_EQ(lines_of(run("cairn symbolize -fC -e p _start+1").out).at(0), plain);
  }
}

class Debuginfod : public Symbolize {
 protected:
  void SetUp() override {
    write("p.c", "int main(void) {\n  return *(volatile int*)0;\n}\n");
    output_of("mkdir served && gcc -g p.c -o served/p && strip served/p -o p");
  }

  // Runs `commands` while `server`, started in the background, listens on $port of loopback.
  Outcome with_server(const std::string& server, const std::string& commands) const {
    return run(
        "port=$(python3 -c 'import socket; s = socket.socket(); s.bind((\"127.0.0.1\", 0)); "
        "print(s.getsockname()[1])')\n" +
        server +
        " >server.log 2>&1 &\n"
        "trap \"kill -9 $!\" EXIT; disown\nunset http_proxy HTTP_PROXY all_proxy ALL_PROXY\n"
        "export DEBUGINFOD_URLS=http://127.0.0.1:$port DEBUGINFOD_CACHE_PATH=$PWD/cache\n" +
        commands);
  }
};

TEST_F(Debuginfod, ServesDebugFilesAndSourcesOnlyWhenAsked) {
  const Outcome outcome = with_server("debuginfod -p $port -d :memory: -F served", R"(
    for try in $(seq 600); do
      rm -rf cache; debuginfod-find source p $PWD/p.c >/dev/null 2>&1 && break; sleep 0.1
    done
    mv p.c gone.c
    DEBUGINFOD_URLS= cairn symbolize -s -e p )" + address_of("served/p", "main") + R"(
    cairn symbolize -s -e p )" + address_of("served/p", "main") + "\ncairn stack ./p");
  EXPECT_THAT(outcome.out, ::testing::StartsWith("??:0\np.c:1\n"));
  EXPECT_THAT(outcome.out, HasSubstr("2 | return *(volatile int*)0;"));
}

TEST_F(Debuginfod, AServerThatDoesNotAnswerIsNamedOnce) {
  const Outcome outcome = with_server(
      "python3 -c \"import socket, time; s = socket.create_server(('127.0.0.1', $port)); "
      "open('ready', 'w'); time.sleep(300)\"",
      "until [ -e ready ]; do sleep 0.05; done; cp p q\n"
      "$CAIRN_BUILD/libexec/cairn/llvm-symbolizer 'p 0x1' 'q 0x1'");
  EXPECT_EQ(outcome.out, "??\n??:0:0\n\n??\n??:0:0\n\n");
  EXPECT_THAT(lines_of(outcome.err), ::testing::ElementsAre(HasSubstr("no answer in 5 s")));
}

}  // namespace
}  // namespace cairn::testing
