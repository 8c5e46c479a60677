#include <stdio.h>

long sum(const long* numbers, long count);  // In sum_x86.s.

int main(void) {
  const long numbers[] = {3, 4, 5};
  printf("%ld\n", sum(numbers, 3));
  return 0;
}
