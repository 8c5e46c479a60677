// What all commands have in common: help, the manual page, completions, statuses and outputs.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/workspace.hpp"

namespace cairn::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;

class CommandLine : public ::testing::Test, public Workspace {
 protected:
  std::vector<std::string> commands() const {
    return lines_of(output_of("cairn --help | awk '/^  [a-z]+  / { print $1 }'"));
  }

  std::vector<std::string> offers_of_bash(const std::string& words) const {
    return lines_of(
        output_of("source <(cairn generate bash); compopt() { :; }; COMP_WORDS=(" + words + R"sh()
      COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
      _cairn cairn "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\n' "${COMPREPLY[@]}")sh"));
  }
};

TEST_F(CommandLine, EachHelpHasAnExampleAndEachOptionIsInTheManualPage) {
  ASSERT_THAT(commands(), IsSupersetOf({"trace", "stack", "rars", "abi"}));
  const Outcome manual = run("cairn generate man | groff -man -ww -Tascii -P-cbou -rLL=200n");
  EXPECT_EQ(manual.err, "");
  for (const std::string& command : commands()) {
    const std::string help = output_of("cairn " + command + " --help");
    EXPECT_THAT(help, HasSubstr("\nExample")) << command;
    for (const std::string& option : lines_of(run("grep -oE -- '--[a-z-]+'", help).out)) {
      EXPECT_THAT(manual.out, HasSubstr(option)) << command;
    }
  }
}

TEST_F(CommandLine, AWrongCallIsStatus2AndAMissingFileStatus1) {
  for (const std::string command : {"trace", "view", "stack", "disasm", "riscv", "conventions"}) {
    const Outcome wrong = run("cairn " + command + " --nonsense");
    EXPECT_EQ(wrong.status, 2) << command;
    EXPECT_THAT(wrong.err, HasSubstr("--nonsense"));
    EXPECT_EQ(run("cairn " + command).status, 2) << command;
    const Outcome missing = run("cairn " + command + " ./absent");
    EXPECT_EQ(missing.status, 1) << command;
    EXPECT_THAT(missing.err, HasSubstr("./absent"));
    EXPECT_EQ(wrong.out + missing.out, "");
  }
}

TEST_F(CommandLine, BashCompletesCommandsOptionsAndChoices) {
  EXPECT_THAT(offers_of_bash("cairn s"), ElementsAre("stack", "symbolize"));
  EXPECT_THAT(offers_of_bash("cairn stack --lo"), ElementsAre("--locals"));
  EXPECT_THAT(offers_of_bash("cairn view --format su"), ElementsAre("summary"));
}

TEST_F(CommandLine, FishCompletesCommandsOptionsAndChoices) {
  const auto offers = [this](const std::string& line) {
    return output_of("HOME=$PWD fish -Nc 'cairn generate fish | source; complete -C \"" + line +
                     "\"' | cut -f1");
  };
  EXPECT_EQ(offers("cairn sy"), "symbolize\n");
  EXPECT_EQ(offers("cairn stack --lo"), "--locals\n");
  EXPECT_EQ(offers("cairn view --format su"), "summary\n");
}

TEST_F(CommandLine, ZshCompletesCommandsOptionsAndChoices) {
  // Completion needs a terminal. Here `cairn` only reports the words that it was given.
  write("type.zsh", R"(zmodload zsh/zpty; zpty shell zsh -f
    zpty -w shell 'fpath+=($PWD); autoload compinit; compinit -u -D; cairn() { echo $* >>words }'
    zpty -w shell $'cairn sy\t' $'\ncairn stack --lo\t' $'\ncairn view --format su\t' $'\nexit'
    zpty -r shell >/dev/null)");
  EXPECT_EQ(
      output_of(
          "cairn generate zsh >_cairn; TERM=xterm timeout 60 zsh -f type.zsh || true; cat words"),
      "symbolize\nstack --locals\nview --format summary\n");
}

TEST_F(CommandLine, AClosedPipeEndsQuietly) {
  output_of("cairn trace -o run.cairn $CAIRN_SOURCE/examples/fact.c");
  for (const std::string words :
       {"view run.cairn", "disasm /bin/true", "conventions /bin/true", "symbolize -e /bin/sh 1"}) {
    const Outcome outcome =
        run("mkfifo p; exec 3<>p 4>p 3<&-; rm p; trap '' PIPE; cairn " + words + " >&4");
    EXPECT_THAT(outcome.err, ::testing::Not(HasSubstr("cannot write"))) << words;
    EXPECT_EQ(outcome.status, 141) << words;
  }
}

TEST_F(CommandLine, AnOutputAppearsWholeOrNotAtAllThroughALinkToo) {
  output_of(
      "cairn trace -o run.cairn $CAIRN_SOURCE/examples/fact.c; mkdir out; "
      "echo before >out/page; ln -s page out/link");
  for (const std::string output : {"out/page", "out/link"}) {
    EXPECT_NE(run("ulimit -f 1 -c 0; cairn view run.cairn --format html -o " + output).status, 0);
    EXPECT_EQ(output_of("ls out; cat out/page"), "link\npage\nbefore\n");
  }
  EXPECT_THAT(output_of("cairn view run.cairn -o out/link; test -L out/link; cat out/page"),
              HasSubstr("fact(n=5)"));
}

}  // namespace
}  // namespace cairn::testing
