// One plain sentence for each step:
//
//   `call` pushed 0x401156, the address of the next instruction, and jumped to fact.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trace/operands.hpp"
#include "trace/replay.hpp"

namespace cairn::report {

class Narrator {
 public:
  explicit Narrator(trace::Replay& replay)
      : replay_(&replay), operations_(replay.catalog().instructions.size()) {}

  // Of the replay's latest step, and safe for a terminal. A second sentence follows when more
  // happened than the instruction did itself, or when it did damage.
  std::string describe_step();

 private:
  trace::Replay* replay_;
  std::vector<std::optional<trace::Operation>> operations_;  // By instruction.
};

}  // namespace cairn::report
