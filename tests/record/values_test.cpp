// What a trace says that variables, arguments and results hold, and what it must not say.
#include "record/harness.hpp"

namespace cairn::testing {
namespace {

using ::testing::EndsWith;

TEST_F(Record, ArgumentsAndResultsAreShownAsSourceWritesThem) {
  for (const char* compiler : {"cc", "clang"}) {
    SCOPED_TRACE(compiler);
    build(R"(
      struct Point { int x; double y; };
      struct Big { long a, b, c; };
      struct Bits { unsigned low : 3; int high : 5; };
      enum Colour { RED, GREEN };
      struct Point move(struct Point p, float by) { p.y += by; return p; }
      struct Big grow(struct Big b) { b.c *= 2; return b; }
      long double half(long double v) { return v / 2; }
      __int128 square(__int128 v) { return v * v; }
      bool is(enum Colour c, char letter, const char* s, struct Bits b) { return c == GREEN; }
      int seventh(int a, int b, int c, int d, int e, int f, int g) { return g; }
      int main(void) {
        printf("%g %ld %Lg %d\n", move((struct Point){1, 2.5}, 0.25f).y, grow((struct Big){1, 2, 3}).c,
               half(3), (int)(square(1L << 40) >> 70));
        return is(GREEN, 'q', "hi\n", (struct Bits){5, -3}) + seventh(1, 2, 3, 4, 5, 6, -1);
      })",
          "", compiler);
    EXPECT_THAT(
        record_faithfully().ended,
        IsSupersetOf({"move(p={x = 1, y = 2.5}, by=0.25) = {x = 1, y = 2.75}",
                      "grow(b={a = 1, b = 2, c = 3}) = {a = 1, b = 2, c = 6}", "half(v=3.0) = 1.5",
                      "square(v=1099511627776) = 1208925819614629174706176",
                      R"(is(c=GREEN, letter='q', s="hi\n", b={low = 5, high = -3}) = true)",
                      "seventh(a=1, b=2, c=3, d=4, e=5, f=6, g=-1) = -1",
                      R"(printf("%g %ld %Lg %d\n", 2.75, 6, 1.5, 1024) = 16)"}));
  }
}

TEST_F(Record, StringsVectorsAndReferencesShowTheirContents) {
  build(R"(
    #include <algorithm>
    #include <string>
    #include <vector>
    std::string twice(std::string s) { return s + s; }
    int first(const std::vector<int>& v, int& count) { return ++count, v[0]; }
    bool before(int a, int b) { return a < b; }
    int main() {
      std::string empty, text = twice("abc");
      text += ", and more than fits in the object";
      std::vector<int> numbers;
      for (int n : {3, 1, 2}) numbers.push_back(n);
      std::sort(numbers.begin(), numbers.end(), before);
      int count = 7;
      return first(numbers, count) - 1;
    })",
        "", "c++");
  const Replay trace = record_faithfully();
  EXPECT_THAT(trace.ended, IsSupersetOf({R"(twice(s="abc") = "abcabc")", "before(a=1, b=3) = true",
                                         "first(v={1, 2, 3}, count=7) = 1"}));
  EXPECT_THAT(trace.entered,
              AllOf(Contains(StartsWith("std::sort<")), Not(Contains(HasSubstr("__sort")))));
  EXPECT_THAT(history_of("main", "empty"), Contains(R"("")"));
  EXPECT_THAT(history_of("main", "text"),
              IsSupersetOf({R"("abcabc")", R"("abcabc, and more than fits in the object")"}));
  EXPECT_THAT(history_of("main", "numbers"), IsSupersetOf({"{}", "{3}", "{3, 1, 2}", "{1, 2, 3}"}));
  EXPECT_THAT(record("--step-into std::sort ./p").trace.entered,
              Contains(StartsWith("std::__sort<")));
}

TEST_F(Record, VariablesChangeAsTheProgramRuns) {
  for (const char* compiler : {"cc", "clang"}) {
    SCOPED_TRACE(compiler);
    build(R"(
      int total = 40;
      int work(int n) {
        int later;
        int squares[n];
        for (int i = 0; i < n; i++) squares[i] = i * i;
        n = 9;
        later = squares[2];
        return total += later;
      }
      int main(void) { return work(3) - 44; })",
          "", compiler);
    record_faithfully();
    EXPECT_THAT(history_of("work", "n"), AllOf(Contains("3"), Contains("9")));
    EXPECT_THAT(history_of("work", "later"), ElementsAre("?", "4"));
    EXPECT_THAT(history_of("work", "squares"), Contains("{0, 1, 4}"));
    EXPECT_THAT(history_of("work", "total"), ElementsAre("40", "44"));
  }
}

