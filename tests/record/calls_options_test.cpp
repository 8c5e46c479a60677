// What --calls records when it is narrowed, and what it keeps when things go wrong.
#include "record/calls_harness.hpp"

namespace cairn::testing {
namespace {

// Makes COUNT calls of `tick`, and then ends as its second argument says.
constexpr const char* ticking = R"(
  long tick(long n, long noise) { return n; }
  int deep(int n) { return deep(n + 1) + 1; }
  void finish(char how) {
    if (how == 'c') *(volatile int*)0 = 1;
    if (how == 'k') kill(getpid(), SIGKILL);
    if (how == 'o') deep(0);
    if (how == 'i') kill(getppid(), SIGINT), pause();
    if (how == 'e') _exit(9);
  }
  void loop(long count) { for (long n = 0; n < count; n++) tick(n, n * n * n * 2654435761); }
  int main(int count, char** words) { loop(atol(words[1])); finish(words[2][0]); puts("done"); })";

constexpr const char* nested = R"(
  int leaf(int n) { return n; }
  int middle(int n) { return leaf(n) + leaf(n + 1); }
  int top(int n) { return middle(n); }
  int main(void) { printf("%d\n", top(1)); leaf(9); })";

TEST_F(Calls, OnlySkipAndDepthNarrowTheRecording) {
  build(nested);
  const std::pair<const char*, Lines> cases[] = {
      {"", {"main", "top", "middle", "leaf", "leaf", "printf", "leaf"}},
      {"--only middle", {"middle"}},
      {"--only 'm*' --only printf", {"main", "middle", "printf"}},
      {"--skip middle --skip printf", {"main", "top", "leaf", "leaf", "leaf"}},
      {"--only 'm*' --skip main", {"middle"}},
      {"--depth 1", {"main"}},
      {"--depth 2", {"main", "top", "printf", "leaf"}},
      {"--depth 2 --skip top", {"main", "middle", "printf", "leaf"}},
      {"--depth 1000", {"main", "top", "middle", "leaf", "leaf", "printf", "leaf"}},
  };
  for (const auto& [options, entered] : cases) {
    EXPECT_EQ(record_unchanged(options).entered, entered) << options;
  }
}

TEST_F(Calls, WhatIsLeftOutIsNotTouched) {
  build(R"(
    int left_out(int n) { return n * 3; }
    int kept(int n) { return n; }
    int main(int count, char** words) {
      const unsigned char* volatile code = (void*)left_out;
      for (int i = 0; i < 12; i++) printf("%02x", code[i]);
      return kept(0);
    })");
  EXPECT_THAT(record_unchanged("--only kept").entered, ElementsAre("kept"));
  EXPECT_THAT(record_unchanged("--skip left_out").entered, Contains("kept"));
}

TEST_F(Calls, DepthRecoversFromEveryLeap) {
  const auto lines_of_view = [&](const std::string& options) {
    return output_of("cairn view t.cairn --format jsonl " + options +
                     R"( | grep '"call"' | grep -o '"depth.*"function":"[^"]*')");
  };
  // With coroutines Cairn counts the depth, and without them the program does while it can.
  for (const char* flags : {"-O2", "-O2 -DWITHOUT_COROUTINES"}) {
    build_program("leaps.cpp", flags, "c++");
    for (const char* options : {"--depth 2", "--depth 3"}) {
      run_both_ways();
      const std::string expected = lines_of_view(options);
      run_both_ways(options);
      EXPECT_EQ(lines_of_view(""), expected) << flags << ' ' << options;
    }
  }
}

TEST_F(Calls, APatternNeedsNoScopeOrTemplateArguments) {
  build(R"(
    namespace shapes { template <typename T> T area(T side) { return side * side; } }
    int main() { printf("%d\n", shapes::area(3)); })",
        "", "c++");
  EXPECT_THAT(record_unchanged("--only area").ended, ElementsAre("shapes::area<int>(side=3) = 9"));
}

TEST_F(Calls, WrongOptionsAndIdlePatternsAreNamed) {
  build(nested);
  for (const char* words : {"--calls --last 5X", "--calls --last 0", "--calls --depth 0",
                            "--only main", "--calls --from main"}) {
    const Outcome outcome = run(std::string("cairn trace ") + words + " ./p");
    EXPECT_EQ(outcome.status, 2) << words;
    EXPECT_EQ(outcome.out, "");
  }
  EXPECT_EQ(run_both_ways("--only nothing --module libnone").err,
            "cairn: --only nothing matched no function\n"
            "cairn: --module libnone matched no library that was loaded\n");
}

