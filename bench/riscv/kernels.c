// Work for bench/riscv.py, which compiles it once for each KERNEL. It needs no C library.
enum { size = 96, count = 3000 };

static int left[size][size], right[size][size], product[size][size];
static unsigned numbers[count];

static unsigned next_random(unsigned state) {
  state ^= state << 13;
  state ^= state >> 17;
  return state ^ state << 5;
}

unsigned shifts(void) {
  unsigned state = 1, sum = 0;
  for (int round = 0; round < 20000000; ++round) sum += state = next_random(state);
  return sum;
}

unsigned matrices(void) {
  for (int row = 0; row < size; ++row) {
    for (int column = 0; column < size; ++column)
      left[row][column] = right[column][row] = row ^ column;
  }
  for (int round = 0; round < 50; ++round) {
    for (int row = 0; row < size; ++row) {
      for (int column = 0; column < size; ++column) {
        int sum = round;
        for (int at = 0; at < size; ++at) sum += left[row][at] * right[at][column];
        product[row][column] += sum;
      }
    }
  }
  return (unsigned)product[17][43];
}

unsigned insertion(void) {
  unsigned state = 1;
  for (int round = 0; round < 8; ++round) {
    for (int sorted = 0; sorted < count; ++sorted) {
      const unsigned value = state = next_random(state);
      int at = sorted;
      for (; at > 0 && numbers[at - 1] > value; --at) numbers[at] = numbers[at - 1];
      numbers[at] = value;
    }
  }
  return numbers[count / 2];
}

unsigned collatz(void) {
  unsigned steps = 0;
  for (unsigned start = 1; start < 300000; ++start) {
    for (unsigned value = start; value > 1; ++steps) value = value % 2 ? 3 * value + 1 : value / 2;
  }
  return steps;
}

unsigned mandelbrot(void) {
  unsigned inside = 0;
  for (int point = 0; point < 400 * 400; ++point) {
    const double real = point % 400 / 160.0 - 2, imaginary = point / 400 / 160.0 - 1.25;
    double x = 0, y = 0;
    int round = 0;
    for (; round < 100 && x * x + y * y < 4; ++round) {
      const double next = x * x - y * y + real;
      y = 2 * x * y + imaginary;
      x = next;
    }
    inside += round == 100;
  }
  return inside;
}

static unsigned move_tower(int height, int from, int to, int spare) {
  if (height == 0) return 0;
  return move_tower(height - 1, from, spare, to) + (unsigned)to +
         move_tower(height - 1, spare, to, from);
}

unsigned hanoi(void) { return move_tower(21, 0, 1, 2); }

static int is_before(unsigned one, unsigned other) { return one < other; }

static void sort_range(unsigned* first, unsigned* last, int (*precedes)(unsigned, unsigned)) {
  if (last - first < 2) return;
  unsigned* middle = first;
  for (unsigned* at = first; at != last; ++at) {
    if (at + 1 != last && !precedes(*at, last[-1])) continue;
    const unsigned value = *at;
    *at = *middle;
    *middle++ = value;
  }
  sort_range(first, middle - 1, precedes);
  sort_range(middle, last, precedes);
}

unsigned quicksort(void) {
  int (*volatile precedes)(unsigned, unsigned) = is_before;
  unsigned state = 1;
  for (int round = 0; round < 200; ++round) {
    for (int at = 0; at < count; ++at) numbers[at] = state = next_random(state);
    sort_range(numbers, numbers + count, precedes);
  }
  return numbers[count / 2];
}

_Noreturn void finish(unsigned result);

int main(void) { finish(KERNEL()); }
