// An odd number steps over the base case, so the calls go on until the stack is full.
#include <stdio.h>

int halve(int n) {
  if (n == 0) return 0;
  return 1 + halve(n - 2);
}

int main(void) {
  printf("%i\n", halve(7));
  return 0;
}