TEST_F(Record, OptimisedVariablesAreFollowedThroughRegisters) {
  build(R"(
    __attribute__((noipa)) int sum(int n) {
      int total = 0;
      for (int i = 1; i <= n; i++) { total += i; __asm__("" : "+r"(total)); }
      return total;
    }
    int main(void) { return sum(4) - 10; })",
        "-O2");
  EXPECT_THAT(record_faithfully().ended, Contains("sum(n=4) = 10"));
  EXPECT_THAT(history_of("sum", "total"), IsSupersetOf({"0", "1", "3", "6", "10"}));
}

TEST_F(Record, AnOptimisersOwnConventionShowsNoWrongValue) {
  for (const char* compiler : {"cc", "clang"}) {
    SCOPED_TRACE(compiler);
    build(R"(
      volatile int sink;
      static __attribute__((noinline)) int scale(int unused, int by, int n) { return sink = by * n, n + 1000; }
      int main(int count, char** words) { scale(count + 5, 3, count + 1); scale(count, 3, count + 3); })",
          "-O2", compiler);
    EXPECT_THAT(record_faithfully().ended.front(),
                ::testing::MatchesRegex(
                    R"(scale\((unused=(6|\?), |by=(3|\?), |n=2,? ?)+.*\) = (1002|\?))"));
  }
}

TEST_F(Record, ALibraryCallCarriesItsChangesEvenWhereTheBytesWereAlreadySo) {
  build(R"(
    char global[8] = "old";
    void clear(void) { volatile char stack[256] = {0}; }
    void fill(int size) {
      int zero, five, untouched;
      char word[16];
      int cleared[3];
      sscanf("0 5 word", "%d %d %s", &zero, &five, word);
      memset(cleared, 0, size);
      strcpy(global, word);
      char* heap = strdup(word);
      strcat(heap, global + 3);
    }
    int main(void) { clear(); fill(12); })");
  record_faithfully();
  EXPECT_EQ(history_of("fill", "zero").back(), "0");
  EXPECT_EQ(history_of("fill", "five").back(), "5");
  EXPECT_EQ(history_of("fill", "word").back(), R"("word")");
  EXPECT_EQ(history_of("fill", "cleared").back(), "{0, 0, 0}");
  EXPECT_THAT(history_of("fill", "global"), ElementsAre(R"("old")", R"("word")"));
  EXPECT_THAT(history_of("fill", "heap"), IsSupersetOf({R"("word")", R"("wordd")"}));
}

TEST_F(Record, OutputIsToldAtTheCallThatMadeIt) {
  build(R"(
    void mark(void) {}
    int main(void) {
      printf("one\n"); mark(); fputs("two\n", stderr); mark();
      for (int i = 0; i < 3; i++) printf("%3000d", i);
    })");
  const Recording recording = record();
  Lines seen;
  replay([&](Replay& now, const trace::Instruction& next) {
    if (next.text == "ret" && now.frames[1].size() == 2) seen.push_back(now.output);
  });
  EXPECT_THAT(seen, ElementsAre("one\n", "one\ntwo\n"));
  EXPECT_EQ(recording.trace.output, "one\ntwo\n" + recording.out.substr(4));
}

TEST_F(Record, TheEnvironmentStaysOutOfTheTrace) {
  const std::string source = R"(
    #include <stdarg.h>
    struct Box { char text[200]; };
    double sum(int count, ...) { va_list all; va_start(all, count); return va_arg(all, double); }
    __attribute__((noinline)) void look(char* buffer, struct Box* box) { buffer[0] = 'x'; }
    __attribute__((noinline)) void unset(void) {
      char buffer[12000], *middle = buffer + 9000;
      struct Box box;
      look(buffer, &box);
      snprintf(middle, 2, "%s", "y");
      getppid();
    }
    int main(int count, char** words, char** environment) {
      char** all = environ;
      puts(getenv("SECRET_NOT"));
      getenv("SECRET_ABSENT");
      getpid();  // Binding it saves the vector registers on the stack.
      unset();
      getenv("SECRET_ABSENT");
      return sum(1, (double)count) != 2;
    })";
  for (const char* flags : {"-O0", "-O2", "-O0 -static"}) {
    build(source, flags);
    const std::string secret = "zqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzq";
    output_of("env -i SECRET=" + secret + " SECRET_A=" + secret +
              " SECRET_NOT=shown $(command -v cairn) trace -o t.cairn ./p -- argument");
    const Replay trace = replay();
    EXPECT_EQ(trace.every_byte.find("zqzq"), std::string::npos) << flags;
    EXPECT_THAT(trace.ended, Contains(R"(getenv("SECRET_NOT") = "shown")"));
    EXPECT_THAT(trace.catalog.command, ElementsAre(EndsWith("p"), "argument"));
  }
}

}  // namespace
}  // namespace cairn::testing
