// Where arguments and results travel, and what each register is for, as text or JSON.
#pragma once

#include <span>

#include "abi/targets.hpp"
#include "base/text.hpp"

namespace cairn::report {

// For one target each function is explained in full; several are compared side by side.
void append_prototypes(Text& text, std::span<const abi::Prototypes> targets, bool colour);
void append_json(Text& json, std::span<const abi::Prototypes> targets);

void append_registers(Text& text, std::span<const abi::Target> targets, bool colour);
void append_json(Text& json, std::span<const abi::Target> targets);

}  // namespace cairn::report
