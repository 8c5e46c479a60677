// GNU addr2line's flags, format and protocol, and bad input.

#include "symbolize/fixture.hpp"

namespace cairn::testing {
namespace {

using ::testing::HasSubstr;

class SymbolizeCommand : public Symbolize {
 protected:
  void SetUp() override {
    write("p.cpp", R"(volatile int v;
      namespace n { inline void put(int k) { v = k; } }
      int main(int count, char**) { n::put(count); })");
    output_of("g++ -g -O1 p.cpp -o p");
    main = address_of("p", "main");
  }

  std::string main;
};

TEST_F(SymbolizeCommand, EveryMixOfFlagsPrintsAsAddr2lineDoes) {
  for (unsigned mix = 0; mix < 64; ++mix) {
    std::string words = " -e p " + main + " 0 ffffffffffffffff " + address_of("p", "_start");
    for (unsigned bit = 0; bit < 6; ++bit) {
      if ((mix >> bit & 1) != 0) words += std::string(" -") + "afiCps"[bit];
    }
    EXPECT_EQ(output_of("cairn symbolize" + words), output_of("addr2line" + words)) << words;
  }
  for (const std::string words : {" --exe=p --functions --demangle=auto --inlines main+1",
                                  " -Cfe p -j .text 0x10", " -afiep -b elf64-x86-64 main"}) {
    EXPECT_EQ(output_of("cairn symbolize" + words), output_of("addr2line" + words)) << words;
  }
}

TEST_F(SymbolizeCommand, AnswersEachLineBeforeWaitingForTheNext) {
  write("talk.sh",
        "coproc cairn symbolize -s -e p\n"
        "for address in $1 , $1; do\n"
        "  echo $address >&${COPROC[1]}; read -t 20 -u ${COPROC[0]} reply; echo $reply\n"
        "done");
  EXPECT_EQ(output_of("set -f; bash -f talk.sh " + main), "p.cpp:2\n??:0\np.cpp:2\n");
}

TEST_F(SymbolizeCommand, TakesAddressesAsPeoplePasteThem) {
  std::string upper = main;
  for (char& character : upper) character = static_cast<char>(std::toupper(character));
  EXPECT_EQ(output_of("cairn symbolize -s -e p", "\xef\xbb\xbf" + main + "\r\n \t" + upper +
                                                     " \r\n\nnonsense\n" + main.substr(2)),
            "p.cpp:2\np.cpp:2\n??:0\n??:0\np.cpp:2\n");
}

TEST_F(SymbolizeCommand, JsonHasEveryFrame) {
  const auto answer = nlohmann::json::parse(output_of("cairn symbolize --json -C -e p " + main));
  EXPECT_EQ(answer["address"], main);
  ASSERT_EQ(answer["frames"].size(), 2U);
  EXPECT_EQ(answer["frames"][0]["function"], "n::put");
  EXPECT_EQ(answer["frames"][0]["signature"], "n::put(int)");
  EXPECT_EQ(answer["frames"][0]["inlined"], true);
  EXPECT_EQ(answer["frames"][1]["line"], 3);
}

TEST_F(SymbolizeCommand, WithoutDebugInformationGivesNamesAndOneHint) {
  const Outcome outcome = run("strip -g p && cairn symbolize -f -e p " + main + " " + main);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "main\n??:?\nmain\n??:?\n");
  EXPECT_THAT(lines_of(outcome.err), ::testing::ElementsAre(HasSubstr("-g")));
}

TEST_F(SymbolizeCommand, BadFilesGetOneMessageThatNamesThem) {
  output_of("mkdir folder; head -c 3000 p > cut; echo '#!/bin/sh' > script");
  for (const std::string name : {"missing", "folder", "cut", "script"}) {
    const Outcome outcome = run("cairn symbolize 0 -e " + name);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(lines_of(outcome.err), ::testing::ElementsAre(HasSubstr(name + ": ")));
  }
  EXPECT_EQ(run("cairn symbolize --no-such-flag").status, 2);
  EXPECT_EQ(run("cairn no-such-command").status, 2);
}

TEST_F(SymbolizeCommand, DamageInOneUnitLeavesTheOthersUsable) {
  write("q.c", "int other(void) { return 1; }");
  output_of("gcc -g -O1 p.cpp q.c -o p && objcopy --dump-section .debug_info=info p");
  std::string info = read("info");
  info[4] = 99;  // The first unit's version.
  write("info", info);
  output_of("objcopy --update-section .debug_info=info p");
  const Outcome outcome = run("cairn symbolize -fsp -e p main other");
  EXPECT_EQ(outcome.out, "main at ??:?\nother at q.c:1\n");
  EXPECT_THAT(lines_of(outcome.err), ::testing::ElementsAre(HasSubstr(".debug_info")));
  EXPECT_EQ(outcome.status, 1);
}

TEST_F(SymbolizeCommand, NamesStayText) {
  write("q.c", "#line 7 \"a\\033[2J\\nb.c\"\nint main(void) {}");
  EXPECT_EQ(output_of("clang -g q.c -o q && cairn symbolize -s -e q main"),
            "a\\x1b[2J\\x0ab.c:7\n");
}

}  // namespace
}  // namespace cairn::testing
