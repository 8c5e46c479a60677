// Uses the library and both of its hooks. check.sh knows these lines' numbers.
#include <cairn/cairn.hpp>
#include <cairn/format.hpp>

#include <iostream>
#include <thread>
#include <vector>

void report() { std::cerr << cairn::Trace::current(); }
void fail() { std::vector<int>().at(0) = 1; }
int recurse(int depth) { return depth < 0 ? 0 : recurse(depth + 1) + 1; }

int main() {
  cairn::install_crash_handler();
  report();
  try {
    fail();
  } catch (...) {
#if defined(__cpp_lib_format) || defined(_LIBCPP_FORMAT) && _LIBCPP_VERSION >= 170000
    std::cerr << std::format("{}", cairn::Trace::from_current_exception());
#else
    std::cerr << cairn::Trace::from_current_exception();
#endif
  }
  std::thread(recurse, 0).join();
}
