// Where the parts of the step recorder write, on behalf of whichever thread is being recorded.
#pragma once

#include <cstdint>
#include <string>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "trace/writer.hpp"

namespace cairn::record {

struct Journal {
  trace::Catalog& catalog;
  trace::Writer& writer;
  std::uint32_t thread = 1;

  void write(const trace::Event& event) const { writer.write(thread, event); }

  // "fact.c:7", or the address of an instruction that has no line.
  std::string place_of(trace::InstructionId id) const {
    const trace::Instruction& instruction = catalog.instructions[id];
    const auto [source, line] = instruction.location;
    if (source == trace::none) return concatenate("0x", Hex{instruction.address});
    return concatenate(base_name(catalog.sources[source].path), ':', line);
  }
};

}  // namespace cairn::record
