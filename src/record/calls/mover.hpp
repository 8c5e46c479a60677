// Copies the pieces that a plan moves, with probes among their instructions, and makes their doors.
#pragma once

#include <functional>

#include "record/calls/moved_code.hpp"
#include "record/calls/plan.hpp"

namespace cairn::record::calls {

// How the copy gets into the program: `allocate` gives the address of that many bytes, within reach
// of the module, and `write` fills them.
struct Destination {
  std::function<std::uint64_t(std::uint64_t size)> allocate;
  std::function<void(std::uint64_t address, Bytes code)> write;
};

// The plan must move something. The probes' sites are appended to `sites`. The patches are left to
// the caller.
MovedCode move_code(const Plan& plan, bool limits_depth, std::vector<Site>& sites,
                    const Destination& destination);

}  // namespace cairn::record::calls
