// Threads that capture, resolve, throw, load and unload libraries and fork, all under a 5 kHz
// profiling signal that captures and resolves too. Every trace is checked.
//
//   stress ROUNDS          runs twice that many rounds, and prints the traces checked, the wrong
//                          ones, and the KB by which the process grew in the second half
//   stress ROUNDS MICROS N sends signal N to a thread after that long, and so never ends well
#include <cairn/cairn.hpp>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace {

std::atomic<long> checked = 0;
std::atomic<long> wrong = 0;
std::atomic<long> samples = 0;

// The frames outside `work`, while a thread is inside it.
thread_local const cairn::Trace* volatile outside = nullptr;

void judge(bool is_right, const cairn::Trace& trace) {
  ++checked;
  if (!is_right && wrong++ < 5) trace.print();
}

// A trace may end early, where code has no rules. It must never end in the wrong frames.
void on_sample(int /*signal*/, siginfo_t* /*info*/, void* context) {
  if (outside == nullptr) return;
#ifdef __SANITIZE_THREAD__
  context = nullptr;  // It puts signals off, and then passes the registers of a stack that is gone.
#endif
  const cairn::Trace trace =
      context != nullptr ? cairn::Trace::from_context(context) : cairn::Trace::current();
  const bool ends_well =
      trace.size() > outside->size() &&
      std::equal(outside->begin(), outside->end(), trace.end() - outside->size());
  judge(ends_well || !trace.why_incomplete().empty(), trace);
  if (++samples % 16 == 0) judge(trace.resolve().size() >= trace.size(), trace);
}

void expect_innermost(const cairn::Trace& trace, std::string_view function, std::size_t index = 0) {
  const cairn::Frames frames = trace.resolve();
  judge(frames.size() > index && frames[index].function.find(function) != function.npos, trace);
}

[[gnu::noinline]] void capture_at(int depth) {
  if (depth > 0) capture_at(depth - 1);
  if (depth == 0) expect_innermost(cairn::Trace::current(), "capture_at");
  asm volatile("");
}

[[gnu::noinline]] void thrower(int round) { throw std::string(round % 999, 'x'); }

void throw_and_catch(int round) {
  try {
    thrower(round);
  } catch (...) {
    expect_innermost(cairn::Trace::from_current_exception(), "thrower");
  }
}

// The C library's loader is not safe in the child of a fork that races it.
std::mutex loading;

// The trace is resolved after its library has gone, and the other one may have taken its place.
void load_and_unload(int round) {
  static thread_local cairn::Trace inside;
  std::unique_lock lock(loading);
  void* library = dlopen(round % 2 == 0 ? "./a.so" : "./b.so", RTLD_NOW);
  lock.unlock();
  const auto enter = reinterpret_cast<void (*)(void (*)())>(dlsym(library, "enter"));
  enter([] { inside = cairn::Trace::current(1); });
  lock.lock();
  dlclose(library);
  lock.unlock();
  expect_innermost(inside, round % 2 == 0 ? "in_a" : "in_b");
}

void fork_and_wait(int round) {
  if (round % 16 != 0) return;
  std::unique_lock lock(loading);
  const pid_t child = fork();
  lock.unlock();
  if (child == 0) {
    const long before = wrong;
    capture_at(round % 50);
    throw_and_catch(round);
    _exit(wrong != before ? 1 : 0);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0) continue;
  judge(status == 0, {});
}

void start_thread(int round) {
  if (round % 4 == 0) std::thread(capture_at, 3).join();
}

void capture(int round) { capture_at(round % 700); }

constexpr void (*jobs[])(int) = {capture, throw_and_catch, load_and_unload, fork_and_wait,
                                 start_thread};

[[gnu::noinline]] void work(int first, int rounds) {
  const cairn::Trace frames = cairn::Trace::current(1);
  outside = &frames;
  for (int round = 0; round < rounds; ++round) jobs[(first + round) % std::size(jobs)](round);
  outside = nullptr;
}

long resident_kilobytes() {
  long pages = 0;
  std::FILE* file = std::fopen("/proc/self/statm", "r");
  if (std::fscanf(file, "%*d %ld", &pages) != 1) std::abort();
  std::fclose(file);
  return pages * getpagesize() / 1024;
}

// The timer's signal goes to any thread that has not blocked it, so only the workers leave it open.
void allow_samples(int how) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGPROF);
  pthread_sigmask(how, &set, nullptr);
}

void run_threads(int rounds, int micros, int signal) {
  std::vector<std::thread> threads;
  for (int number = 0; number < 4; ++number) {
    threads.emplace_back([=] { allow_samples(SIG_UNBLOCK), work(number, rounds); });
  }
  if (signal != 0) {
    usleep(micros);
    pthread_kill(threads[micros % threads.size()].native_handle(), signal);
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

int main(int count, char** words) {
  cairn::install_crash_handler();
  struct sigaction action{};
  action.sa_sigaction = on_sample;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigaction(SIGPROF, &action, nullptr);
  allow_samples(SIG_BLOCK);

  // ITIMER_PROF fires no faster than the kernel ticks.
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGPROF;
  timer_t timer{};
  const itimerspec rate{{0, 200'000}, {0, 200'000}};
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  timer_settime(timer, 0, &rate, nullptr);

  const int rounds = std::atoi(words[1]);
  run_threads(rounds, count > 3 ? std::atoi(words[2]) : 0, count > 3 ? std::atoi(words[3]) : 0);
  const long before = resident_kilobytes();
  run_threads(rounds, 0, 0);
  std::printf("%ld checked %ld samples %ld wrong %ld KB\n", checked.load(), samples.load(),
              wrong.load(), resident_kilobytes() - before);
  return wrong != 0 ? 1 : 0;
}
