// The C++ interface, in this process.
#include <cairn/cairn.hpp>
#include <cairn/format.hpp>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <sstream>
#include <thread>
#include <unordered_set>

namespace geometry {

struct Circle {
  static cairn::Trace area(int /*radius*/) { return cairn::Trace::current(); }
  static constexpr unsigned line = __LINE__ - 1;
};

}  // namespace geometry

namespace cairn {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

Trace from_depth(int remaining, std::size_t skip = 0, std::size_t depth = SIZE_MAX) {
  return remaining == 0 ? Trace::current(skip, depth) : from_depth(remaining - 1, skip, depth);
}

std::string text_of(const Trace& trace) { return (std::ostringstream() << trace).str(); }

TEST(Trace, ResolvesToTextThatOutlivesIt) {
  const Frame frame = geometry::Circle::area(1).resolve().front();
  EXPECT_STREQ(frame.function.data(), "geometry::Circle::area");
  EXPECT_STREQ(frame.signature.data(), "geometry::Circle::area(int)");
  EXPECT_STREQ(frame.symbol.data(), "_ZN8geometry6Circle4areaEi");
  EXPECT_THAT(frame.file.data(), ::testing::EndsWith("tests/runtime/trace_test.cpp"));
  EXPECT_THAT(frame.module.data(), ::testing::MatchesRegex("/.*/runtime_tests"));
  EXPECT_EQ(frame.line, geometry::Circle::line);
}

TEST(Trace, SkipsAndLimits) {
  const Trace whole = from_depth(5);
  const Trace part = from_depth(5, 1, 3);
  EXPECT_THAT(part, ::testing::ElementsAreArray(whole.begin() + 1, 3));
  EXPECT_EQ(whole.why_incomplete(), "");
  EXPECT_THAT(text_of(part), HasSubstr("ends early: it has more frames than the limit"));
  EXPECT_EQ(from_depth(5, 0, whole.size()).why_incomplete(), "");
  EXPECT_TRUE(from_depth(5, SIZE_MAX).empty());
  EXPECT_TRUE(from_depth(5, 0, 0).empty());
  EXPECT_EQ(text_of(Trace()), "");
}

TEST(Trace, KeepsADeepStackWholeAndPrintsItFoldedAsFarAsMain) {
  const Trace deep = from_depth(20'000);
  EXPECT_EQ(deep.size(), from_depth(0).size() + 20'000);
  EXPECT_THAT(text_of(deep), HasSubstr("occurs 20000 times"));
  EXPECT_THAT(text_of(deep), HasSubstr(" main "));
  EXPECT_THAT(text_of(deep), Not(HasSubstr("_start")));
  EXPECT_EQ(deep.resolve().back().function, "_start");
}

TEST(Trace, LeavesErrnoAlone) {
  errno = EDOM;
  const Frames frames = Trace::current().resolve();
  EXPECT_EQ(errno, EDOM);
  EXPECT_FALSE(frames.empty());
}

TEST(Trace, ResolvesOnceDescriptorsAreFreeAgain) {
  const Trace trace = geometry::Circle::area(1);
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit none{.rlim_cur = 0, .rlim_max = limit.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  const Frames without = trace.resolve();
  setrlimit(RLIMIT_NOFILE, &limit);
  EXPECT_EQ(without.front().address, trace[0]);
  EXPECT_EQ(trace.resolve().front().function, "geometry::Circle::area");
}

TEST(Trace, ComparesAndHashesByItsCalls) {
  std::unordered_set<Trace> kinds;
  std::vector<Trace> traces;
  for (int turn = 0; turn < 9; ++turn) kinds.insert(traces.emplace_back(from_depth(turn % 3)));
  EXPECT_EQ(kinds.size(), 3);
  EXPECT_EQ(traces[0], traces[3]);
  EXPECT_EQ(traces[0].raw().view(), traces[3].raw().view());
  EXPECT_NE(traces[0].hash(), traces[1].hash());
  EXPECT_NE(traces[0] < traces[1], traces[1] < traces[0]);
  EXPECT_LT(Trace(), traces[0]);
}

TEST(Trace, IsStyledAndFormatted) {
  const Trace trace = geometry::Circle::area(1);
  EXPECT_EQ(fmt::format("{}", trace), text_of(trace));
  EXPECT_THAT(text_of(trace), ::testing::AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr(" | "))));
  EXPECT_THAT(trace.text({.colour = When::always}).c_str(), HasSubstr("\x1b[1;33mgeometry"));
  EXPECT_THAT(trace.text({.source = When::always}).c_str(),
              HasSubstr("| static cairn::Trace area"));
  const auto is_main = [](const Frame& frame) { return frame.function == "main"; };
  EXPECT_THAT(trace.text({.keep = is_main}).c_str(),
              ::testing::MatchesRegex("#0 [^#]* main [^#]*"));
}

ucontext_t home;
ucontext_t fiber;

void suspend() { swapcontext(&fiber, &home); }

TEST(Trace, IsTakenFromASuspendedFiber) {
  std::vector<char> stack(1 << 16);
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  makecontext(&fiber, suspend, 0);
  swapcontext(&home, &fiber);
  const Trace trace = Trace::from_context(&fiber);
  EXPECT_THAT(text_of(trace), ::testing::ContainsRegex("#0 [^#]*suspend"));
  EXPECT_EQ(trace.why_incomplete(), "");
}

TEST(Trace, ResolvesAlikeOnceItsCacheIsFull) {
  const auto start = reinterpret_cast<char*>(&geometry::Circle::area);
  std::vector<void*> addresses(100'000);
  for (std::size_t index = 0; index < addresses.size(); ++index)
    addresses[index] = start + index - 50'000;
  const Trace many = Trace::from_addresses(addresses.data(), addresses.size());
  ASSERT_GE(many.resolve().size(), addresses.size());
  EXPECT_THAT(text_of(from_depth(2)), ::testing::ContainsRegex("from_depth.*CacheIsFull.* main "));
}

std::atomic<int> samples = 0;
std::atomic<int> failures = 0;

void check_own_stack(int depth) {
  const Trace trace = from_depth(depth);
  const Frames frames = Trace(trace).resolve();
  // ISA-L's assembly has neither rules nor frame pointers.
  const bool is_excused = frames.back().module.find("libisal") != std::string_view::npos;
  const bool is_right = (trace.why_incomplete().empty() || is_excused) &&
                        frames[depth].function.ends_with("from_depth") &&
                        frames[depth + 1].function.ends_with("check_own_stack");
  if (!is_right) ++failures;
}

TEST(Trace, ThreadsAndTheirSignalHandlersCaptureAndResolveAtOnce) {
  const auto sample = [](int /*signal*/) {
    check_own_stack(2);
    ++samples;
  };
  std::signal(SIGUSR1, sample);
  std::atomic<bool> is_over = false;
  std::vector<std::thread> threads(6);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int turn = 0; !is_over; ++turn) check_own_stack(turn % 200);
    });
  }
  for (std::size_t turn = 0; samples < 300; ++turn) {
    pthread_kill(threads[turn % threads.size()].native_handle(), SIGUSR1);
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  is_over = true;
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(failures, 0);
}

}  // namespace
}  // namespace cairn
