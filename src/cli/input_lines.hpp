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

// Calls `answer(lines)` once with `words` if there are any, and otherwise for each batch of stdin.
template <typename Answer>
void for_each_batch(const std::vector<std::string>& words, Answer answer) {
  if (!words.empty()) {
    answer(std::vector<std::string_view>(words.begin(), words.end()));
    return;
  }
  for (InputLines input;;) {
    const std::vector<std::string_view>& lines = input.next_batch();
    if (lines.empty()) return;
    answer(lines);
  }
}

}  // namespace cairn::cli
