// Finds the files of a build that ran somewhere else, by its build ID alone. A file of any other
// build is never used, whatever its name.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "symbols/raw_trace.hpp"
#include "symbols/symbolizer.hpp"

namespace cairn::report {

class DebugFiles {
 public:
  // Throws a Failure when one of `folders` is not a folder.
  explicit DebugFiles(const std::vector<std::string>& folders);

  // Null when there is no file. Says on stderr, once, what is missing.
  symbols::Symbolizer* symbolizer_for(const symbols::RawModule& wanted);

  // The first damage in any file that was read.
  std::optional<Error> damage() const;

 private:
  const object::Module* find(const symbols::RawModule& wanted);
  const std::multimap<std::string, std::string>& paths_by_build_id();

  Arena arena_;
  std::vector<std::string_view> folders_;
  std::optional<std::multimap<std::string, std::string>> paths_;
  std::map<std::string, symbols::Symbolizer*> symbolizers_;
};

}  // namespace cairn::report
