// Tells a `jal` that is meant as a plain jump from one that calls.
#pragma once

#include "riscv/image.hpp"

namespace cairn::riscv {

// Clears `is_called` on each hand-written label that `jal` reaches only as `j` would.
void unmark_gotos(Image& image);

}  // namespace cairn::riscv
