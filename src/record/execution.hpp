// What the emulator's routines work with. Only its own files include this.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "record/emulator.hpp"

namespace cairn::record {

// One instruction, on a copy of the registers. It stores at most once, and only if all went well.
struct Execution {
  using Kind = x86::Operand::Kind;
  using Register = x86::Register;

  const x86::Instruction& instruction;
  Bus& bus;
  Cpu cpu;
  user_fpregs_struct* floating = nullptr;  // Not a copy, so it is changed last.
  std::uint8_t condition = 0;
  bool failed = false;

  const x86::Operand& operand(std::size_t index) const { return instruction.operands[index]; }
  unsigned size(std::size_t index) const { return operand(index).size; }
  std::uint64_t address(std::size_t index) const {
    return address_of(instruction, operand(index), cpu).value_or(0);
  }

  std::uint64_t load(std::uint64_t from, unsigned bytes) {
    std::uint64_t value = 0;
    failed = failed || !bus.load(from, {reinterpret_cast<std::uint8_t*>(&value), bytes});
    return value;
  }

  void store(std::uint64_t to, unsigned bytes, std::uint64_t value) {
    failed = failed || !bus.store(to, bytes_of(value).first(bytes));
  }

  static std::uint64_t mask(unsigned bytes) { return UINT64_MAX >> (64 - 8 * bytes); }

  std::uint64_t get(std::size_t index) {
    const x86::Operand& from = operand(index);
    if (from.kind == Kind::memory) return load(address(index), from.size);
    if (from.kind != Kind::in_register) return from.value;
    return cpu[from.base] >> (from.is_high_byte ? 8 : 0) & mask(from.size);
  }

  // Writing 32 bits of a register clears the rest, and writing fewer keeps it.
  void set(std::uint64_t value) {
    const x86::Operand& to = operand(0);
    if (to.kind == Kind::memory) return store(address(0), to.size, value);
    const unsigned shift = to.is_high_byte ? 8 : 0;
    const std::uint64_t kept = to.size < 4 ? cpu[to.base] & ~(mask(to.size) << shift) : 0;
    cpu[to.base] = kept | (value & mask(to.size)) << shift;
  }

  void push(std::uint64_t value) { store(cpu[Register::rsp] -= 8, 8, value); }
  std::uint64_t pop() { return load(std::exchange(cpu[Register::rsp], cpu.sp() + 8), 8); }

  // A target that is not canonical faults at the jump itself.
  void go_to(std::uint64_t target) {
    failed = failed || target >> 47 != 0;
    cpu.pc = target;
  }

  std::uint64_t arithmetic_flags() const { return cpu.flags & arithmetic_bits; }
  void set_arithmetic_flags(std::uint64_t flags) {
    cpu.flags = (cpu.flags & ~arithmetic_bits) | (flags & arithmetic_bits);
  }
  static constexpr std::uint64_t arithmetic_bits = 0x8d5;

  // Conditions are numbered as in their encodings: an odd one is the opposite of the one before.
  bool holds() const {
    const auto flag = [&](unsigned bit) { return (cpu.flags >> bit & 1) != 0; };
    const bool carry = flag(0), parity = flag(2), zero = flag(6), sign = flag(7);
    const bool overflow = flag(11), less = sign != overflow;
    const std::array tests = {overflow, carry,  zero, carry || zero,
                              sign,     parity, less, less || zero};
    return tests[condition / 2] != (condition % 2 != 0);
  }
};

using Routine = void (*)(Execution&);

struct Mnemonic {
  std::string_view name;
  Routine routine;
};

// Those that use xmm registers.
std::span<const Mnemonic> vector_mnemonics();

// Assembly that runs `code` with the flags in %[flags], and puts them back there. It steps over our
// own red zone to reach them.
#define CAIRN_WITH_FLAGS(code)                         \
  "lea -128(%%rsp), %%rsp; push %[flags]; popfq;" code \
  "; pushfq; pop %[flags]; lea 128(%%rsp), %%rsp"

}  // namespace cairn::record
