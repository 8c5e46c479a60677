// Checks, under a 5 kHz timer, that no signal disturbs a result and that each finds a whole stack.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

static volatile long ticks, broken_stacks, foreign_addresses;
static void* main_returns_to;
static long visits;

__attribute__((noinline)) void count_tick(void) { ++ticks; }

void on_tick(int signal, siginfo_t* details, void* context) {
  void* frames[64];
  int count = backtrace(frames, 64);
  while (count > 0 && frames[count - 1] != main_returns_to) --count;
  if (count == 0) ++broken_stacks;
  struct dl_find_object module;
  if (_dl_find_object((void*)((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP], &module) != 0) {
    ++foreign_addresses;
  }
  count_tick();
}

__attribute__((noinline)) unsigned visit(const char* word, unsigned hash, double weight) {
  ++visits;
  switch (hash % 7) {
    case 0: return hash * 31 + strlen(word);
    case 1: return hash + 12345;
    case 2: return (hash ^ 0x55aa) + 1;
    case 3: return hash + (unsigned)(weight * 3);
    case 4: return hash * 5 + word[1];
    case 5: return ~hash;
    default: return hash / 3 + 17;
  }
}

unsigned (*volatile through_pointer)(const char*, unsigned, double) = visit;

__attribute__((noinline)) unsigned descend(int depth, unsigned hash) {
  if (depth == 0) return through_pointer("leaf", hash, 1.5);
  return descend(depth - 1, descend(depth - 1, hash) + depth) + 1;
}

int main(int count, char** words) {
  void* frames[1];
  backtrace(frames, 1);  // The first call loads a library.
  main_returns_to = __builtin_return_address(0);
  const unsigned expected = descend(6, 1);
  sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  long wrong = 0;
  for (long rounds = atol(words[1]); rounds > 0 || ticks < 100; --rounds) {
    wrong += descend(6, 1) != expected;
  }
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  printf("%ld wrong, %ld broken stacks, %ld foreign addresses\n", wrong, broken_stacks,
         foreign_addresses);
  fprintf(stderr, "visit %ld\ncount_tick %ld\n", visits, ticks);
}
