// The state of a running machine, and the form in which it runs code.
//
// Code is decoded once, into runs of slots. A slot's handler does its instruction and then calls
// the next slot's, as a tail call. Handlers know only the common cases: before anything else one
// stops, and the interpreter does that one instruction with care.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "riscv/machine.hpp"
#include "riscv/memory.hpp"

namespace cairn::riscv {

struct Slot;

// `budget` is how many instructions may still run, as of the start of the slot's run. So only a
// taken jump counts, and a limit on it bounds the host's stack where tail calls are not optimised.
using Handler = void (*)(const Slot* slot, Core& core, std::int64_t budget);

// Registers are indexes into Core::registers.
struct Operands {
  std::int32_t immediate = 0;  // For a direct jump or a branch, the address that it goes to.
  std::uint8_t rd = 0;
  std::uint8_t rs1 = 0;
  std::uint8_t rs2 = 0;
  std::uint8_t rs3 = 0;
};

struct Slot {
  Handler run = nullptr;
  Operands operands = {};
  union {
    const Slot* target = nullptr;  // Of a direct jump, once it has been taken.
    std::uint64_t constant;
  };
  std::uint32_t address = 0;
  std::uint8_t done = 0;  // The instructions before it in its run, or since a call there.
  std::uint8_t size = 0;  // 0 for a slot that is no instruction.
  Op op = Op::illegal;
  std::uint8_t mode = 0;  // The rounding mode; or for a call, its check::Author.
};

struct OpenCall {
  // No jump goes to an odd address, so none returns from the top level or from a handler.
  static constexpr std::uint64_t nowhere = 1;

  std::uint64_t return_address = nowhere;  // As a register holds it.
  const Slot* resume = nullptr;
  std::uint64_t stack_pointer = UINT64_MAX;
  std::uint32_t site = 0;
  std::uint32_t entry = 0;
};

// The user-level trap registers, from the withdrawn N extension as RARS has it.
struct TrapRegisters {
  std::uint64_t status = 0, enabled = 0, pending = 0, vector = 0;
  std::uint64_t scratch = 0, pc = 0, cause = 0, value = 0;
};

struct Core {
  // Where writes to x0 go, so that no handler tests for them.
  static constexpr std::uint8_t discard = 64;

  Core(const Image& program, bool self_modifying)
      : memory(program, self_modifying),
        link_mask(program.xlen == Xlen::rv32 ? UINT64_MAX : UINT32_MAX),
        image(program) {}

  std::array<std::uint64_t, 65> registers = {};
  GuestMemory memory;
  OpenCall* call = nullptr;  // The innermost of `calls`.
  OpenCall* last_call = nullptr;
  check::Checker* checker = nullptr;
  std::uint64_t link_mask;
  std::uint8_t float_flags = 0;
  std::uint8_t rounding = 0;
  std::optional<std::uint64_t> reservation;

  // How the handlers stopped. A fault is noted only for the slot that they stopped at.
  const Slot* stopped_at = nullptr;
  std::int64_t budget = 0;
  FaultKind fault_kind = FaultKind::illegal_instruction;
  std::uint64_t fault_address = 0;

  // Where indirect jumps went lately.
  struct Destination {
    std::uint64_t address = OpenCall::nowhere;
    const Slot* run = nullptr;
  };
  std::array<Destination, 512> destinations;
  Destination& destination_for(std::uint64_t address) {
    return destinations[address / 2 % destinations.size()];
  }

  std::uint64_t link_after(std::uint32_t address, std::uint8_t size) const {
    return as_register(address + size, Xlen::rv32) & link_mask;
  }

  const Image& image;
  std::uint64_t pc = 0;
  std::uint64_t instructions = 0;
  TrapRegisters traps;
  std::vector<OpenCall> calls;  // The first is the top level, which nobody called.
  std::size_t depth() const { return static_cast<std::size_t>(call - calls.data()); }

  std::set<std::uint64_t> called_by_pointer;  // In assembly, nothing else shows these as functions.

  Environment* environment = nullptr;
  Observer* observer = nullptr;
  MachineOptions options;
  std::optional<int> exit_status;
  bool ends_mid_line = false;  // What the program has printed so far.
  bool code_changed = false;   // A Linux program has said that it wrote instructions.
};

// As Image::frames_at, with the functions that only running has shown.
std::vector<Frame> frames_at(const Core& core, CodeAddress address);

// Null for a CSR that does not exist.
std::optional<std::uint64_t> read_csr(const Core& core, unsigned number);

// False for one that is read-only.
bool write_csr(Core& core, unsigned number, std::uint64_t value);

// Gives the registers and the stack what the platform promises a new program.
void prepare_start(Core& core);

// Where `main` returns to under GNU's rules. It is not 0, so that a lost return address shows.
inline constexpr std::uint32_t after_main = 0x003ffffc;

}  // namespace cairn::riscv
