/* Whatever NAME and SIZE are, the code has the same layout, but not the same frame. */
__attribute__((noinline)) static void NAME(void (*callback)(void)) {
  char space[SIZE];
  callback();
  __asm__ volatile("" : : "r"(space));
}

void enter(void (*callback)(void)) {
  NAME(callback);
  __asm__ volatile("");
}
