/* Uses the library from C. check.sh knows these lines' numbers. */
#include <cairn/cairn.h>

int main(int count, char** words) {
  cairn_install_crash_handler();
  cairn_trace_print(cairn_trace_current(0, 99), 2);
  return *words[count];
}
