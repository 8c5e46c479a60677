// Where the arguments and the result of a call travel, and how to read them from there.
//
//   const Passing passing = plan_call(sysv64(), types, signature);      once for each function
//   fetch(passing.parameters[0], registers, memory, stack, bytes);      at each call
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "abi/conventions.hpp"
#include "abi/types.hpp"
#include "base/memory.hpp"

namespace cairn::abi {

struct Parameter {
  std::string name;  // Empty when it has none.
  TypeId type = void_type;
};

struct Signature {
  TypeId result = void_type;
  std::vector<Parameter> parameters = {};
  bool has_this = false;  // It is the first parameter.

  // In a variadic function, how many parameters come before the dots. Any after those are the
  // arguments of one call, already promoted.
  std::optional<std::size_t> fixed_count = {};
};

// A run of a value's bytes, in the low end of one register or on the stack.
struct Piece {
  std::optional<Register> in_register;
  std::uint64_t stack_offset = 0;  // From the stack pointer just before the call instruction.
  std::uint64_t offset = 0;        // In the value.
  std::uint64_t size = 0;
};

struct Location {
  std::vector<Piece> pieces = {};  // Lowest first. None for void, or an empty struct.
  std::uint64_t size = 0;          // Of the value.

  // The pieces hold the value's address. For a result they are those of the hidden argument.
  bool is_indirect = false;

  // Windows passes a variadic function its floating arguments in integer registers as well.
  std::optional<Register> copy = {};
};

struct Passing {
  std::vector<Location> parameters;
  Location result;

  // Where the callee leaves the address of an indirect result, if it must.
  std::optional<Register> returned_address;

  std::uint64_t stack_bytes = 0;   // With a hidden pointer, and without shadow space.
  std::uint64_t popped_bytes = 0;  // How many of those the callee removes.
  Party cleanup = Party::caller;
};

// Throws a Failure for a signature that no system call can have.
Passing plan_call(const Convention& convention, const Types& types, const Signature& signature);

// Where an indirect result is found once the callee has returned; any other result as it is.
Location result_after_return(const Convention& convention, const Passing& passing);

// Fills `into` with a value of its size that a register holds. False when that is unknown.
bool read_register(RegisterFile& registers, Register number, std::span<std::uint8_t> into);

// Replaces `value` with the bytes as they would lie in memory. `stack` is the stack pointer just
// before the call instruction. False, with `value` empty, when some of them are unknown or there
// are more than `largest_fetch`.
inline constexpr std::uint64_t largest_fetch = 1U << 20U;
bool fetch(const Location& location, RegisterFile& registers, Memory& memory, std::uint64_t stack,
           std::vector<std::uint8_t>& value);

}  // namespace cairn::abi
