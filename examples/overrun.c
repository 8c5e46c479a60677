// The name is longer than its buffer, so strcpy writes on, over greet's return address.
#include <stdio.h>
#include <string.h>

void greet(const char* name) {
  char buffer[8];
  strcpy(buffer, name);
  printf("Hello, %s\n", buffer);
}

int main(void) {
  greet("a name that is far too long to fit");
  return 0;
}
