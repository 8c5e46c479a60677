// Times a resolved trace of 40 frames. With no argument it lists the contenders. With one's name it
// prints microseconds for the first trace and for a later one, and how many frames had a line.
#include <backtrace.h>
#include <cairn/cairn.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <functional>
#include <map>
#include <string>

#ifdef CPPTRACE
#include <cpptrace/basic.hpp>
#endif

namespace {

long with_cairn() {
  const cairn::Frames frames = cairn::Trace::current().resolve();
  return std::ranges::count_if(frames, [](const cairn::Frame& frame) { return frame.line != 0; });
}

// It is spared the demangling that the others do.
long with_libbacktrace() {
  static backtrace_state* const state = backtrace_create_state(nullptr, 1, nullptr, nullptr);
  long lines = 0;
  const auto count = [](void* total, std::uintptr_t, const char*, int line, const char*) {
    if (line != 0) ++*static_cast<long*>(total);
    return 0;
  };
  backtrace_full(state, 0, count, [](void*, const char*, int) {}, &lines);
  return lines;
}

const std::map<std::string, std::function<long()>> contenders = {
    {"cairn", with_cairn},
    {"libbacktrace", with_libbacktrace},
#ifdef CPPTRACE
    {"cpptrace",
     [] {
       return std::ranges::count_if(cpptrace::generate_trace().frames,
                                    [](const auto& frame) { return frame.line.value_or(0) != 0; });
     }},
#endif
};

[[gnu::noinline]] void measure(const std::function<long()>& resolve) {
  // The first is long enough to be interrupted, so it is timed by CPU.
  const std::clock_t before = std::clock();
  const long lines = resolve();
  const double first = 1e6 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
  double later = 1e9;
  for (int turn = 0; turn < 50; ++turn) {
    const auto start = std::chrono::steady_clock::now();
    resolve();
    const std::chrono::duration<double, std::micro> spent =
        std::chrono::steady_clock::now() - start;
    later = std::min(later, spent.count());
  }
  std::printf("%.2f %.2f %ld\n", first, later, lines);
}

template <int remaining>
[[gnu::noinline]] void descend(const std::function<long()>& resolve) {
  if constexpr (remaining == 0) {
    measure(resolve);
  } else {
    descend<remaining - 1>(resolve);
  }
  asm volatile("");  // Not a tail call.
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2) {
    descend<33>(contenders.at(argv[1]));
  } else {
    for (const auto& contender : contenders) std::puts(contender.first.c_str());
  }
}
