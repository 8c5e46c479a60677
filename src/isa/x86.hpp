// x86 and x86-64 instructions, decoded by Zydis into the few facts that the rest of Cairn needs:
// what an instruction is for, and which registers and memory it reads and writes.
//
// A register here is the whole of it: `al`, `eax` and `rax` are all Register::rax, and an operand's
// size says how much is used.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace cairn::isa::x86 {

enum class Mode : std::uint8_t { bits32, bits64 };
enum class Syntax : std::uint8_t { intel, att };

// The general registers are in the order of their encodings, which is not DWARF's.
enum class Register : std::uint8_t {
  // clang-format off
  rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15,
  xmm0,  // And 31 more, ymm and zmm among them.
  // clang-format on
  flags = xmm0 + 32,
  x87,    // Any of st0 to st7.
  other,  // Segment, mask, MMX and control registers.
  none,
};

constexpr bool is_general(Register which) { return which < Register::xmm0; }
constexpr bool is_vector(Register which) { return !is_general(which) && which < Register::flags; }

// "rax" or "eax", by the mode, and "xmm3". Empty from Register::flags on.
std::string_view name_of(Register which, Mode mode);

// One bit for each Register.
using RegisterSet = std::uint64_t;

template <typename... Registers>
constexpr RegisterSet set_of(Registers... registers) {
  return ((RegisterSet{1} << static_cast<unsigned>(registers)) | ...);
}

enum class Operation : std::uint8_t {
  other,
  nothing,  // Every kind of nop, and endbr64.
  push,
  pop,
  call,
  return_to_caller,  // Its operand, if any, is the bytes that it pops.
  jump,
  branch,  // A conditional jump.
  enter,
  leave,
  move,              // mov, movaps and the like: the bits are unchanged.
  extend,            // movzx, movsx
  conditional_move,  // cmovcc
  exchange,
  load_address,  // lea
  add,
  subtract,
  bitwise_and,
  bitwise_or,
  bitwise_xor,
  shift_left,
  compare,  // cmp, and the floating-point comparisons.
  test,
  system_call,
  trap,  // ud2, int3, hlt and Windows's `int 0x29`: execution does not go on.
};

enum class Segment : std::uint8_t { flat, fs, gs };

struct Operand {
  enum class Kind : std::uint8_t {
    none,
    in_register,  // `base`
    memory,       // At segment + base + index * scale + value. lea's is neither read nor written.
    immediate,    // `value`, sign-extended.
    target,       // A direct call or jump, to `value`.
  };

  // An address relative to rip is already resolved: it has no base, and `value` is absolute.
  std::int64_t value = 0;
  std::uint16_t size = 0;  // In bytes.
  Kind kind = Kind::none;
  Register base = Register::none;
  Register index = Register::none;
  std::uint8_t scale = 0;
  Segment segment = Segment::flat;
  bool is_read : 1 = false;
  bool is_written : 1 = false;    // Perhaps only under a condition or a mask.
  bool is_high_byte : 1 = false;  // ah, ch, dh or bh.
  bool is_relative : 1 = false;   // To rip, so it moves with the code.

  bool is(Register which) const { return kind == Kind::in_register && base == which; }
  bool is_absolute() const {
    return kind == Kind::memory && base == Register::none && index == Register::none &&
           segment == Segment::flat;
  }
};

struct Instruction {
  std::uint64_t address = 0;
  std::uint8_t size = 0;
  Operation operation = Operation::other;
  std::uint8_t address_size = 0;  // In bytes: 4 in 64-bit code too, under a prefix.
  std::uint8_t stack_bytes = 0;   // What a push or pop moves the stack pointer by.
  std::int8_t x87_pushes = 0;     // Negative for pops.
  bool repeats = false;           // A string instruction with `rep`. Its operands are one round's.
  bool is_unusual = false;        // No compiler emits it: a sign that data is being decoded.

  // Hidden operands and those in addresses count. `xor eax, eax` and its like read nothing.
  RegisterSet reads = 0;
  RegisterSet writes = 0;
  RegisterSet merges = 0;  // Those of `writes` that keep a part of their old value, or may.

  // Those that Intel's syntax shows, in its order; then hidden ones in memory, such as the slot
  // that a push writes, at rsp - 8.
  std::array<Operand, 5> operands = {};

  std::uint64_t end() const { return address + size; }

  // Of a direct call, jump or branch.
  std::optional<std::uint64_t> target() const {
    if (operands[0].kind != Operand::Kind::target) return {};
    return static_cast<std::uint64_t>(operands[0].value);
  }
};

// Decodes the start of `code`, which is at `address`. Nothing when that is no instruction.
std::optional<Instruction> decode(Bytes code, std::uint64_t address, Mode mode);

// The name to show for an address that an instruction mentions. Empty to show the number.
using Namer = std::function<std::string(std::uint64_t address)>;

// "call fact", or "(bad)". Targets and absolute memory operands are named by `namer`, if any.
std::string text_of(Bytes code, std::uint64_t address, Mode mode, Syntax syntax,
                    const Namer& namer = {});

// The machine as it is before an instruction runs.
struct RegisterValues {
  std::array<std::uint64_t, 16> general = {};  // By Register.
  std::uint64_t fs_base = 0;
  std::uint64_t gs_base = 0;
};

// Where a memory operand of `instruction` is. Nothing for a gather or scatter, which has many.
std::optional<std::uint64_t> address_of(const Instruction& instruction, const Operand& operand,
                                        const RegisterValues& values);

}  // namespace cairn::isa::x86
