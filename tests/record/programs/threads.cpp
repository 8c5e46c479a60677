// 64 busy threads that throw, and then threads that come and go.
#include <atomic>
#include <cstdio>
#include <thread>
#include <vector>

std::atomic<long> total;

__attribute__((noinline)) int leaf(int value) {
  if (value % 1000 == 999) throw value;
  return value % 7;
}

__attribute__((noinline)) void work(int rounds) {
  long sum = 0;
  for (int round = 0; round < rounds; ++round) {
    try {
      sum += leaf(round);
    } catch (int) {
      ++sum;
    }
  }
  total += sum;
}

int main() {
  std::vector<std::thread> threads;
  for (int index = 0; index < 64; ++index) threads.emplace_back(work, 40000);
  for (std::thread& thread : threads) thread.join();
  for (int index = 0; index < 100; ++index) std::thread(work, 10).join();
  std::printf("%ld\n", total.load());
}
