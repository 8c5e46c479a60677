// A trace's calls as a tree, printed as they are read:
//
//   main()
//   ├─ fact(n=2)  returns to 0x401171 (fact.c:12)
//   │  ├─ fact(n=1) = 1  returns to 0x401147 (fact.c:8)
//   │  └─ fact = 2
//   └─ main = 0
#pragma once

#include <string>

#include "report/output.hpp"
#include "trace/reader.hpp"

namespace cairn::report {

struct TreeStyle {
  // Only count the calls past 64 open ones of a function, and past 32 from one place in a caller.
  bool folds = true;
};

// Each thread's calls, with any findings where they arose. It does not finish `output`.
void print_tree(trace::Reader& reader, Destination& output, const TreeStyle& style = {});

// Each line of `text`, made safe for a terminal, after `margin`.
std::string indented(std::string_view text, std::string_view margin);

// Lines that say how the trace ended. Empty after an exit with status 0.
std::string describe_ending(const trace::Ending& ending);

}  // namespace cairn::report
