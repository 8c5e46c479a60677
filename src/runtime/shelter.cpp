#include "runtime/shelter.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <cstdint>
#include <ctime>

#include "runtime/host.hpp"
#include "runtime/keep.hpp"

namespace cairn::runtime {
namespace {

// A process and a thread, or 0. In a forked child the thread is gone, and the shelter is free.
constinit std::atomic<std::uint64_t> holder = 0;
constexpr std::uint64_t has_finished = std::uint64_t{1} << 63;

// Not mapped on demand, as memory may be what ran out. The demangler needs the most.
alignas(16) constinit std::array<char, std::size_t{512} << 10> work_stack{};
alignas(16) constinit std::array<char, std::size_t{64} << 10> rescue_stack{};

constinit std::array<struct sigaction, fatal_signals.size()> displaced{};
constinit std::atomic<sigjmp_buf*> way_out = nullptr;

std::uint64_t this_thread() { return std::uint64_t(getpid()) << 32 | std::uint32_t(gettid()); }

bool is_in_this_process(std::uint64_t thread) {
  return (thread & ~has_finished) >> 32 == std::uint64_t(getpid());
}

void nap() {
  constexpr timespec length{.tv_sec = 0, .tv_nsec = 5'000'000};
  nanosleep(&length, nullptr);
}

// Returns the holder that need not be waited for any longer.
std::uint64_t wait_for_holder() {
  constexpr unsigned naps_in_two_seconds = 400;
  for (unsigned naps = 0;; nap()) {
    const std::uint64_t other = holder;
    if (!is_in_this_process(other) || (other & ~has_finished) == this_thread()) return other;
    naps = (other & has_finished) != 0 ? naps + 1 : 0;
    if (naps > naps_in_two_seconds) return other;
  }
}

// Were there no handler, the process would be dead by now. It must not end well instead.
[[gnu::destructor]] void hold_up_exit() {
  if (holder != 0) wait_for_holder();
}

void restore_handlers() {
  for (std::size_t index = 0; index < displaced.size(); ++index) {
    sigaction(fatal_signals[index], &displaced[index], nullptr);
  }
}

void on_signal_in_shelter(int number, siginfo_t* signal, void* /*context*/) {
  if (holder == this_thread()) {
    const bool is_own_abort = number == SIGABRT && signal->si_code == SI_TKILL;
    const bool is_failure = signal->si_code > 0 || signal->si_code == SI_TIMER || is_own_abort;
    sigjmp_buf* target = is_failure ? way_out.exchange(nullptr) : nullptr;
    if (target != nullptr) siglongjmp(*target, 1);
    return;
  }
  // Another thread's signal waits for the handler that it was meant for.
  const KeepErrno keep;
  while (is_in_this_process(holder) && (holder & has_finished) == 0) nap();
  if (!is_in_this_process(holder)) restore_handlers();
  if (!is_memory_fault(*signal)) raise_again(*signal);
}

void set_up_and_run(Work work) {
  // The kernel takes a signal stack to be free once the stack pointer has left it, and the one that
  // this thread came from still holds the registers of the crash.
  const stack_t rescue{.ss_sp = rescue_stack.data(), .ss_size = rescue_stack.size()};
  stack_t earlier_stack{};
  sigaltstack(&rescue, &earlier_stack);
  struct sigaction action{};
  action.sa_sigaction = on_signal_in_shelter;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (std::size_t index = 0; index < displaced.size(); ++index) {
    // Before it is replaced, so that a child that is forked in between can put it back.
    struct sigaction current{};
    sigaction(fatal_signals[index], nullptr, &current);
    if (current.sa_sigaction != on_signal_in_shelter) displaced[index] = current;
  }
  for (const int number : fatal_signals) sigaction(number, &action, nullptr);
  work.run(work.state);
  restore_handlers();
  sigaltstack(&earlier_stack, nullptr);
}

void mask_fatal_signals(int how) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : fatal_signals) sigaddset(&set, number);
  pthread_sigmask(how, &set, nullptr);
}

// Writing to a pipe that no one reads leaves a signal that would end the process in the wrong way.
void discard_sigpipe() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGPIPE);
  constexpr timespec at_once{};
  sigtimedwait(&set, nullptr, &at_once);
}

}  // namespace

void run_in_shelter(Work work) {
  const KeepErrno keep;
  const KeepUncancelled uncancelled;
  sigset_t mask;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &mask);
  for (std::uint64_t other = wait_for_holder();
       !holder.compare_exchange_strong(other, this_thread());) {
    other = wait_for_holder();
  }
  const auto enter = [](void* it) { set_up_and_run(*static_cast<Work*>(it)); };
  cairn_call_on_stack(&work, enter, work_stack.data() + work_stack.size());
  discard_sigpipe();
  holder |= has_finished;
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}

bool attempt(unsigned milliseconds, Work work) {
  sigjmp_buf here;
  const int timer = raise_later(SIGABRT, milliseconds);
  volatile bool is_done = false;
  if (sigsetjmp(here, 1) == 0) {
    way_out = &here;
    mask_fatal_signals(SIG_UNBLOCK);
    work.run(work.state);
    is_done = true;
    way_out = nullptr;
  }
  // A timer that fired too late to matter is let through now, while it is harmless.
  syscall(SYS_timer_delete, timer);
  mask_fatal_signals(SIG_UNBLOCK);
  mask_fatal_signals(SIG_BLOCK);
  return is_done;
}

// Not alarm(), whose signal may go to any thread and whose timer may be the program's.
int raise_later(int signal, unsigned milliseconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event._sigev_un._tid = gettid();
  int timer = -1;
  syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer);
  const itimerspec when{
      .it_value = {.tv_sec = milliseconds / 1000, .tv_nsec = milliseconds % 1000 * 1'000'000 + 1}};
  syscall(SYS_timer_settime, timer, 0, &when, nullptr);
  return timer;
}

bool is_memory_fault(const siginfo_t& signal) {
  return signal.si_code > 0 && (signal.si_signo == SIGSEGV || signal.si_signo == SIGBUS);
}

void raise_again(const siginfo_t& signal) {
  if (is_memory_fault(signal) ||
      syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal.si_signo, &signal) != 0) {
    raise(signal.si_signo);
  }
}

}  // namespace cairn::runtime
