// `cairn disasm` on x86, against binutils.
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "support/workspace.hpp"

namespace cairn::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view source = R"(int elsewhere(const char*);
static inline __attribute__((always_inline)) int twice(int n) { return n * elsewhere("x"); }
int total(int n) {
  int sum = 0;
  for (int i = 0; i < n; ++i) {
    sum += twice(i);
  }
  // No code here.
  return sum;
}
int run(int n) { return total(n) + elsewhere("hello\n"); }
)";

class Disasm : public ::testing::Test {
 protected:
  void build(const std::string& compiler) const {
    folder.write("loop.c", source);
    folder.write("other.c", "int elsewhere(const char* text) { return *text; }");
    folder.output_of(compiler + " -shared -fPIC -nostdlib loop.c other.c -o loop.so");
  }

  std::string text(const std::string& words) const {
    return folder.output_of("cairn disasm " + words);
  }

  nlohmann::json json(const std::string& words) const {
    return nlohmann::json::parse(text("--json " + words));
  }

  std::string refusal(const std::string& words, int status = 1) const {
    const Outcome outcome = folder.run("cairn disasm " + words);
    EXPECT_EQ(outcome.status, status) << words;
    return outcome.err;
  }

  static std::string column(const nlohmann::json& listing, const std::string& key) {
    std::string lines;
    for (const nlohmann::json& each : listing["functions"][0]["instructions"])
      lines += (each[key].is_string() ? each[key].get<std::string>() : each[key].dump()) + '\n';
    return lines;
  }

  Workspace folder;
};

TEST_F(Disasm, InstructionsAndLinesAreThoseOfBinutils) {
  for (const char* compiler :
       {"gcc -O0", "gcc -O2", "gcc -m32 -O0", "clang -O2", "clang -m32 -O1"}) {
    SCOPED_TRACE(compiler);
    build(std::string(compiler) + " -gdwarf-4");
    const nlohmann::json listing = json("loop.so total");
    const std::string addresses = column(listing, "address");
    EXPECT_EQ(addresses, folder.output_of("objdump --disassemble=total --no-show-raw-insn loop.so |"
                                          R"( sed -nE 's/^ +([0-9a-f]+):.*/0x\1/p')"));
    EXPECT_EQ(column(listing, "line"),
              folder.output_of(R"(addr2line -e loop.so | sed -E 's/.*:([0-9?]+).*/\1/; s/\?/0/')",
                               addresses));
  }
}

TEST_F(Disasm, AForHeaderHasSeveralRangesAndAllAreListed) {
  for (const char* compiler : {"gcc -g", "gcc -g -m32", "clang -g"}) {
    SCOPED_TRACE(compiler);
    build(compiler);
    const nlohmann::json whole = json("loop.so total");
    std::string expected;
    for (const nlohmann::json& each : whole["functions"][0]["instructions"]) {
      if (each["line"] == 5) expected += each["address"].get<std::string>() + '\n';
    }
    const nlohmann::json line = json("loop.so loop.c:5");
    EXPECT_EQ(column(line, "address"), expected);
    ASSERT_EQ(line["ranges"].size(), 2U);
    EXPECT_NE(line["ranges"][0]["end"], line["ranges"][1]["start"]);
    const std::string step = line["ranges"][1]["start"];
    EXPECT_THAT(text("loop.so " + step),
                AllOf(ContainsRegex(step + " is on .*loop.c:5"), HasSubstr("=> " + step)));
  }
}

TEST_F(Disasm, NamesCallsAndMarksReturnAddresses) {
  for (const char* compiler : {"gcc -g", "gcc -g -m32", "gcc -g -fno-plt", "gcc -g -m32 -fno-plt",
                               "i686-w64-mingw32-gcc -g", "x86_64-w64-mingw32-gcc -g"}) {
    build(compiler);
    EXPECT_THAT(text("loop.so run"),
                AllOf(HasSubstr("loop.c:11  int run(int n)"), HasSubstr(R"("hello\n")"),
                      HasSubstr("; return address from total"),
                      HasSubstr("; return address from elsewhere"), HasSubstr("; prologue")))
        << compiler;
  }
}

TEST_F(Disasm, AnInlinedFunctionIsFoundInItsCaller) {
  build("gcc -g -O2");
  EXPECT_THAT(text("loop.so twice"), AllOf(HasSubstr("total:"), HasSubstr("[inlined twice")));
}

