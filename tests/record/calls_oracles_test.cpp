// --calls against independent counts, and on programs from Debian.
#include <regex>

#include "record/calls_harness.hpp"

namespace cairn::testing {
namespace {

// Sums the "calls=" lines, each of which follows the "cfn=" line of its callee.
Counts read_callgrind(const std::string& profile) {
  Counts found;
  std::string callee;
  for (const std::string& line : lines_of(profile)) {
    if (line.starts_with("cfn=")) callee = line.substr(4, line.find_first_of(".'") - 4);
    if (line.starts_with("calls=")) found[callee] += std::stoull(line.substr(6));
  }
  return found;
}

TEST_F(Calls, CountsInSqliteEqualCallgrinds) {
  output_of("cc -O2 -o p $CAIRN_SOURCE/tests/record/programs/queries.c -l:libsqlite3.a -lm");
  run_both_ways("", "./p", "300");
  output_of(
      "valgrind -q --tool=callgrind --compress-strings=no --callgrind-out-file=profile ./p 300");
  const Lines symbols = lines_of(output_of("nm p | awk '$2 ~ /[tT]/ { print $3 }' | cut -d. -f1"));
  Counts ours = counts();
  Counts theirs = read_callgrind(read("profile"));
  std::size_t compared = 0;
  for (const std::string& name : symbols) {
    if (name.starts_with('_') || name.ends_with("tm_clones") || name == "frame_dummy") continue;
    EXPECT_EQ(ours[name], theirs[name]) << name;
    compared += theirs[name] > 0 ? 1 : 0;
  }
  EXPECT_GT(compared, 400);
}

TEST_F(Calls, SmallProgramsGiveTheStepRecordersCalls) {
  const auto expect_same = [&](const std::string& program) {
    SCOPED_TRACE(program);
    const Replay steps = record(program).trace;
    const Replay calls = record("--calls " + program).trace;
    EXPECT_EQ(calls.entered, steps.entered);
    const auto without_addresses = [](Lines lines) {
      const std::regex address("0x[0-9a-f]+");
      for (std::string& line : lines) line = std::regex_replace(line, address, "0x");
      return lines;
    };
    EXPECT_EQ(without_addresses(calls.ended), without_addresses(steps.ended));
  };
  expect_same("$CAIRN_SOURCE/examples/fact.c");
  expect_same("$CAIRN_SOURCE/examples/factorial.cpp");
  for (const char* flags : {"-O0", "-O2"}) {
    build(R"(
      #define KEEP __attribute__((noipa))
      struct Pair { long key; double weight; };
      jmp_buf back;
      KEEP int order(const void* a, const void* b) { return *(int*)a - *(int*)b; }
      KEEP Pair heavier(Pair pair) { pair.weight *= 2; return pair; }
      KEEP int odd(int n);
      KEEP int even(int n) { return n == 0 ? 1 : odd(n - 1); }
      KEEP int odd(int n) { return n == 0 ? 0 : even(n - 1); }
      KEEP void dive(int n) { if (n == 0) throw 1; dive(n - 1); puts("never"); }
      KEEP void leap(const char* why) { longjmp(back, 1); }
      KEEP void caught(int signal) { even(1); }
      int main() {
        int numbers[] = {3, 1, 2};
        qsort(numbers, 3, sizeof(int), order);
        try { dive(2); } catch (int) {}
        if (!setjmp(back)) leap("home");
        signal(SIGUSR1, caught);
        raise(SIGUSR1);
        printf("%d %g\n", even(5), heavier({1, 2.5}).weight);
      })",
          flags, "c++");
    expect_same("./p");
  }
}

TEST_F(Calls, PythonPassesItsOwnTests) {
  write("suite.py", R"(
import sys, unittest
from test import test_exception_variations, test_generator_stop, test_int_literal
for module in test_exception_variations, test_generator_stop, test_int_literal:
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromModule(module).run(result)
    print(module.__name__, result.testsRun, result.wasSuccessful())
)");
  const Outcome outcome = run_both_ways("--last 1M", "python3.11d", "-S suite.py");
  EXPECT_THAT(lines_of(outcome.out), Contains(EndsWith(" True")).Times(3));
  EXPECT_THAT(outcome.err, Not(HasSubstr("not recorded")));
  EXPECT_THAT(counts(), Contains(Key("Py_FinalizeEx")));
}

TEST_F(Calls, AThreadedCompressorWritesTheSameBytes) {
  output_of("seq 60000 >numbers");
  run_both_ways("--module bz2", "pbzip2", "-p4 -b1 -c numbers");
  EXPECT_EQ(counts()["BZ2_bzBuffToBuffCompress"], 4);
  EXPECT_THAT(output_of("cairn view t.cairn --depth 1"), HasSubstr("Thread 6"));
}

}  // namespace
}  // namespace cairn::testing
