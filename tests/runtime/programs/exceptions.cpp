// Catches exceptions that have come by many roads, and prints the first line of this file that is
// in the trace of each.
#include <cairn/cairn.hpp>

#include <cstdio>
#include <future>
#include <locale>
#include <stdexcept>
#include <thread>
#include <vector>

#define FUNCTION [[gnu::noinline]] void

int destroyed = 0;

struct Counted {
  ~Counted() { ++destroyed; }
};

FUNCTION throw_int() { throw 1; }                  // at int
FUNCTION throw_counted() { throw Counted(); }      // at counted
FUNCTION throw_in_library() { std::locale("?"); }  // at library

FUNCTION rethrow() {
  try {
    throw_int();
  } catch (...) {
    throw;
  }
}

FUNCTION from_another_thread() { std::async(std::launch::async, throw_int).get(); }

FUNCTION after_an_inner_one() {
  try {
    throw_int();
  } catch (...) {
    try {
      throw_counted();
    } catch (...) {
    }
    throw;
  }
}

FUNCTION never_thrown() {
  std::rethrow_exception(std::make_exception_ptr(std::range_error("")));  // at made
}

// Enough at once for the table to grow deep, each of them known by its depth.
[[gnu::noinline]] int descend(int depth) {
  if (depth == 0) throw_counted();
  const int result = descend(depth - 1);
  asm volatile("");
  return result + 1;
}

bool keeps_many_apart() {
  std::vector<std::exception_ptr> all;
  for (volatile int count = destroyed = 0; count < 3000; count = count + 1) {
    try {
      descend(count % 7);
    } catch (...) {
      all.push_back(std::current_exception());
    }
  }
  const auto depth = [&](std::size_t index) {
    return cairn::Trace::from_exception(all[index]).size();
  };
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (depth(index) != depth(0) + index % 7) return false;
  }
  const int before = destroyed;
  all.clear();
  return before == 0 && destroyed == 3000;
}

int main() {
  for (const auto way : {throw_int, throw_in_library, rethrow, from_another_thread,
                         after_an_inner_one, never_thrown}) {
    try {
      way();
    } catch (...) {
      for (const cairn::Frame& frame : cairn::Trace::from_current_exception().resolve()) {
        if (frame.file.find("exceptions.cpp") == std::string_view::npos) continue;
        std::printf("%u\n", frame.line);
        break;
      }
    }
  }
  return keeps_many_apart() && cairn::Trace::from_current_exception().empty() ? 0 : 1;
}
