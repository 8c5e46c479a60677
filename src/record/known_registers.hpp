// What a trace has said about one thread's registers.
//
// A register is known once user code has read or written it, or been handed it. The string
// functions leave whole lines of text in vector registers, and many instructions keep a part of
// their destination, so a vector register is known only when no such scrap can be in it.
#pragma once

#include <array>
#include <string_view>

#include "abi/passing.hpp"
#include "record/cpu.hpp"
#include "record/journal.hpp"

namespace cairn::record {

trace::Register describe_register(const abi::Convention& convention, abi::Register number,
                                  std::uint32_t size);

// The general registers and xmm0 to xmm15, numbered as x86::Register has them; then the flags.
trace::Machine describe_x86_64();

// `none` when there is none.
trace::RegisterId register_named(const trace::Machine& machine, std::string_view name);

// The registers that hold any of a value.
x86::RegisterSet registers_of(const abi::Location& location);

// Those that a callee is handed, with any that holds its result's address.
x86::RegisterSet registers_handed(const abi::Passing& passing);

class KnownRegisters {
 public:
  // The arguments must outlive it.
  KnownRegisters(Journal& journal, ThreadRegisters& registers)
      : journal_(journal), registers_(registers) {}

  bool knows(x86::RegisterSet all) const { return (all & ~known_) == 0; }

  // Whether the instruction that is about to run reads a vector register that may hold scraps.
  bool reads_scraps(const x86::Instruction& instruction) const;

  void after_step(const x86::Instruction& instruction);

  // Other code has run. Only the registers that it must preserve stay known, and those `handed`.
  void after_library(x86::RegisterSet handed);

 private:
  static constexpr unsigned count = 33;

  x86::RegisterSet without_scraps(x86::RegisterSet candidates);
  void publish(x86::RegisterSet known, x86::RegisterSet changed);

  Journal& journal_;
  ThreadRegisters& registers_;
  x86::RegisterSet known_ = 0;
  std::array<std::array<std::uint8_t, 16>, count> shown_{};
};

}  // namespace cairn::record
