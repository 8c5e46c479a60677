/* Shows a plain stack. With an argument, it first deletes its own file. */
#include <unistd.h>

void show(void);

__attribute__((always_inline)) static inline void inner(void) { show(); /* in inner */ }

__attribute__((noinline)) void outer(void) {
  inner(); /* in outer */
  __asm__ volatile("");
}

int main(int argc, char** argv) {
  if (argc > 1 && unlink(argv[1]) != 0) return 1;
  outer(); /* in main */
  return 0;
}
