// What compilers do that a checker could mistake for a broken rule. It needs no C library.
#include <stdarg.h>
#define OPAQUE __attribute__((noinline))

_Noreturn void finish(unsigned result);
static volatile int zero;

OPAQUE static int is_odd(unsigned number);
OPAQUE static int is_even(unsigned number) { return number == 0 ? 1 : is_odd(number - 1); }
OPAQUE static int is_odd(unsigned number) { return number == 0 ? 0 : is_even(number - 1); }

OPAQUE int apply(int (*function)(unsigned), unsigned number) { return function(number + 1); }

OPAQUE int interpret(const char* code) {
  static const void* const steps[] = {&&stop, &&increment, &&twice};
  int value = zero;
  goto* steps[*code++ - '0'];
increment:
  value += is_even(value) + 1;
  goto* steps[*code++ - '0'];
twice:
  value *= 2;
  goto* steps[*code++ - '0'];
stop:
  return value;
}

OPAQUE int many(int a, int b, int c, int d, int e, int f, int g, long long split, int on_stack) {
  on_stack += is_even(a);
  return a + b + c + d + e + f + g + (int)(split >> 32) + on_stack;
}

// The tail call overwrites the arguments in its caller's frame.
OPAQUE int pass_on(int a, int b, int c, int d, int e, int f, int g, long long split, int last) {
  return many(last, g, f, e, d, c, b, split + 1, a);
}

OPAQUE double average(int count, ...) {
  va_list list;
  va_start(list, count);
  double total = 0;
  for (int index = 0; index < count; ++index) total += va_arg(list, double);
  va_end(list);
  return total / count;
}

OPAQUE void divide(int top, int bottom, int* quotient, int* remainder) {
  *quotient = top / bottom;
  *remainder = top % bottom;
}

OPAQUE int on_the_stack(int count) {
  int total = 0;
  for (int size = 1; size <= count; ++size) {
    int* const more = __builtin_alloca(sizeof(int) * 2 * size);
    divide(100, size, more, more + size);
    total += more[0] + more[size];
  }
  return total;
}

OPAQUE int over_aligned(int number) {
  _Alignas(128) int pair[2];
  divide(number, 7, pair, pair + 1);
  return pair[0] * pair[1];
}

struct Flags {
  unsigned ready : 1, level : 5;
  char tag;
  long count;
};

OPAQUE struct Flags with_level(unsigned level) {
  struct Flags flags;
  flags.level = level;
  return flags;
}

OPAQUE int find(const int* list, int count, int wanted, int* where) {
  for (int index = 0; index < count; ++index) {
    if (list[index] == wanted) return *where = index, 1;
  }
  return 0;
}

OPAQUE float spread(float x, int rounds) {
  float a = x, b = x + 1, c = x * 2;
  while (rounds-- > 0) {
    a += (float)average(2, (double)b, (double)c);
    b -= a / 4;
    c += b;
  }
  return a + b + c;
}

OPAQUE unsigned ackermann(unsigned m, unsigned n) {
  return m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1));
}

int main(void) {
  unsigned result = apply(is_even, 9 + zero) + interpret("121120");
  result = result * 31 + pass_on(zero, 2, 3, 4, 5, 6, 7, 8LL << 32, 9);
  result = result * 31 + (int)average(9, 1., 2., 3., 4., 5., 6., 7., 8., 9.);
  result = result * 31 + on_the_stack(4 + zero) + over_aligned(zero + 100);
  const struct Flags copy = with_level(zero + 21);
  result = result * 31 + copy.level + (int)spread(zero + 1.5f, 3) + ackermann(2 + zero, 3);
  static const int list[] = {3, 1, 4};
  for (int wanted = zero; wanted < 5; ++wanted) {
    int where;
    result = find(list, 3, wanted, &where) ? result * 3 + where : result + 1;
  }
  finish(result);
}
