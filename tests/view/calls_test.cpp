// The views of calls: the tree, the profile, and the flame chart's boxes.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>
#include <sstream>

#include "report/call_tree.hpp"
#include "report/flame.hpp"
#include "report/profile.hpp"
#include "trace/writer.hpp"
#include "view/memory_file.hpp"

namespace cairn::report {
namespace {

using cairn::testing::MemoryFile;
using cairn::testing::printed_by;
using ::testing::EndsWith;
using ::testing::HasSubstr;

// In a script, a letter calls the function of that name, "." returns, and "2" moves to that thread.
// Each takes a microsecond.
class Calls {
 public:
  explicit Calls(std::string_view script, const trace::CallFilter& filter = {}) {
    trace::Catalog catalog{.has_times = true};
    for (char name = 'a'; name <= 'z'; ++name) {
      catalog.functions.push_back({.name = {name}, .is_typed = true});
    }
    trace::Writer writer(file_.get(), "calls.cairn", catalog);
    std::uint32_t thread = 1;
    std::uint64_t time = 0;
    for (const char letter : script) {
      if (letter == '.') {
        writer.write(thread, trace::Return{.time = time});
      } else if (letter >= 'a') {
        writer.write(thread, trace::Call{.function = letter - 0U - 'a', .time = time});
      } else {
        thread = letter - '0';
      }
      time += 1000;
    }
    writer.finish({.cause = trace::Cause::exit});
    reader.emplace(file_.get(), "calls.cairn").narrow(filter);
  }

  std::string tree(bool folds = true) {
    return printed_by([&](Destination& output) { print_tree(*reader, output, {folds}); });
  }

  std::string folded() {
    return printed_by([&](Destination& output) { print_folded(*reader, output); });
  }

  std::optional<trace::Reader> reader;

