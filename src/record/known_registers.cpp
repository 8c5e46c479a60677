#include "record/known_registers.hpp"

#include <algorithm>
#include <bit>

namespace cairn::record {
namespace {

using x86::Register;
using x86::RegisterSet;

constexpr trace::RegisterId flags_id = 32;
constexpr RegisterSet generals = 0xffff;
constexpr RegisterSet vectors = 0xffff0000;
constexpr RegisterSet all_vectors = 0xffffffff0000;  // With AVX-512's, which are never known.
constexpr RegisterSet flags = set_of(Register::flags);

trace::Saver saver_of(abi::Party party) {
  if (party == abi::Party::nobody) return trace::Saver::nobody;
  return party == abi::Party::callee ? trace::Saver::callee : trace::Saver::caller;
}

RegisterSet preserved() {
  RegisterSet set = set_of(Register::rsp);
  for (const abi::Register number : abi::sysv64().callee_saved) {
    set |= set_of(register_numbered(number));
  }
  return set;
}

}  // namespace

trace::Register describe_register(const abi::Convention& convention, abi::Register number,
                                  std::uint32_t size) {
  const abi::RegisterInfo& info = *convention.machine().find(number);
  return {.name = std::string(info.name),
          .size = size,
          .role = convention.role_of(number),
          .saver = saver_of(convention.saver_of(number)),
          .is_floating = info.bank != abi::Bank::integer};
}

trace::Machine describe_x86_64() {
  const abi::Convention& convention = abi::sysv64();
  trace::Machine machine{.name = "x86-64",
                         .red_zone = convention.red_zone,
                         .stack_pointer = static_cast<trace::RegisterId>(Register::rsp),
                         .frame_pointer = static_cast<trace::RegisterId>(Register::rbp),
                         .flags = flags_id};
  for (trace::RegisterId id = 0; id < flags_id; ++id) {
    const auto which = static_cast<Register>(id);
    machine.registers.push_back(
        describe_register(convention, dwarf_number(which), is_vector(which) ? 16 : 8));
  }
  machine.registers.push_back({.name = "rflags", .size = 8, .role = "condition flags"});
  return machine;
}

trace::RegisterId register_named(const trace::Machine& machine, std::string_view name) {
  const auto found = std::ranges::find(machine.registers, name, &trace::Register::name);
  if (found == machine.registers.end()) return trace::none;
  return static_cast<trace::RegisterId>(found - machine.registers.begin());
}

RegisterSet registers_of(const abi::Location& location) {
  RegisterSet set = 0;
  for (const abi::Piece& piece : location.pieces) {
    if (piece.in_register) set |= set_of(register_numbered(*piece.in_register));
  }
  return set;
}

RegisterSet registers_handed(const abi::Passing& passing) {
  RegisterSet set = passing.result.is_indirect ? registers_of(passing.result) : 0;
  for (const abi::Location& each : passing.parameters) set |= registers_of(each);
  return set;
}

bool KnownRegisters::reads_scraps(const x86::Instruction& instruction) const {
  return !knows(instruction.reads & all_vectors);
}

// A scalar fills at most the low half, so with a clear high half there is no room for text.
RegisterSet KnownRegisters::without_scraps(RegisterSet candidates) {
  for (RegisterSet rest = candidates & vectors; rest != 0; rest &= rest - 1) {
    const auto which = static_cast<Register>(std::countr_zero(rest));
    const Bytes value = registers_.contents(dwarf_number(which));
    if (value.empty() || load<std::uint64_t>(&value[8]) != 0) candidates &= ~set_of(which);
  }
  return candidates;
}

void KnownRegisters::after_step(const x86::Instruction& instruction) {
  const RegisterSet used = instruction.reads | instruction.writes;
  RegisterSet known = known_ | (used & (generals | flags));
  if ((used & vectors) != 0) {
    // The VEX forms take the rest of their result from a source that is not counted as read.
    bool is_clean = true;
    for (const x86::Operand& operand : instruction.operands) {
      if (operand.kind != x86::Operand::Kind::in_register || !is_vector(operand.base)) continue;
      const bool is_replaced = operand.is_written && !operand.is_read && operand.size >= 16;
      is_clean = is_clean && (is_replaced || knows(set_of(operand.base)));
    }
    known &= ~(instruction.writes & vectors);
    known |= is_clean ? used & vectors : without_scraps(used & vectors);
  }
  // vzeroall and fxrstor name no register, so any that a real step may have changed is compared.
  const bool is_unusual = instruction.operation == x86::Operation::other;
  publish(known, generals | flags | (is_unusual ? vectors : instruction.writes));
}

void KnownRegisters::after_library(RegisterSet handed) {
  publish(preserved() | without_scraps(handed & (generals | vectors)), generals | vectors);
}

void KnownRegisters::publish(RegisterSet known, RegisterSet changed) {
  const RegisterSet before = std::exchange(known_, known);
  for (RegisterSet rest = (known & changed) | (known ^ before); rest != 0; rest &= rest - 1) {
    const auto which = static_cast<Register>(std::countr_zero(rest));
    const auto id = which == Register::flags ? flags_id : static_cast<trace::RegisterId>(which);
    Bytes value;
    if (knows(set_of(which))) {
      value = which == Register::flags ? bytes_of(registers_.cpu.flags)
              : is_general(which)      ? bytes_of(registers_.cpu[which])
                                       : registers_.contents(dwarf_number(which));
      const bool was_known = (before & set_of(which)) != 0;
      if (was_known && std::equal(value.begin(), value.end(), shown_[id].begin())) continue;
      std::ranges::copy(value, shown_[id].begin());
    }
    journal_.write(trace::RegisterChange{.id = id, .value = value});
  }
}

}  // namespace cairn::record
