// The machines that have calling conventions in the table, and their registers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/bytes.hpp"

namespace cairn::abi {

// A register's DWARF number, which each machine's psABI assigns. On RISC-V, x0 to x31 are 0 to 31
// and f0 to f31 are 32 to 63.
using Register = std::uint8_t;

enum class Bank : std::uint8_t { integer, floating, x87 };

struct RegisterInfo {
  Register number = 0;
  std::string_view name;  // In lower case and at full width: "ecx", "xmm0", "st0", "fa0".
  Bank bank = Bank::integer;
  std::string_view duty = {};  // What it is for under any convention: "stack pointer".
  bool is_fixed = false;       // No function changes it, so nobody saves it: "zero", "gp".
};

enum class Architecture : std::uint8_t { x86, x86_64, riscv32, riscv64, aarch64 };

struct Machine {
  Architecture architecture;
  std::string_view name;
  std::uint8_t word_size;
  std::span<const RegisterInfo> registers;  // In the order of the machine's manual.
  Register stack_pointer;
  Register frame_pointer;
  std::optional<Register> link;  // Holds the return address, where a call does not push it.

  // Null when there is none.
  const RegisterInfo* find(Register number) const;
  const RegisterInfo* find(std::string_view register_name) const;

  // Empty when there is none.
  std::string_view name_of(Register number) const;
};

const Machine& machine_of(Architecture architecture);

// The registers of a thread under study.
class RegisterFile {
 public:
  // All of the register, lowest byte first, or nothing when it is unknown. An x87 register has 10
  // bytes. They need to last only until the next question.
  virtual Bytes contents(Register number) = 0;

 protected:
  ~RegisterFile() = default;
};

// DWARF numbers, for code that names a register.
namespace x86 {
inline constexpr Register eax = 0, ecx = 1, edx = 2, ebx = 3, esp = 4, ebp = 5, esi = 6, edi = 7;
inline constexpr Register st0 = 11, xmm0 = 21, mm0 = 29;
}  // namespace x86

namespace x86_64 {
inline constexpr Register rax = 0, rdx = 1, rcx = 2, rbx = 3, rsi = 4, rdi = 5, rbp = 6, rsp = 7;
inline constexpr Register r8 = 8, r9 = 9, r10 = 10, r11 = 11, r12 = 12, r13 = 13, r14 = 14;
inline constexpr Register r15 = 15, xmm0 = 17, st0 = 33;
}  // namespace x86_64

namespace riscv {
inline constexpr Register ra = 1, sp = 2, s0 = 8, s1 = 9, a0 = 10, a7 = 17, s2 = 18;
inline constexpr Register fs0 = 40, fa0 = 42, fs2 = 50;
}  // namespace riscv

namespace aarch64 {
inline constexpr Register x0 = 0, x8 = 8, x19 = 19, x29 = 29, x30 = 30, sp = 31, v0 = 64;
}  // namespace aarch64

}  // namespace cairn::abi