TEST_F(Calls, EveryEndingKeepsAllCallsAndIsTold) {
  build(ticking);
  const std::tuple<std::string, int, const char*> endings[] = {
      {"crash", 139, "Killed by SIGSEGV"}, {"kill", 137, "Killed by SIGKILL"},
      {"overflow", 139, "deep -> deep"},   {"interrupt", 130, "Interrupted"},
      {"exit", 9, "Exited with status 9"},
  };
  for (const auto& [how, status, words] : endings) {
    SCOPED_TRACE(how);
    EXPECT_EQ(run("ulimit -c 0; cairn trace --calls -o t.cairn ./p -- 100000 " + how).status,
              status);
    EXPECT_THAT(counts(), IsSupersetOf({Pair("tick", 100000), Pair("finish", 1)}));
    EXPECT_THAT(output_of("cairn view t.cairn"), HasSubstr(words));
  }
}

TEST_F(Calls, LastKeepsWhatLedToACrash) {
  build(ticking);
  const Recording recording = record("--calls --last 64K ./p -- 1000000 crash", 139);
  EXPECT_THAT(recording.err, AllOf(HasSubstr("finish at"), HasSubstr("main at")));
  EXPECT_THAT(read("t.cairn").size(), AllOf(::testing::Gt(32 << 10), ::testing::Lt(72 << 10)));
  const Lines& entered = recording.trace.entered;
  ASSERT_GT(entered.size(), 1000);
  EXPECT_THAT(Lines(entered.begin(), entered.begin() + 2),
              ElementsAre("earlier main", "earlier loop"));
  EXPECT_EQ(entered.back(), "finish");

  // No gap: the results count up to the last.
  std::size_t number = 1000000 - (recording.trace.ended.size() - 1);
  for (const std::string& call : recording.trace.ended) {
    ASSERT_THAT(call, number < 1000000 ? EndsWith(" = " + std::to_string(number))
                                       : EndsWith("loop(count=?)"));
    ++number;
  }
}

TEST_F(Calls, ASlowDiskMakesTheProgramWait) {
  build(ticking);
  EXPECT_EQ(output_of("mkfifo slow; (exec <slow; sleep 0.5; cat >t.cairn) &\n"
                      "cairn trace --calls -o slow ./p -- 500000 return; wait"),
            "done\n");
  EXPECT_EQ(counts()["tick"], 500000);
}

TEST_F(Calls, AFullDiskKeepsWhatFitsAndSaysSo) {
  build(ticking);
  const Outcome outcome = run("ulimit -f 300; cairn trace --calls -o t.cairn ./p -- 500000 return");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "done\n");
  EXPECT_THAT(outcome.err, HasSubstr("t.cairn: cannot write: File too large"));
  EXPECT_GT(counts()["tick"], 10000);
  EXPECT_THAT(output_of("cairn view t.cairn"), HasSubstr("The trace ends here, as Cairn failed"));
}

TEST_F(Calls, WhenCairnIsKilledTheFileIsReadable) {
  build(R"(
    int tick(int n) { return n; }
    int main(void) {
      tick(7);
      system("until cairn view t.cairn 2>&1 | grep -q 'tick.*= 7'; do sleep 0.05; done");
      kill(getppid(), SIGKILL);
      pause();
    })");
  const Recording recording = record("--calls ./p", 137);
  EXPECT_THAT(recording.trace.ended, Contains("tick(n=7) = 7"));
  EXPECT_EQ(recording.trace.ending.cause, trace::Cause::cut_short);
}

TEST_F(Calls, TheSummaryHasOneRowForCopiesOfAFunction) {
  write("shared.h", "static int twice(int n) { return 2 * n; }\n");
  write("other.c", "#include \"shared.h\"\nint other(void) { return twice(1); }\n");
  build(
      "#include \"shared.h\"\n"
      R"(int main(void) { printf("%d", twice(other())); printf("%s.", ""); })",
      "other.c");
  run_both_ways();
  EXPECT_THAT(lines_of(output_of("cairn view t.cairn --format summary")),
              IsSupersetOf({EndsWith(" 2  twice"), EndsWith(" 2  printf")}));
}

}  // namespace
}  // namespace cairn::testing
