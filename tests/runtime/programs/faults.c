/* Shows its stack after the mishap that its argument names. */
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline)) void

void show(void);
void remember(void);

static void* volatile bad;
static char data[64];

static void on_fault(int signal) {
  show();
  _exit(signal != SIGSEGV);
}

__attribute__((noreturn)) FUNCTION give_up(void) {
  show();
  _exit(0);
}

FUNCTION ends_in_a_call(void) { give_up(); /* the last call */ }

FUNCTION call_bad(void) {
  ((void (*)(void))bad)(); /* the bad call */
  _exit(1);
}

/* The saved frame pointer is word 0 of a frame, and the return address word 1. */
FUNCTION overwrite(int word) {
  for (int turn = 0; turn < 3; ++turn) remember(); /* Fill the caches with the sound stack. */
  ((void* volatile*)__builtin_frame_address(0))[word] = bad;
  show();
  _exit(0);
}

FUNCTION needs_its_frame_pointer(int word) {
  __asm__ volatile("" : : "r"(alloca(word + 1)));
  overwrite(word);
  _exit(1);
}

/* A stack with a guard page just above it. */
static void on_a_fiber(void) {
  enum { size = 1 << 16 };
  char* stack = mmap(0, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(stack + size, size, PROT_NONE);
  bad = stack + size;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
  makecontext(&fiber, (void (*)(void))needs_its_frame_pointer, 1, 0);
  setcontext(&fiber);
}

static void* pointer_named(const char* name) {
  if (strcmp(name, "data") == 0) return data + 32;
  if (strcmp(name, "guard") == 0) return mmap(0, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (strcmp(name, "below") == 0) return (char*)__builtin_frame_address(0) - 8192;
  return (void*)strtoull(name, 0, 16);
}

int main(int argc, char** argv) {
  if (argc > 2) bad = pointer_named(argv[2]);
  if (strcmp(argv[1], "noreturn") == 0) ends_in_a_call();
  if (strcmp(argv[1], "frame-pointer") == 0) needs_its_frame_pointer(0);
  if (strcmp(argv[1], "return-address") == 0) needs_its_frame_pointer(1);
  if (strcmp(argv[1], "fiber") == 0) on_a_fiber();
  signal(SIGSEGV, on_fault);
  call_bad();
  return 1;
}
