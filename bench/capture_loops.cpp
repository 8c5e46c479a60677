// Times captures of made-up stacks. Prints a line for each kind of work:
// its name, then nanoseconds a capture for Cairn and for libunwind.
#include <cairn/cairn.h>

#include <chrono>
#include <cstdint>
#include <utility>

#include "capture_peer.hpp"

namespace {

constexpr int frames_outside = 6;  // From `_start` to the first `descend`, and the leaf.
constexpr int depth = 32 - frames_outside;
constexpr std::size_t function_count = 512;

Backtrace libunwind = nullptr;
Backtrace under_test = nullptr;
int captures_at_leaf = 0;
Stack stack;

using Function = void (*)(std::uint64_t path, int remaining);
extern const std::array<Function, function_count> functions;

[[gnu::noinline]] void leaf() {
  for (int count = 0; count < captures_at_leaf; ++count) stack.take(under_test);
}

// Each is a call site of its own, and their frames differ in size.
template <std::size_t number>
[[gnu::noinline]] void descend(std::uint64_t path, int remaining) {
  std::array<char, 8 + 16 * (number % 13)> locals;
  path = path * 6364136223846793005 + 2 * number + 1;
  if (remaining == 0) {
    leaf();
  } else {
    functions[(path >> 40) % function_count](path, remaining - 1);
  }
  asm volatile("" : : "r"(locals.data()) : "memory");
}

const std::array<Function, function_count> functions =
    []<std::size_t... numbers>(std::index_sequence<numbers...>) {
      return std::array<Function, function_count>{descend<numbers>...};
    }(std::make_index_sequence<function_count>());

int nothing(void** /*addresses*/, int /*capacity*/) { return 0; }

int both(void** /*addresses*/, int /*capacity*/) {
  Stack ours;
  Stack theirs;
  ours.take(cairn_backtrace);
  theirs.take(libunwind);
  if (!ours.has_callers_of(theirs)) {
    std::fputs("Cairn and libunwind found different frames\n", stderr);
    std::exit(1);
  }
  return 0;
}

struct Work {
  const char* name;
  int stacks;
  int captures_of_each;
};

[[gnu::noinline]] double nanoseconds_each(const Work& work, Backtrace backtrace) {
  under_test = backtrace;
  captures_at_leaf = work.captures_of_each;
  const auto start = std::chrono::steady_clock::now();
  for (int path = 0; path < work.stacks; ++path) {
    functions[path % function_count](static_cast<std::uint64_t>(path), depth - 1);
  }
  const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
  return spent.count() / (work.stacks * work.captures_of_each);
}

}  // namespace

int main() {
  libunwind = load_libunwind();
  for (const Work& work : {Work{"same", 1, 4000}, Work{"unrelated", 4000, 1}}) {
    nanoseconds_each(work, both);
    // The first has the cost of making the stacks. Other work only adds time, so keep the least.
    const std::array<Backtrace, 3> contenders = {nothing, cairn_backtrace, libunwind};
    std::array<double, 3> least = {1e9, 1e9, 1e9};
    for (std::size_t turn = 0; turn < 100 * contenders.size(); ++turn) {
      const std::size_t index = turn % contenders.size();
      least[index] = std::min(least[index], nanoseconds_each(work, contenders[index]));
    }
    std::printf("%s %.1f %.1f\n", work.name, least[1] - least[0], least[2] - least[0]);
  }
}
