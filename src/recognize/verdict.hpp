// Matches what is known of each function to the rows of the convention table.
//
// Evidence only rules rows out, and often several are left: a function with no arguments is cdecl
// as well as stdcall, and a member that ignores `this` looks like either. Those are ranked by the
// company that the function keeps (company.hpp), and the others are reported beside the first.
#pragma once

#include <span>
#include <vector>

#include "recognize/propagation.hpp"
#include "recognize/recognition.hpp"

namespace cairn::recognize {

// In order of address. It takes the clues and ranges out of `knowledge`.
std::vector<Function> judge(Knowledge& knowledge, std::span<const Usage> usages);

}  // namespace cairn::recognize
