// What waits until every file has been read: globals, the uses of labels, and the image.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "riscv/asm_pass.hpp"

namespace cairn::riscv::assembler {

// Addresses, by how the program uses their labels.
struct Uses {
  std::vector<std::uint64_t> called;
  std::vector<std::uint64_t> tail_called;
  std::vector<std::uint64_t> taken;
};

void publish_globals(Pass& pass);

// The numbers of the branches that are longer than `reach`, and may grow.
std::vector<std::uint32_t> far_branches(Pass& pass, std::int64_t reach);

Uses fill_in_labels(Pass& pass, const std::vector<Unit>& units);

// All of it but the files, and what depends on the options.
Image make_image(Pass& pass, Uses uses, Platform platform);

}  // namespace cairn::riscv::assembler
