#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "base/failure.hpp"
#include "toolchain/program.hpp"

namespace cairn::toolchain {

Program find_executable(const std::string& name) {
  namespace fs = std::filesystem;
  std::error_code absent;
  const auto can_run = [&](const fs::path& path) {
    return fs::is_regular_file(path, absent) && access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos || can_run(name)) return {.path = name, .name = name};

  const char* search_path = std::getenv("PATH");
  std::istringstream folders(search_path != nullptr ? search_path : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path candidate = fs::path(folder) / name;
    if (can_run(candidate)) return {.path = candidate, .name = name};
  }
  // Whoever opens it can say what is wrong with it.
  if (fs::exists(name, absent)) return {.path = name, .name = name};
  throw Failure(Error{.cause = "no such program, here or in PATH", .file = name});
}

}  // namespace cairn::toolchain
