// Reads stdin in batches of whole lines, for a command that must answer before it waits for more.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cairn::cli {

class InputLines {
 public:
  // Waits for one line, and adds those that have already arrived. Empty at the end of the input.
  // Valid until the next call.
  const std::vector<std::string_view>& next_batch();

 private:
  void read_more();

  std::string buffer_;
  std::size_t taken_ = 0;
  bool at_start_ = true;
  bool at_end_ = false;
  std::vector<std::string_view> lines_;
};

}  // namespace cairn::cli
