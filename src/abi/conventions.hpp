// The one table of calling conventions. `cairn abi` explains it, `cairn conventions` infers its
// rows from code, the recorders read arguments by it, and the checker enforces it.
//
// A row says which registers take part and who owes what. Which of them a given argument takes is
// worked out in abi/passing.hpp.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "abi/machine.hpp"

namespace cairn::abi {

// Whose compilers a row describes. MinGW follows Microsoft for C, and the Itanium ABI for C++.
enum class Platform : std::uint8_t { gnu_linux, microsoft, mingw };

// The way in which types are matched to registers.
enum class Scheme : std::uint8_t {
  x86_stack,  // cdecl and stdcall.
  x86_fastcall,
  x86_thiscall,
  x86_vectorcall,
  x86_regparm,
  ms64,
  ms64_vectorcall,
  sysv64,
  riscv,
  aapcs64,
  system_call,
};

enum class Party : std::uint8_t { caller, callee, nobody };

// How a C function's name becomes a symbol. N is the size of its parameters.
enum class Decoration : std::uint8_t {
  plain,       // f
  underscore,  // _f
  stdcall,     // _f@N
  fastcall,    // @f@N
  vectorcall,  // f@@N
};

using RegisterList = std::span<const Register>;

struct Convention {
  // "cdecl", "stdcall", "fastcall", "thiscall", "vectorcall", "regparm", "ms64", "sysv64",
  // "ilp32", "ilp32f", "ilp32d", "lp64", "lp64f", "lp64d", "aapcs64" or "syscall".
  std::string_view name;
  Architecture architecture;
  Platform platform;
  Scheme scheme;

  // In the order in which they are handed out. regparm has a row for each of 1, 2 and 3.
  RegisterList integer_arguments = {};
  RegisterList floating_arguments = {};
  RegisterList integer_results = {};
  RegisterList floating_results = {};
  std::optional<Register> result_address = {};  // When no argument register carries it.
  std::optional<Register> vector_count = {};    // Tells a variadic callee how many it must save.
  std::optional<Register> call_number = {};     // Of a system call.

  // What a callee gives back unchanged, besides the stack pointer. The caller saves the rest.
  RegisterList callee_saved = {};

  // How many bytes of a floating register carry an argument on RISC-V, and must be kept by a callee
  // there and on AArch64. 0 on x86, where it is all of them, and for soft floats.
  std::uint8_t floating_size = 0;

  Party cleanup = Party::caller;      // Who removes stack arguments, unless they are variadic.
  std::uint8_t stack_alignment = 16;  // Of the stack pointer, just before a call.
  std::uint8_t shadow_space = 0;      // Bytes that the caller leaves free below stack arguments.
  std::uint8_t red_zone = 0;          // Bytes below the stack pointer that signals leave alone.
  Decoration decoration = Decoration::plain;

  const Machine& machine() const { return machine_of(architecture); }

  Party saver_of(Register number) const;

  // "argument 3, result 2", "stack pointer", "temporary", "saved".
  std::string role_of(Register number) const;

  // The symbol of a C function whose parameters, each rounded up to words, take that many bytes.
  std::string decorate(std::string_view function, std::uint64_t parameter_bytes) const;
};

// Every row. A machine and platform's default comes before its other rows.
std::span<const Convention> conventions();

// The first row that fits; with no name, the default. Null when there is none.
const Convention* find_convention(Architecture architecture, Platform platform,
                                  std::string_view name = {});

// The convention of the machine that Cairn runs on.
const Convention& sysv64();

}  // namespace cairn::abi
