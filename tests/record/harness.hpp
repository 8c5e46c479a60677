// Runs `cairn trace` on small programs, and replays the trace that it wrote.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/memory.hpp"
#include "support/workspace.hpp"
#include "trace/events.hpp"

namespace cairn::testing {

using Lines = std::vector<std::string>;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::StartsWith;

// All that a trace has told so far.
struct Replay final : Memory {
  struct Frame {
    std::string call;  // "fact(n=5)"
    std::map<trace::VariableId, std::pair<trace::Placement, std::string>> variables;
  };

  bool read(std::uint64_t address, std::span<std::uint8_t> into) override;

  // A global, or a variable of the innermost call. Empty when it is out of scope.
  std::string value_of(std::string_view variable);

  trace::Catalog catalog;
  trace::Ending ending;
  std::uint32_t thread = 0;
  std::map<std::uint32_t, std::vector<Frame>> frames;  // By thread.
  Frame globals;
  std::map<std::uint64_t, std::uint8_t> memory;
  std::map<std::string, std::string> registers;

  std::uint64_t steps = 0;
  Lines entered;  // "fact", "tail fact", "signal handler" or "earlier main".
  Lines ended;    // "fact(n=5) = 120", "greet()", or "thrower() unwound".
  std::vector<std::uint64_t> return_addresses;  // Of `entered`.
  Lines notes;
  std::string output;
  std::string every_byte;  // Of all events, run together.
};

struct Recording : Outcome {
  Replay trace;
};

using StepVisitor = std::function<void(Replay&, const trace::Instruction&)>;

class Record : public ::testing::Test, protected Workspace {
 protected:
  // Writes p.c or p.cpp, and builds `p` from it with the usual headers included.
  void build(const std::string& source, const std::string& flags = {},
             const std::string& compiler = "cc") const;

  // `visit` sees each step, with the state just before it.
  Replay replay(const StepVisitor& visit = {}, std::string_view file = "t.cairn") const;

  // `cairn trace -o t.cairn WORDS`, which must end with `status`.
  Recording record(const std::string& words = "./p", int status = 0) const;

  // The same for ./p, which must print what it does untraced, and end every call that it began.
  Replay record_faithfully() const;

  // The values that a variable takes in a function, each once in a row.
  Lines history_of(std::string_view function, std::string_view variable) const;
};

}  // namespace cairn::testing
