// Preloaded, it captures the stack on every malloc, as a heap profiler does, with Cairn and with
// libunwind in turn. At exit it prints to stderr: "captures", their number, how many differed, the
// mean depth, and mean nanoseconds for Cairn and for libunwind.
#include <cairn/cairn.h>

#include <chrono>

#include "capture_peer.hpp"

extern "C" void* __libc_malloc(std::size_t size);

namespace {

using Clock = std::chrono::steady_clock;

int nothing(void** /*addresses*/, int /*capacity*/) { return 0; }

struct Contender {
  Backtrace backtrace;
  Stack stack{};
  Clock::duration spent{};
};

class Race {
 public:
  Race() { is_running = true; }
  Race(const Race&) = delete;
  Race& operator=(const Race&) = delete;

  ~Race() {
    is_running = false;
    const auto mean = [this](auto total) { return static_cast<double>(total) / captures_; };
    const auto nanoseconds = [&](const Contender& contender) {
      return mean(std::chrono::nanoseconds(contender.spent - clock_alone_.spent).count());
    };
    std::fprintf(stderr, "captures %d %d %.1f %.1f %.1f\n", captures_, differing_, mean(frames_),
                 nanoseconds(cairn_), nanoseconds(libunwind_));
  }

  void capture() {
    std::array<Contender*, 3> order = {&cairn_, &clock_alone_, &libunwind_};
    // Whoever goes first brings the stack into the cache for the other.
    if (captures_ % 2 == 0) std::swap(order.front(), order.back());
    for (Contender* contender : order) {
      const Clock::time_point start = Clock::now();
      contender->stack.take(contender->backtrace);
      const Clock::duration spent = Clock::now() - start;
      // So long a wait means that another process had the core.
      if (spent < std::chrono::microseconds(500)) contender->spent += spent;
    }
    ++captures_;
    frames_ += cairn_.stack.size;
    if (!cairn_.stack.has_callers_of(libunwind_.stack)) ++differing_;
  }

  // On the first thread only, and not inside a capture.
  [[gnu::tls_model("initial-exec")]] static inline thread_local bool is_running = false;

 private:
  Contender cairn_{cairn_backtrace};
  Contender libunwind_{load_libunwind()};
  Contender clock_alone_{nothing};
  int captures_ = 0;
  int differing_ = 0;
  long frames_ = 0;
};

Race race;

}  // namespace

extern "C" void* malloc(std::size_t size) noexcept {
  if (Race::is_running) {
    Race::is_running = false;
    race.capture();
    Race::is_running = true;
  }
  return __libc_malloc(size);
}
