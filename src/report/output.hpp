// Where text goes: results to stdout or a file, messages to stderr.
#pragma once

#include <string>
#include <string_view>

namespace cairn::report {

// Writes to stdout at once. Throws a Failure when it cannot.
void print(std::string_view text);

// Writes "cairn: MESSAGE" and a newline to stderr.
void say(std::string_view message);

// Replaces the file whole or not at all. A pipe or device is written in place.
void write_file(const std::string& path, std::string_view text);

// True on a terminal, unless NO_COLOR is set.
bool wants_colour(int descriptor);

}  // namespace cairn::report
