// Handles its own faults, and prints all that it can see of them.
#define _GNU_SOURCE
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

static char* page;

int main(void);

static long offset_of(const void* address) { return (const char*)address - (const char*)main; }

void on_fault(int signal, siginfo_t* details, void* context) {
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  void* frames[32];
  const int count = backtrace(frames, 32);
  printf("signal %d at %ld, %d frames:", signal, offset_of((void*)registers[REG_RIP]), count);
  for (int index = 0; index < count; ++index) {
    if (labs(offset_of(frames[index])) < 1 << 14) printf(" %ld", offset_of(frames[index]));
  }
  putchar('\n');
  if (signal == SIGILL) {
    printf("at %ld\n", offset_of(details->si_addr));
    registers[REG_RIP] += 2;
  } else if (signal == SIGSEGV) {
    mprotect(page, 4096, PROT_READ | PROT_WRITE);
  }
}

__attribute__((noinline)) int peek(const int* place) { return *place; }
__attribute__((noinline)) int outer(const int* place) { return peek(place) + 1; }
__attribute__((noinline)) int answer(void) { return 42; }
__attribute__((noinline)) int call_through(int (**place)(void)) { return (*place)() + 1; }
__attribute__((noinline)) int jump_through(int (**place)(void)) { return (*place)(); }
__attribute__((noinline)) int is_set(const char* text) { return text != NULL; }

__attribute__((noinline)) int traps(int value) {
  __asm__ volatile("ud2; int3");
  return value + 1;
}

int (*volatile opaque)(const char*) = is_set;

int main(void) {
  const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, NULL);
  sigaction(SIGILL, &action, NULL);
  sigaction(SIGTRAP, &action, NULL);
  page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(page + 4096, 4096);

  // Strings that no one may read: without an end, wild, and gone since they were last read.
  memset(page, 'x', 4096);
  printf("%d\n", opaque(page + 4093) + opaque((char*)0x1234567) + opaque((char*)-1) + opaque(NULL));
  *(int (**)(void))(page + 8) = answer;
  mprotect(page, 4096, PROT_NONE);
  printf("%d\n", opaque(page + 100));

  printf("%d\n", outer((int*)page));
  mprotect(page, 4096, PROT_NONE);
  printf("%d\n", call_through((int (**)(void))(page + 8)));
  mprotect(page, 4096, PROT_NONE);
  printf("%d\n", jump_through((int (**)(void))(page + 8)));
  printf("%d\n", traps(1));
}
