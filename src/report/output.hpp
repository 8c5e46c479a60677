// Where text goes: results to stdout or a file, messages to stderr.
#pragma once

#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace cairn::report {

// Writes to stdout at once. Throws a Failure when it cannot.
void print(std::string_view text);

// Writes "cairn: MESSAGE" and a newline to stderr.
void say(std::string_view message);

// Stdout or a file, for text of any length. A file is replaced whole, by `finish`, or not at all;
// a pipe or device is written in place.
class Destination {
 public:
  // Stdout when `path` is empty.
  explicit Destination(std::string path = {});
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination();

  // Append to this, and call `spill` now and then.
  std::string text;

  void spill() {
    constexpr std::size_t worth_a_write = 64 << 10;
    if (text.size() >= worth_a_write) write({});
  }

  // Writes `text` and then `more`.
  void write(std::string_view more);
  void finish();

  bool wants_colour() const;

 private:
  std::string path_;
  std::string draft_;  // Empty when there is none to rename.
  Descriptor file_;
};

void write_file(const std::string& path, std::string_view text);

// True on a terminal, unless NO_COLOR is set.
bool wants_colour(int descriptor);

}  // namespace cairn::report