 private:
  MemoryFile file_;
};

std::string repeated(std::string_view text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

std::string random_script(unsigned seed, int length, unsigned names) {
  std::mt19937 random(seed);
  std::string script = "m";
  for (unsigned depth = 0; length-- > 0 || depth > 0;) {
    const bool returns = depth > 0 && (length < 0 || random() % 16 < depth);
    script += returns ? '.' : static_cast<char>('a' + random() % names);
    depth += returns ? -1 : 1;
  }
  return script + '.';
}

// Each microsecond goes to the stack that is open in it.
std::map<std::string, std::uint64_t> time_by_stack(std::string_view script) {
  std::map<std::string, std::uint64_t> times;
  std::string stack;
  for (const char letter : script) {
    stack = letter == '.' ? stack.substr(0, stack.size() - 2) : stack + ';' + letter;
    if (!stack.empty()) times[stack.substr(1)] += 1000;
  }
  return times;
}

TEST(Tree, ShowsEachThreadsCallsWithTheirTimes) {
  EXPECT_EQ(Calls("ab2c.1..").tree(),
            "Thread 1\na()\n├─ b()  [5.000 us]\n└─ a returned  [7.000 us]\n"
            "\nThread 2\nc()  [1.000 us]\n");
}

TEST(Tree, FoldsALoopAndARecursionAndGoesOnAfterThem) {
  Calls loop("m" + repeated("a.bc..", 100) + "z..");
  EXPECT_THAT(loop.tree(), HasSubstr("├─ ... 136 more calls of a, b, with 68 inside\n├─ z()"));
  EXPECT_EQ(std::ranges::count(loop.tree(false), 'c'), 100);
  Calls recursion("m" + repeated("f", 100) + repeated(".", 100) + "z..");
  EXPECT_THAT(recursion.tree(), HasSubstr("... 36 more calls, down to depth 101\n"));
  EXPECT_THAT(recursion.tree(), HasSubstr("\n├─ z()"));
}

TEST(Filter, HidesCallsAsIfTheyWereNeverMade) {
  const auto stacks = [](const trace::CallFilter& filter) {
    return Calls("mabc...bd..2e.1.", filter).folded();
  };
  EXPECT_EQ(stacks({.only = {"b"}}), "b 4000\nb;c 1000\nb;d 1000\n");
  EXPECT_EQ(stacks({.only = {"b"}, .skip = {"[ae]"}}), "b 2000\nb;d 1000\n");
  EXPECT_EQ(stacks({.only = {"a", "d"}, .depth = 1}), "a 5000\nd 1000\n");
  EXPECT_EQ(stacks({.thread = 2}), "e 1000\n");
  EXPECT_EQ(Calls("a.2e.", {.thread = 2}).tree(), "Thread 2\ne()  [1.000 us]\n");
}

TEST(Summary, AgreesWithCountingEachMicrosecond) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const std::string script = random_script(seed, 500, 5);
    Calls calls(script);
    const std::vector<FunctionTotals> totals = total_by_function(*calls.reader);
    ASSERT_EQ(totals.size(), 6U);
    for (const FunctionTotals& sums : totals) {
      const char name = static_cast<char>('a' + sums.function);
      FunctionTotals expected;
      for (const auto& [stack, time] : time_by_stack(script)) {
        expected.self += stack.back() == name ? time : 0;
        expected.total += stack.find(name) != std::string::npos ? time : 0;
      }
      EXPECT_EQ(sums.calls, static_cast<std::uint64_t>(std::ranges::count(script, name)));
      EXPECT_EQ(sums.self, expected.self);
      EXPECT_EQ(sums.total, expected.total);
    }
  }
}

TEST(Summary, EndsOpenCallsWithTheTraceAndKeepsThreadsApart) {
  Calls calls("a2a.b");
  EXPECT_THAT(printed_by([&](Destination& output) { print_summary(*calls.reader, output); }),
              HasSubstr("   5.000 us     5.000 us  100.0%            2  a\n"));
}

TEST(Folded, AddsUpToEachStacksTimeEvenWithMoreStacksThanItKeeps) {
  const std::string script = random_script(1, 700'000, 26);
  std::map<std::string, std::uint64_t> times;
  std::istringstream lines(Calls(script).folded());
  std::size_t count = 0;
  std::uint64_t time = 0;
  for (std::string stack; lines >> stack >> time; ++count) times[stack] += time;
  EXPECT_GT(count, times.size());
  EXPECT_TRUE(times == time_by_stack(script));
}

TEST(Folded, GivesEndlessRecursionToTheDeepestStackThatItPrints) {
  const std::string text = Calls(repeated("f", 5001)).folded();
  EXPECT_EQ(std::ranges::count(text, '\n'), 1024);
  EXPECT_THAT(text, EndsWith(";f 3977000\n"));
}

TEST(Flame, KeepsFewBoxesThatNestAndAccountForEveryCall) {
  for (const std::size_t most : {1, 7, 100, 10'000}) {
    const std::string script = random_script(2, 6000, 4);
    Calls calls(script);
    std::vector<std::vector<Span>> rows(32);
    std::uint64_t boxes = 0;
    std::uint64_t counted = 0;
    find_spans(*calls.reader, most, [&](const Span& span) {
      std::vector<Span>& row = rows[span.depth];
      EXPECT_LE(row.empty() ? 0 : row.back().end, span.start);
      row.push_back(span);
      ++boxes;
      counted += std::max<std::uint64_t>(span.gathered, 1);
    });
    EXPECT_EQ(counted, script.size() / 2);
    EXPECT_LE(boxes, 4 * most + 1);
    for (std::size_t depth = 1; depth < rows.size(); ++depth) {
      for (const Span& span : rows[depth]) {
        ASSERT_TRUE(std::ranges::any_of(rows[depth - 1], [&](const Span& caller) {
          return caller.gathered == 0 && caller.start < span.start && span.end < caller.end;
        }));
      }
    }
  }
}

}  // namespace
}  // namespace cairn::report