TEST_F(Disasm, CompilesSourcesAndSpeaksEitherSyntax) {
  const std::string fact = "\"$CAIRN_SOURCE/examples/fact.c\" ";
  EXPECT_THAT(text(fact), AllOf(HasSubstr("fact:"), HasSubstr("main:"), HasSubstr("mov rbp, rsp"),
                                HasSubstr("call printf"), Not(HasSubstr("_start"))));
  EXPECT_THAT(text(fact + "fact --syntax att"),
              AllOf(HasSubstr("mov %rsp, %rbp"), Not(HasSubstr("main:"))));
  text(fact + "--html page.html");
  EXPECT_THAT(folder.read("page.html"), HasSubstr("<html"));
}

TEST_F(Disasm, AStrippedFileHasTheNotesOfItsConventions) {
  folder.output_of(
      "clang --target=i686-pc-windows-msvc -Os -msse2 -shared -nostdlib -fuse-ld=lld -Wl,/noentry"
      " \"$CAIRN_SOURCE/examples/products.c\" -o products.dll");
  EXPECT_THAT(text("products.dll"),
              AllOf(HasSubstr("sub_10001000:\n  ; cdecl: 20 bytes on the stack"),
                    HasSubstr("call sub_10001000"),
                    ContainsRegex("add esp, 0x14 +; return address from sub_10001000; .*five"),
                    HasSubstr("ecx is read before it is written")));
  EXPECT_EQ(json("products.dll sub_10001000")["functions"].size(), 1U);
}

TEST_F(Disasm, SourceIsShownAsTextHoweverItWasSaved) {
  folder.write("my file.C", "\xef\xbb\xbfint main() {\r\n\treturn 0; // \x1b[2J caf\xe9\r\n}");
  EXPECT_THAT(
      text("'my file.C' 'my file.C:2'"),
      AllOf(HasSubstr("my file.C:2  return 0; //"), Not(HasSubstr("\x1b")), Not(HasSubstr("\r"))));
}

TEST_F(Disasm, AFunctionWithAnUnwindEntryAndNoSizeIsListedOnce) {
  folder.write("set.c", "int g; __declspec(dllexport) void set(int a) { g = a; }");
  for (const std::string machine : {"i686", "x86_64"}) {
    folder.output_of(machine + "-w64-mingw32-gcc -O2 -shared set.c -o set.dll");
    EXPECT_EQ(json("set.dll set")["functions"][0]["instructions"].size(),
              machine == "i686" ? 3U : 2U);
  }
}

TEST_F(Disasm, SaysWhetherCompilingOrLinkingFailed) {
  folder.write("main.c", "int absent(void); int main(void) { return absent(); }");
  folder.write("broken.c", "nonsense");
  folder.output_of("cc -c main.c");
  EXPECT_THAT(refusal("main.o"), HasSubstr("main.o: does not link"));
  EXPECT_THAT(refusal("main.c"), HasSubstr("main.c: does not link"));
  EXPECT_THAT(refusal("main.c broken.c"), HasSubstr("cairn: broken.c: does not compile"));
}

TEST_F(Disasm, SaysWhyALineOfRiscvAssemblyHasNothingToShow) {
  folder.write("count.asm", "main: li a0, 1\n# No code here.\nret\n");
  EXPECT_THAT(text("count.asm count.asm:3"), HasSubstr("ret"));
  EXPECT_THAT(refusal("count.asm count.asm:2"), HasSubstr("no code at line 2; line 3 has some"));
  EXPECT_THAT(refusal("count.asm cont.asm:1"), HasSubstr("did you mean"));
}

TEST_F(Disasm, SaysWhyThereIsNothingToShow) {
  build("gcc -g");
  EXPECT_THAT(refusal("loop.so totl"), AllOf(HasSubstr("no function matches"), HasSubstr("total")));
  EXPECT_THAT(refusal("loop.so loop.c:8"), HasSubstr("no code at line 8; line 9 has some"));
  EXPECT_THAT(refusal("loop.so lop.c:5"), HasSubstr("no source file matches"));
  EXPECT_THAT(refusal("loop.so 0x999999"), HasSubstr("no function holds the address 0x999999"));
  EXPECT_THAT(refusal("loop.so --syntax gas", 2), HasSubstr("intel or att"));
  build("gcc");
  EXPECT_THAT(refusal("loop.so loop.c:5"), HasSubstr("compile it with -g"));
  build("aarch64-linux-gnu-gcc");
  EXPECT_THAT(refusal("loop.so"), HasSubstr("is for AArch64"));
}

}  // namespace
}  // namespace cairn::testing
