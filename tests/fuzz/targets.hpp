// The parsers that are fuzzed. Each target hands one file to the commands that read its kind, so
// it covers whatever those commands do with it.
#pragma once

#include <span>
#include <string_view>

namespace cairn::testing {

struct FuzzTarget {
  std::string_view name;
  std::string_view file;      // What its commands call the input.
  std::string_view commands;  // One a line, with a blank between words.
};

std::span<const FuzzTarget> fuzz_targets();

// Runs them in this process, in a working folder that seeds.sh has filled. Returns how many took
// the input. A refusal is an answer too; any other exception is a fault, and is passed on.
int run_fuzz_target(const FuzzTarget& target, std::string_view input);

}  // namespace cairn::testing
