// Runs `cairn trace --calls`, on the programs in tests/record/programs or on any other.
#pragma once

#include <cstdint>
#include <map>
#include <sstream>
#include <string>

#include "record/harness.hpp"

namespace cairn::testing {

using Counts = std::map<std::string, std::uint64_t>;  // By function.
using ::testing::EndsWith;
using ::testing::Key;
using ::testing::Pair;

class Calls : public Record {
 protected:
  // Builds `p`.
  void build_program(const std::string& file, const std::string& flags,
                     const std::string& compiler = "cc") const {
    output_of(compiler + " -g -w -pthread -o p $CAIRN_SOURCE/tests/record/programs/" + file + ' ' +
              flags);
  }

  // Records into t.cairn a program that must print and end as it does untraced.
  Outcome run_both_ways(const std::string& options = {}, const std::string& program = "./p",
                        const std::string& arguments = {}) const {
    const Outcome alone = run(program + ' ' + arguments);
    Outcome traced =
        run("cairn trace --calls -o t.cairn " + options + ' ' + program + " -- " + arguments);
    EXPECT_EQ(traced.status, alone.status) << traced.err;
    EXPECT_NE(alone.out, "") << alone.err;
    EXPECT_EQ(traced.out, alone.out);
    return traced;
  }

  // The same for ./p, which must also end every call that it began.
  Replay record_unchanged(const std::string& options = {}) const {
    run_both_ways(options);
    Replay trace = replay();
    EXPECT_EQ(trace.entered.size(), trace.ended.size());
    return trace;
  }

  // From the summary, which is quick for a trace of any length.
  Counts counts() const {
    Counts found;
    for (const std::string& line : lines_of(output_of("cairn view t.cairn --format summary"))) {
      std::istringstream row(line.substr(line.find('%') + 1));
      std::uint64_t calls = 0;
      std::string name;
      if (std::getline(row >> calls >> std::ws, name)) found[name] += calls;
    }
    return found;
  }
};

}  // namespace cairn::testing
