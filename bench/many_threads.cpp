// A server of 200 threads, most of them waiting in one of a few ways. For each line of stdin it
// prints the longest time, in seconds, for which its ticking thread has stood still since the last.

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <iostream>
#include <latch>
#include <mutex>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

[[gnu::noinline]] int handle(int depth, const std::function<void()>& wait) {
  if (depth == 0) {
    wait();
    return 0;
  }
  const volatile int below = handle(depth - 1, wait);
  return below + 1;
}

}  // namespace

int main() {
  constexpr int workers = 198;
  std::mutex mutex;
  std::condition_variable work;
  std::promise<void> never;
  const std::vector<std::function<void()>> ways = {
      [&] {
        std::unique_lock lock(mutex);
        work.wait(lock, [] { return false; });
      },
      [future = never.get_future().share()] { future.wait(); },
      [] { std::this_thread::sleep_for(std::chrono::hours(1)); },
  };
  std::latch started(workers);
  for (int number = 0; number < workers; ++number) {
    std::thread([&, number] {
      started.count_down();
      handle(5 + number % 11, ways[number % ways.size()]);
    }).detach();
  }
  std::atomic<double> longest = 0;
  std::thread([&] {
    for (Clock::time_point last = Clock::now();;) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      const Clock::time_point now = Clock::now();
      longest = std::max(longest.load(), std::chrono::duration<double>(now - last).count());
      last = now;
    }
  }).detach();
  started.wait();
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << longest.exchange(0) << '\n' << std::flush;
  }
  std::_Exit(0);
}
