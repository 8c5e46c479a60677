// A scratch folder in which a test writes sources, runs real tools, and reads what they said.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cairn::testing {

struct Outcome {
  int status = 0;  // As a shell gives it: 128 + N after signal N.
  std::string out;
  std::string err;
};

class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  std::string path(std::string_view name = {}) const;
  void write(std::string_view name, std::string_view contents) const;
  std::string read(std::string_view name) const;

  // Runs a shell command in the folder. There, `cairn` is the command under test, and
  // $CAIRN_SOURCE and $CAIRN_BUILD are the project's source and build folders.
  Outcome run(const std::string& command, std::string_view input = {}) const;

  // The stdout of a command that must succeed. Throws with its stderr when it does not.
  std::string output_of(const std::string& command, std::string_view input = {}) const;

 private:
  std::string folder_;
};

std::vector<std::string> lines_of(std::string_view text);

// The number of the first line of `source` that contains `marker`. Throws when none does.
unsigned line_with(std::string_view source, std::string_view marker);

}  // namespace cairn::testing
