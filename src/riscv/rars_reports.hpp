// What RARS's command line prints and dumps, byte for byte.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "riscv/load.hpp"
#include "riscv/machine.hpp"
#include "riscv/rars_words.hpp"

namespace cairn::riscv {

// Warnings and then errors. The frame is RARS's, and the errors' words are Cairn's.
std::string rars_diagnostics(std::span<const Diagnostic> diagnostics);

std::string rars_ending(const Machine& machine, const Ending& ending, const RarsWords& words);

// The count and the registers that the words ask for.
std::string rars_registers(const Machine& machine, std::uint64_t count, const RarsWords& words);
std::string rars_memory(const Machine& machine, WordRange range, const RarsWords& words);

struct DumpResult {
  std::optional<std::string> contents;
  std::string complaint = {};  // When there are none.
};

DumpResult rars_dump(const Machine& machine, const RarsDump& dump);

}  // namespace cairn::riscv
