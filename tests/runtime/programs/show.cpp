// Lets a C program print its stack: "FUNCTION FILE:LINE MODULE" for each frame, as far as `main`,
// and then why the stack ends early, if it does. It calls no malloc.
#include <cairn/cairn.hpp>
#include <unistd.h>

#include <array>
#include <cstdio>

namespace {

cairn::Trace remembered;

const char* base_name(std::string_view path) { return path.data() + (path.rfind('/') + 1); }

template <typename... Arguments>
void print(const char* format, Arguments... arguments) {
  std::array<char, 512> line{};
  const int size = std::snprintf(line.data(), line.size(), format, arguments...);
  if (write(STDOUT_FILENO, line.data(), size) != size) _exit(1);
}

void print(const cairn::Trace& trace) {
  for (const cairn::Frame& frame : trace.resolve()) {
    if (frame.module.empty()) {
      print("%#lx\n", frame.address);
    } else {
      print("%s %s:%u %s\n", frame.function.data(), base_name(frame.file), frame.line,
            base_name(frame.module));
    }
    if (frame.function == "main") return;
  }
  if (!trace.why_incomplete().empty()) print("%s\n", trace.why_incomplete().data());
}

}  // namespace

extern "C" void show() { print(cairn::Trace::current(1)); }
extern "C" void remember() { remembered = cairn::Trace::current(1); }
extern "C" void show_remembered() { print(remembered); }
