// A safe place to work from in a process that is falling apart.
//
// One thread at a time has the shelter. It runs on a stack of its own with every signal blocked,
// and does its work in attempts. An attempt that faults, aborts or runs out of time is simply
// dropped, so nothing that a report calls can hang the process or change how it dies.
#pragma once

#include <array>
#include <csignal>

namespace cairn::runtime {

inline constexpr std::array fatal_signals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};

// A lambda, for as long as the call that it is passed to lasts.
struct Work {
  template <typename Lambda>
  Work(const Lambda& lambda)  // Implicit, so that a call reads as a block.
      : run([](void* self) { (*static_cast<const Lambda*>(self))(); }),
        state(const_cast<Lambda*>(&lambda)) {}

  void (*run)(void*);
  void* state;
};

// Waits for the shelter and runs `work` in it. Others are then kept out for two seconds more, as
// the process is about to die, and a second report would be cut short.
void run_in_shelter(Work work);

// Inside the shelter: runs `work`, and returns whether it finished. If not, no destructor has run.
bool attempt(unsigned milliseconds, Work work);

// Whether returning from the handler runs the instruction that faulted again.
bool is_memory_fault(const siginfo_t& signal);

// Sends `signal` to the calling thread as it first came. A memory fault goes as a plain signal,
// because qemu-user would take it for a fault of its own.
void raise_again(const siginfo_t& signal);

// Sends a signal to the calling thread after a while. Returns the kernel's timer.
int raise_later(int signal, unsigned milliseconds);

}  // namespace cairn::runtime
