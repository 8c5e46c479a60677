// Five nested calls return 1, 2, 6, 24 and 120. Only then is printf called.
#include <stdio.h>

int fact(int n) {
  if (n <= 1) return 1;
  return n * fact(n - 1);
}

int main(void) {
  printf("%i\n", fact(5));
  return 0;
}
