// Every way to leave a function other than by returning from it.
#include <ucontext.h>

#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#define KEPT extern "C" __attribute__((noinline))

struct Noisy {
  ~Noisy() { std::puts("destroyed"); }
};

KEPT void thrower(int value) {
  Noisy noisy;
  if (value > 0) throw std::runtime_error("thrown");
}

KEPT void rethrower(int value) {
  try {
    thrower(value);
  } catch (...) {
    throw;
  }
}

std::jmp_buf home;
KEPT void jumper(int depth) {
  if (depth == 0) std::longjmp(home, 7);
  jumper(depth - 1);
  std::puts("not reached");
}

#ifndef WITHOUT_COROUTINES
ucontext_t scheduler, coroutines[2];
KEPT int yield(int which) {
  swapcontext(&coroutines[which], &scheduler);
  return which + 10;
}

KEPT void coroutine(int which) {
  for (int turn = 0; turn < 2; ++turn) std::printf("coroutine %d\n", yield(which));
}
#endif

sigjmp_buf out_of_handler;
KEPT void handler(int signal) {
  if (signal == SIGUSR2) siglongjmp(out_of_handler, 1);
  std::puts("handled");
}

KEPT int by_text(const void* a, const void* b) {
  return std::strcmp(*static_cast<char* const*>(a), *static_cast<char* const*>(b));
}

KEPT int pong(int count);
KEPT int ping(int count) { return count == 0 ? 42 : pong(count - 1); }
KEPT int pong(int count) { return count == 0 ? 43 : ping(count - 1); }

KEPT void checkpoint(int number) { std::printf("checkpoint %d\n", number); }

int main(int count, char**) {
  try {
    rethrower(count);
  } catch (const std::exception& error) {
    std::puts(error.what());
  }
  checkpoint(1);

  if (setjmp(home) == 0) jumper(count + 2);
  checkpoint(2);

  // One stack is above main's stack pointer, and one far below.
  char near_stack[1 << 16];
#ifndef WITHOUT_COROUTINES
  static char far_stack[1 << 16];
  for (int which = 0; which < 2; ++which) {
    getcontext(&coroutines[which]);
    coroutines[which].uc_stack = {which == 0 ? near_stack : far_stack, 0, sizeof far_stack};
    coroutines[which].uc_link = &scheduler;
    makecontext(&coroutines[which], reinterpret_cast<void (*)()>(coroutine), 1, which);
  }
  for (int turn = 0; turn < 6; ++turn) swapcontext(&scheduler, &coroutines[turn % 2]);
#endif
  checkpoint(3);

  const stack_t handlers_stack = {near_stack, 0, sizeof near_stack};
  sigaltstack(&handlers_stack, nullptr);
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR1, &action, nullptr);
  sigaction(SIGUSR2, &action, nullptr);
  std::raise(SIGUSR1);
  if (sigsetjmp(out_of_handler, 1) == 0) std::raise(SIGUSR2);
  checkpoint(4);

  const char* words[] = {"pear", "fig", "apple", "quince", "date"};
  std::qsort(words, 5, sizeof *words, by_text);
  std::puts(words[0]);
  checkpoint(5);

  std::printf("%d\n", ping(4999 + count));
  checkpoint(6);
}
