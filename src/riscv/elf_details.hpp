// What an Image keeps of its ELF file, to answer for lines and inlined calls.
#pragma once

#include "base/arena.hpp"
#include "symbols/symbolizer.hpp"

namespace cairn::riscv {

struct ElfDetails {
  Arena arena;
  symbols::Symbolizer* symbolizer = nullptr;
};

}  // namespace cairn::riscv
