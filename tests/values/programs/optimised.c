// Variables that an optimiser keeps in registers, in pieces, as constants, or not at all.
struct pair { long first, second; };

volatile long sink;
volatile int seed = 11;

__attribute__((noinline)) void stop(double real, float small) { sink = real + small; }

static inline __attribute__((always_inline)) void inlined(int doubled) {
  int constant = -42;
  stop(doubled + 0.5, 0.25F);
  sink = doubled + constant;
}

__attribute__((noinline)) void middle(int only_at_entry, int kept, struct pair pieces) {
  int array[3] = {kept, kept + 1, kept + 2};
  __asm__ volatile("" : : "r"(array), "r"(only_at_entry) : "memory");
  inlined(2 * kept);
  sink = kept + pieces.second;
  sink = array[1];
}

int main(void) {
  middle(1234, seed, (struct pair){seed + 1, seed + 2});
  return 0;
}
