// Carries out the commonest instructions on behalf of a stopped thread.
//
// A real single step costs two context switches and a debug trap, which a hypervisor intercepts
// too. Moves, arithmetic, jumps, calls and returns are nearly all of a program, and doing
// those here is ten times as fast. The thread cannot tell: its memory is really written, within its
// own protections, and arithmetic is done by this processor's same instruction, so even the flags
// that the manual calls undefined agree. Anything else, and anything that would fault, is left to a
// real step.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "record/cpu.hpp"

namespace cairn::record {

// Each returns false where the thread's own access might not simply succeed.
class Bus {
 public:
  virtual bool load(std::uint64_t address, std::span<std::uint8_t> into) = 0;
  virtual bool store(std::uint64_t address, Bytes bytes) = 0;

 protected:
  ~Bus() = default;
};

struct Execution;

class Emulation {
 public:
  // `text` is the instruction in Intel's syntax.
  Emulation(const x86::Instruction& instruction, std::string_view text);

  // False, with nothing changed, when the thread must run the instruction itself.
  bool run(const x86::Instruction& instruction, ThreadRegisters& registers, Bus& bus) const;

 private:
  void (*routine_)(Execution&) = nullptr;
  std::uint8_t condition_ = 0;
  bool uses_vectors_ = false;
};

}  // namespace cairn::record
