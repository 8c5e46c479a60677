// The checker's findings, and the way that a checked run ended, as text or JSON.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "check/findings.hpp"

namespace cairn::report {

struct RunSummary {
  std::string_view ending;  // "exit", "fault", "limit", "signal", "interrupt" or "error".
  int status = 0;
  std::uint64_t instructions = 0;

  // Unless the program ended by its own choice.
  std::string cause = {};
  std::string advice = {};
  std::vector<Frame> stack = {};
};

// Writes each finding to stderr as it is made, so that a program that then hangs has been told why.
class FindingPrinter {
 public:
  void print(const check::Finding& finding);

  // How many there were, and how often each. Nothing when there were none.
  void print_totals(std::span<const check::Finding> findings) const;

 private:
  std::size_t printed_ = 0;
};

// The cause, its line and the stack.
std::string describe_stop(const RunSummary& run, bool colour);

std::string report_json(const RunSummary& run, std::span<const check::Finding> findings);

}  // namespace cairn::report
