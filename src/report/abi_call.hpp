// One call in detail: what lies on the stack, and the code on both sides of it.
#pragma once

#include <string>
#include <vector>

#include "abi/targets.hpp"

namespace cairn::report {

using Rows = std::vector<std::vector<std::string>>;

// "rdi", "ymm0", "stack+8".
std::string name_of(const abi::Machine& machine, const abi::Piece& piece);

// Its own, or "arg2".
std::string parameter_name(const abi::Signature& signature, std::size_t index);

// From the highest address down: an address, a box, and the address by the frame pointer.
Rows stack_at_entry(const abi::Prototype& function);

// Each row is an instruction and perhaps a comment. Operands are named after the parameters.
Rows callers_code(const abi::Prototype& function);
Rows prologue_of(const abi::Prototype& function);
Rows epilogue_of(const abi::Prototype& function);

}  // namespace cairn::report
