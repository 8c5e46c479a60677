/* Wanders at random through calls of every awkward shape, and at each step compares
 * cairn_backtrace with the C library's backtrace. Neighbouring stacks share their outer frames, and
 * the inner ones leave stale return addresses behind, as in a real program. */
#include <alloca.h>
#include <cairn/cairn.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define SHAPE __attribute__((noinline)) static void
#define KEEP(memory) __asm__ volatile("" : : "r"(memory) : "memory")

enum { capacity = 1024, spare_stack_size = 4 << 20 };

static atomic_int agreed;
static _Thread_local unsigned seed;
static _Thread_local int depth;
static _Thread_local unsigned shape_count;

static unsigned below(unsigned limit) { return (unsigned)rand_r(&seed) % limit; }

SHAPE compare(void) {
  void *ours[capacity], *theirs[capacity];
  const int wanted = below(4) != 0 ? capacity : 1 + (int)below(40);
  int count = cairn_backtrace(ours, wanted);
  const int expected = backtrace(theirs, wanted);
#ifdef __riscv /* There, the C library's own walk stops at its code that has no rules. */
  if (count > expected) count = expected;
#endif
  if (count != expected || memcmp(ours + 1, theirs + 1, (count - 1) * sizeof *ours) != 0) {
    backtrace_symbols_fd(ours, count, 2);
    fputs("is not\n", stderr);
    backtrace_symbols_fd(theirs, expected, 2);
    exit(1);
  }
  ++agreed;
}

static void wander(void);

SHAPE plain(void) {
  wander();
  KEEP(0);
}

SHAPE with_alloca(void) {
  for (int turn = 0; turn < 2; ++turn) {
    KEEP(alloca(16 * below(12) + 1));
    wander();
  }
}

SHAPE over_64_kb(void) {
  char space[70000];
  wander();
  KEEP(space);
}

SHAPE realigned(void) {
  _Alignas(128) char space[40];
  wander();
  KEEP(space);
}

static int wander_and_compare(const void* left, const void* right) {
  wander();
  return left < right;
}

SHAPE through_the_c_library(void) {
  int pair[2] = {0};
  qsort(pair, 2, sizeof *pair, wander_and_compare);
}

/* GCC describes this one by DWARF expressions. */
SHAPE realigned_with_alloca(void) {
  _Alignas(64) char space[40];
  KEEP(alloca(below(200) + 1));
  wander();
  KEEP(space);
}

/* Keeps its CFA in a register that only the general walk follows. */
void call_with_cfa_in_rbx(void (*function)(void));
#ifndef __x86_64__
void call_with_cfa_in_rbx(void (*function)(void)) { function(); }
#else
__asm__(
    ".pushsection .text; call_with_cfa_in_rbx: .cfi_startproc;"
    "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16;"
    "mov %rsp, %rbx; .cfi_def_cfa_register %rbx; sub $64, %rsp; call *%rdi; mov %rbx, %rsp;"
    "pop %rbx; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc; .popsection");
#endif

SHAPE through_assembly(void) { call_with_cfa_in_rbx(wander); }

static void handle(int signal) {
  wander();
  KEEP(signal);
}

SHAPE in_a_handler(void) { raise(SIGUSR1); }

static void* map_stack(void) {
  return mmap(0, spare_stack_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

SHAPE on_an_alternate_stack(void) {
  stack_t stack;
  sigaltstack(0, &stack);
  if (stack.ss_flags != SS_DISABLE) return;
  stack = (stack_t){.ss_sp = map_stack(), .ss_size = spare_stack_size};
  sigaltstack(&stack, 0);
  raise(SIGUSR2);
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, 0);
  munmap(stack.ss_sp, spare_stack_size);
}

SHAPE in_a_fiber(void) {
  ucontext_t home, fiber;
  getcontext(&fiber);
  void* stack = map_stack();
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = spare_stack_size};
  fiber.uc_link = &home;
  makecontext(&fiber, plain, 0);
  swapcontext(&home, &fiber);
  munmap(stack, spare_stack_size);
}

/* The first five are those that a memo can hold. */
static void (*const shapes[])(void) = {
    plain,      with_alloca,           over_64_kb,       realigned,    through_the_c_library,
    in_a_fiber, realigned_with_alloca, through_assembly, in_a_handler, on_an_alternate_stack,
};

__attribute__((noinline)) static void wander(void) {
  ++depth;
  while (depth < 10 && below(9) < 4) shapes[below(shape_count)]();
  compare();
  --depth;
}

SHAPE recurse(int remaining) {
  if (remaining == 0) wander();
  if (remaining > 0) recurse(remaining - 1);
  KEEP(0);
}

static void* explore(void* first_seed) {
  seed = (unsigned)(size_t)first_seed;
  for (int turn = 0; turn < 300; ++turn) {
    shape_count = turn < 200 ? 5 : sizeof shapes / sizeof *shapes;
    recurse(turn % 100 == 99 ? 490 + (int)below(30) : (int)below(8));
  }
  return 0;
}

int main(void) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_NODEFER}, 0);
  sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, 0);
  pthread_t threads[2];
  for (size_t index = 0; index < 2; ++index) {
    pthread_create(&threads[index], 0, explore, (void*)(index + 2));
  }
  explore((void*)1);
  for (size_t index = 0; index < 2; ++index) pthread_join(threads[index], 0);
  printf("%d\n", agreed);
  return 0;
}
