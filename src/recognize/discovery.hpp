// Finds the functions of a file that has no symbols, from the surest evidence to the least:
//
//   1. the entry point, unwind tables and exports, and whatever their code calls;
//   2. addresses that data or code holds, where these lead to sound code that nothing has claimed;
//   3. sound code in the gaps that remain, past any padding;
//   4. the targets of jumps that can only be tail calls.
//
// A callee is read before its caller goes on, as the bytes after a call that never returns belong
// to something else.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "recognize/layout.hpp"

namespace cairn::recognize {

// Told now and then what share of the work is done, from 0 to 1.
using Progress = std::function<void(double)>;

struct Starts {
  std::vector<std::uint64_t> given = {};  // Taken on trust.
  std::vector<std::uint64_t> named = {};  // By symbols, which also name labels and data.
};

void discover(Layout& layout, const Starts& known, const Progress& progress);

}  // namespace cairn::recognize
