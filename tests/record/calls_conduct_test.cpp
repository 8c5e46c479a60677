// Under --calls a program behaves as it does untraced, and its calls balance.
#include <algorithm>
#include <array>

#include "record/calls_harness.hpp"

namespace cairn::testing {
namespace {

TEST_F(Calls, ValuesAreShownAsSourceWouldWriteThem) {
  for (const char* compiler : {"c++", "clang++ -std=c++17 -fstandalone-debug"}) {
    SCOPED_TRACE(compiler);
    build_program("values.cpp", "", compiler);
    const Lines expected = {
        "flip(point={x = 1, y = -2}) = {x = -2, y = 1}",
        "first(point={x = -2, y = 1}, unused=5) = -2",
        R"(ninth(a=1, b=2, c=3, d=4, e=5, f=6, g=-7, h=8.5, i="nine") = "nine")",
        R"(heavier(mixed={weight = 1.5, name = "lead"}, more=0.25) = {weight = 1.75, name = "lead"})",
        std::string(R"(bump(large={cells = {1, 2, 3, 4}, label = "large"}))") +
            R"( = {cells = {1, 2, 3, 5}, label = "large"})",
        "halve(value=5.0) = 2.5",
        "square(value=1099511627776) = 1208925819614629174706176",
        "other(colour=red, really=true, mark='x') = green",
        std::string(R"(greet(name="a name too long to be kept inline", end="!"))") +
            R"( = "hello a name too long to be kept inline!")",
        "total(numbers={1, 2, 3}) = 6",
        R"(printf("%g %s\n", 1.75, "nine") = 10)"};
    EXPECT_THAT(record_unchanged().ended, IsSupersetOf(expected));
  }
}

TEST_F(Calls, StringsAreCopiedAtTheCallAndCutAt98Characters) {
  build(R"(
    void see(const char* text) {}
    int main(void) {
      char text[200] = "old";
      see(text);
      memset(text, 'x', 199);
      see(text);
      text[98] = 0;
      see(text);
      puts("done");
    })");
  const std::string start = "see(text=\"" + std::string(98, 'x');
  EXPECT_THAT(record_unchanged("--only see").ended,
              ElementsAre(R"(see(text="old"))", start + "x\"...)", start + "\")"));
}

TEST_F(Calls, EveryWayOutOfAFunctionLeavesTheFramesBalanced) {
  for (const char* flags : {"-O0", "-O2", "-O2 -static", "-Os -no-pie -fcf-protection"}) {
    SCOPED_TRACE(flags);
    build_program("leaps.cpp", flags, "c++");
    const Replay trace = record_unchanged();
    EXPECT_THAT(trace.ended, IsSupersetOf({"thrower(value=1) unwound", "rethrower(value=1) unwound",
                                           "jumper(depth=3) unwound", "handler(signal=10)",
                                           "handler(signal=12) unwound", "ping(count=5000) = 42",
                                           "ping(count=0) = 42", "yield(which=?) = 11"}));
    EXPECT_EQ(std::ranges::count(trace.entered, "signal handler"), 2);
    EXPECT_THAT(trace.entered, Contains("by_text"));
    EXPECT_EQ(std::ranges::count(trace.entered, "tail pong"), flags[2] == '0' ? 0 : 2500);
    EXPECT_THAT(lines_of(output_of("cairn view t.cairn --only main --depth 2")),
                Contains(StartsWith("├─ checkpoint(")).Times(6));
  }
}

TEST_F(Calls, LanguageCoroutinesResume) {
  build(R"(
    #include <coroutine>
    struct Task {
      struct promise_type {
        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
      };
      std::coroutine_handle<> handle;
    };
    __attribute__((noipa)) void say(int n) { printf("%d\n", n); }
    Task count() { for (int n = 0; n < 3; n++) { say(n); co_await std::suspend_always{}; } }
    int main() { for (Task task = count(); !task.handle.done();) task.handle.resume(); })",
        "-std=c++20 -O2", "c++");
  const Replay trace = record_unchanged();
  EXPECT_THAT(trace.ended, IsSupersetOf({"say(n=0)", "say(n=1)", "say(n=2)"}));
  EXPECT_THAT(trace.ended, Not(Contains(EndsWith("unwound"))));
}

TEST_F(Calls, EveryRegisterAndFlagSurvivesAndUnsafeFunctionsAreListed) {
  for (const char* options : {"", "--depth 3", "--skip calls_twice"}) {
    SCOPED_TRACE(options);
    build_program("registers.c", "-O2");
    const Outcome outcome = run_both_ways(options);
    EXPECT_THAT(outcome.out, AllOf(StartsWith("kept\n"), Not(HasSubstr("changed"))));
    EXPECT_THAT(outcome.err,
                HasSubstr("not recorded: has_data: the program reads or writes its code"));
    EXPECT_THAT(
        replay().notes,
        ElementsAre(HasSubstr("has_data"), HasSubstr("finds_itself: a call enters its middle"),
                    HasSubstr("skips_prefix: a jump lands inside an instruction")));
    EXPECT_THAT(counts(),
                IsSupersetOf({Pair("shuffle", 5), Pair("sum_to", 1), Pair("interpret", 1)}));
  }
  run_both_ways();
  EXPECT_THAT(counts(), IsSupersetOf({Pair("one_byte", 15), Pair("three_bytes", 15)}));
}

TEST_F(Calls, WideVectorsSurvive) {
  build(R"(
    typedef double Wide __attribute__((vector_size(64)));
    __attribute__((noipa)) Wide scale(Wide a, const char* why, Wide b, long double c) { return a * b + (double)c; }
    int main(void) {
      Wide sum = {1, 2, 3, 4, 5, 6, 7, 8};
      for (int i = 0; i < 100000; i++) sum = scale(sum, "grow", sum / sum, i);
      for (int i = 0; i < 8; i++) printf("%f\n", sum[i]);
    })",
        "-O2 -march=native");
  run_both_ways();
  EXPECT_EQ(counts()["scale"], 100000);
}

