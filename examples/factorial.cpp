// Four frames to look at:  cairn stack --at print_result examples/factorial.cpp
#include <cstdio>

void print_result(int n, long result) {
  // Whoever called us left a return address on the stack, and so did each caller before it.
  std::printf("%d! = %ld\n", n, result);
}

void factorial(int n) {
  long result = 1;
  for (int i = 2; i <= n; ++i) {
    result *= i;
  }
  print_result(n, result);
}

void foo() {
  const int n = 5;
  factorial(n);
}

int main() {
  foo();
  return 0;
}
