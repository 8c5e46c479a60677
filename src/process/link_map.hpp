// Finds the files of a core that names none, as the program's own loader listed them (<link.h>).
#pragma once

#include <string>
#include <vector>

#include "process/core_file.hpp"

namespace cairn::process {

struct LinkedFiles {
  std::vector<Mapping> files;
  std::vector<std::string> notes;  // On those that were not found.
};

// `executable` is empty to take the path that the core gives.
LinkedFiles read_link_map(CoreFile& core, const std::string& executable, const std::string& root);

// Where `path` of another machine is in the copy of its files at `root`.
std::string below(const std::string& root, const std::string& path);

}  // namespace cairn::process