TEST_F(Calls, ARegisterStaysLiveAcrossAStaticLeaf) {
  build(R"(
    static __attribute__((noinline)) int next(int n) { return n + 1; }
    __attribute__((noipa)) int mix(int a, int b, int c, int d) { return next(a) * b + next(c) * d; }
    int main(int count, char** words) { printf("%d\n", mix(count, 3, 5, 7)); })",
        "-O2");
  EXPECT_THAT(record_unchanged().ended,
              IsSupersetOf({"next(n=1) = 2", "next(n=5) = 6", "mix(a=1, b=3, c=5, d=7) = 48"}));
}

TEST_F(Calls, AJumpToItsOwnEntryIsATailCallAfterAFrameAndOtherwiseALoop) {
  build(R"c(
    __asm__(".text\n.type again, @function\nagain: push %rbx; dec %edi; jz 1f; pop %rbx; jmp again;"
            "1: pop %rbx; ret\n.size again, .-again\n"
            ".type spin, @function\nspin: dec %edi; jnz spin; ret\n.size spin, .-spin");
    void again(int), spin(int);
    int main(void) { again(3); spin(3); puts("done"); })c");
  const Lines expected = {"main", "again", "tail again", "tail again", "spin", "puts"};
  EXPECT_EQ(record_unchanged().entered, expected);
}

TEST_F(Calls, UnpaddedWrappersAreRecorded) {
  std::string source = "int f0(int n) { return n; }\n";
  for (int index = 1; index <= 60; ++index) {
    const std::array arguments = {"n", "n - 1", "n * n * 77 >> 3", "n % 1009", "n / 7 ^ n % 9999"};
    source += "int f" + std::to_string(index) + "(int n) { return f" + std::to_string(index - 1) +
              '(' + arguments[index * index / 7 % 5] + "); }\n";
  }
  build(source + R"(int main(void) { printf("%d\n", f60(5)); })", "-Og -fwrapv -fno-inline");
  const Replay trace = record_unchanged();
  EXPECT_EQ(trace.ended.size(), 63);
  EXPECT_THAT(trace.ended, Not(Contains(EndsWith("unwound"))));
}

TEST_F(Calls, LibraryCallsAreNamedHoweverTheyAreLinked) {
  for (const char* flags : {"", "-Wl,-z,now", "-fno-plt", "-no-pie -fno-pie", "-fuse-ld=lld",
                            "-fcf-protection -Wl,-z,ibtplt"}) {
    SCOPED_TRACE(flags);
    build(
        R"(int main(void) { int (*say)(const char*) = puts; puts(getenv("") ?: "a"); say("b"); })",
        flags);
    EXPECT_THAT(record_unchanged().entered, ElementsAre("main", "getenv", "puts", "puts"));
  }
}

