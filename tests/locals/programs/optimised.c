// Variables that an optimiser keeps in registers, in pieces, as constants, or not at all.
struct pair {
  long first, second;
};

volatile long sink;
volatile int seed = 11;

__attribute__((noinline)) void stop(double real, float small) { sink = real + small; }

// Through this, the compiler cannot see which registers the callee leaves alone.
void (*volatile unseen)(double, float) = stop;

static inline __attribute__((always_inline)) void inlined(int doubled) {
  int constant = -42;
  unseen(doubled + 0.5, 0.25F);
  sink = sink * doubled + constant;
}

__attribute__((noinline)) void middle(int only_at_entry, int kept, struct pair pieces) {
  int array[3] = {kept, kept + 1, kept + 2};
  __asm__ volatile("" : : "r"(array), "r"(only_at_entry) : "memory");
  inlined(2 * kept);
  sink = sink * kept;
  sink = sink * pieces.second + array[1];
}

__attribute__((noinline)) void leaf(void) { sink = 1; }

__attribute__((noinline)) void across(long live) {
  leaf();
  sink = sink * live;
}

int main(void) {
  middle(1234, seed, (struct pair){seed + 1, seed + 2});
  across(seed);
  return 0;
}
