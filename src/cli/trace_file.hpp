// Where `cairn trace` records to, and what it makes of the trace afterwards.
#pragma once

#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "trace/writer.hpp"

namespace cairn::cli {

class TraceFile {
 public:
  // Either path may be empty. With neither, `finish` prints the call tree.
  TraceFile(std::string path, std::string page_path);

  // Call it once the program is sure to run, and the catalog has its machine and command. The file
  // is written in place, so that it is readable up to the cut if Cairn is killed.
  trace::Writer& start();

  bool prints_tree() const { return path_.empty() && page_path_.empty(); }
  void finish(const trace::Ending& ending);

  trace::Catalog catalog;

 private:
  std::string name() const { return path_.empty() ? "the temporary trace" : path_; }

  std::string path_;
  std::string page_path_;
  Descriptor file_;
  std::optional<trace::Writer> writer_;
};

}  // namespace cairn::cli