TEST_F(Calls, WithoutDebugInformationThereAreNamesAndTimes) {
  build(R"(void nap(int n) { usleep(n); } int main(void) { nap(20000); puts("up"); })", "-g0");
  EXPECT_THAT(record_unchanged().entered, ElementsAre("main", "nap", "usleep", "puts"));
  EXPECT_THAT(
      output_of("cairn view t.cairn"),
      ::testing::ContainsRegex(R"(nap returned  \[(([2-9][0-9]|[0-9]{3})\.[0-9]+ m|[0-9.]+ )s\])"));
  output_of("strip p");
  EXPECT_THAT(record_unchanged().entered, Contains(StartsWith("sub_")));
}

TEST_F(Calls, TwoCallsOnOneLineReturnToTheirRealAddresses) {
  build(R"(
    void* back(void) { return __builtin_return_address(0); }
    int main(void) { void *a = back(), *b = back(); printf("%lu\n%lu\n", a, b); })",
        "-no-pie");
  const Replay trace = record_unchanged("--only back");
  ASSERT_EQ(trace.return_addresses.size(), 2);
  EXPECT_THAT(lines_of(output_of("./p")), ElementsAre(std::to_string(trace.return_addresses[0]),
                                                      std::to_string(trace.return_addresses[1])));
  EXPECT_NE(trace.return_addresses[0], trace.return_addresses[1]);
}

TEST_F(Calls, AHandlerSeesTheOriginalAddressesAndAWholeBacktrace) {
  for (const char* flags : {"-O0", "-O2"}) {
    SCOPED_TRACE(flags);
    build_program("faults.c", flags);
    const Replay trace = record_unchanged();
    EXPECT_EQ(std::ranges::count(trace.entered, "signal on_fault"), 5);
    EXPECT_THAT(trace.ended,
                IsSupersetOf({R"(is_set(text="xxx"...) = 1)", "is_set(text=0x1234567) = 1",
                              "is_set(text=NULL) = 0", "traps(value=1) = 2"}));
  }
}

TEST_F(Calls, AFastTimerLosesNoCallAndBreaksNoStack) {
  build_program("ticks.c", "-O2");
  const Outcome outcome = run_both_ways("", "./p", "5000");
  EXPECT_EQ(outcome.out, "0 wrong, 0 broken stacks, 0 foreign addresses\n");
  Counts found = counts();
  EXPECT_EQ(outcome.err, "visit " + std::to_string(found["visit"]) + "\ncount_tick " +
                             std::to_string(found["count_tick"]) + '\n');
}

TEST_F(Calls, SixtyFourBusyThreadsLoseNoCall) {
  build_program("threads.cpp", "-O2", "c++");
  run_both_ways();
  EXPECT_THAT(counts(), IsSupersetOf({Pair("leaf", 64 * 40000 + 100 * 10), Pair("work", 164)}));
  EXPECT_THAT(output_of("cairn view t.cairn --thread 165"), HasSubstr("leaf(value=9) = 2"));
}

class Family : public Calls {
 protected:
  Family() {
    output_of("cc -g -shared -fPIC -o libplugin.so -x c -",
              "static int inner(int n) { return n + 7; } int plugin(int n) { return inner(n); }");
    build_program("family.c", "");
  }
};

TEST_F(Family, ForkAndExecWork) {
  const Replay trace = record_unchanged();
  EXPECT_THAT(trace.entered, IsSupersetOf({"fork", "vfork", "system", "plugin", "execl"}));
  EXPECT_THAT(trace.entered, AllOf(Contains("main").Times(2), Not(Contains("inner"))));
  EXPECT_THAT(trace.ended, Contains("triple(value=2) = 6"));
}

TEST_F(Family, AModuleIsTracedEachTimeItIsLoaded) {
  EXPECT_THAT(record_unchanged("--module plugin").ended,
              IsSupersetOf({"inner(n=0) = 7", "plugin(n=0) = 7", "inner(n=1) = 8"}));
  EXPECT_EQ(counts()["plugin"], 2);
}

TEST_F(Family, EveryLibraryCanBeTraced) {
  run_both_ways("--module '*'");
  EXPECT_THAT(counts(), IsSupersetOf({Pair("inner", 2), Pair("waitpid", 3), Pair("dlclose", 2)}));
}

}  // namespace
}  // namespace cairn::testing
