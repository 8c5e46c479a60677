// PROGRAM on the command line: an executable, or sources that become one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"

namespace cairn::toolchain {

struct Program {
  std::string path;  // To open or execute it by, for as long as this object lives.
  std::string name;  // For its argv[0].
  Descriptor file;   // A compiled program has no name on disk, and lives only through this.
};

// Whether the compiler takes a file of this name: C, C++, assembly, an object or an archive.
bool is_source(std::string_view path);

// "C" or "C++", by its suffix. Empty for any other file.
std::string_view compiled_language(std::string_view path);

// Looks in the current folder and then along PATH, as gdb does.
Program find_executable(const std::string& name);

// Builds with the user's `cc` or `c++` at -g -O0 -no-pie, then `flags`, split as a shell would.
// The compiler's messages go to stderr. Throws Interrupted on Ctrl-C.
Program compile(const std::vector<std::string>& sources, const std::string& flags);

}  // namespace cairn::toolchain
