// What the library costs a program that does not crash. Built with and without -DWITH_CAIRN.
//
//   (nothing)    starts and ends
//   throw        prints nanoseconds to throw and catch through 10 frames
//   resolve N    prints microseconds of CPU that each of N threads takes for a resolved trace
#ifdef WITH_CAIRN
#include <cairn/cairn.hpp>
#endif

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <stdexcept>
#include <thread>
#include <vector>

namespace {

template <int remaining, typename Work>
[[gnu::noinline]] void descend(Work work) {
  if constexpr (remaining == 1) {
    work();
  } else {
    descend<remaining - 1>(work);
  }
  asm volatile("");  // Not a tail call.
}

template <typename Work>
double nanoseconds_for(int turns, Work work) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1e9 * static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec);
  };
  const double start = now();
  for (int turn = 0; turn < turns; ++turn) work();
  return (now() - start) / turns;
}

volatile bool should_throw = true;

void throw_and_catch() {
  try {
    descend<10>([] {
      if (should_throw) throw std::runtime_error("");
    });
  } catch (const std::exception&) {
    should_throw = true;
  }
}

}  // namespace

int main(int count, char** words) {
#ifdef WITH_CAIRN
  cairn::install_crash_handler();
  CAIRN_ASSERT(count < 4);
  if (count == 3) {
    std::vector<double> spent(std::atoi(words[2]));
    std::vector<std::thread> threads;
    for (double& result : spent) {
      threads.emplace_back([&result] {
        const auto resolve = [] { descend<30>([] { cairn::Trace::current().resolve(); }); };
        resolve();
        result = nanoseconds_for(300'000, resolve);
      });
    }
    for (std::thread& thread : threads) thread.join();
    std::printf("%f\n", *std::max_element(spent.begin(), spent.end()) / 1000);
  }
#endif
  if (count == 2 && words[1][0] == 't') {
    double least = 1e9;
    for (int round = 0; round < 50; ++round)
      least = std::min(least, nanoseconds_for(200, throw_and_catch));
    std::printf("%f\n", least);
  }
}
