// One variable of each kind that C has. `stop` is where the tests look.
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <wchar.h>

enum colour { RED, GREEN, BLUE = -4 };
enum access { READ = 1, WRITE = 2, RUN = 4 };
struct point {
  int x, y;
};
struct flags {
  unsigned low : 3;
  int negative : 5;
  unsigned : 0;
  bool on : 1;
  uint64_t wide : 40;
  enum access how : 4;
};
union number {
  int whole;
  unsigned char bytes[4];
};
struct nested {
  struct point corners[2];
  struct {
    short inner;
  };
  const char* label;
  struct nested* next;
};
typedef float four __attribute__((vector_size(16)));

__attribute__((noinline)) void stop(void) { __asm__ volatile("" ::: "memory"); }

int kinds(int rows, int columns, struct point by_value, double real) {
  static int calls = 7;
  long negative = -5000000000;
  uint8_t byte = 65;
  char letter = 'a', newline = '\n';
  bool truth = true;
  __int128 huge = -((__int128)1 << 100);
  float tenth = 0.1F;
  long double third = 1.0L / 4;
  __float128 quad = 1.5;
  double complex wave = 1.5 - 2 * I;
  enum colour colour = BLUE, unnamed = 9;
  enum access access = READ | RUN;
  const char *text = "say \"hi\"\n\033é", *nothing = 0, *wild = (const char*)8;
  const wchar_t* wide = L"wïde";
  char buffer[8] = "abc", data[3] = {0, 1, 2};
  int grid[2][2] = {{1, 2}, {3, 4}}, many[40] = {1};
  struct flags flags = {5, -3, true, 1ULL << 39, WRITE};
  union number number = {.whole = 258};
  struct nested nested = {{{1, 2}, {3, 4}}, {5}, "label", 0};
  four vector = {1, 2, 3, 4.5F};
  int (*callback)(int, char**) = 0;
  int varying[rows][columns];
  for (int i = 0; i < rows * columns; ++i) varying[i / columns][i % columns] = i;
  rows = 99;
  {
    int inner = 1;
    stop();
  }
  int later = 3;
  return later;
}

int main(void) { return kinds(2, 3, (struct point){8, 9}, 1e100) != 3; }
