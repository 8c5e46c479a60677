// What every part of the assembler shares: the rules in force, places in the source, and limits.
//
// The assembler works in stages, one a file. asm_source reads a file and those it includes into
// lines of tokens; asm_lines expands macros; asm_directives and asm_instructions write each
// statement to an asm_output; and assembler.cpp fills in the labels and makes the Image.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "riscv/load.hpp"

namespace cairn::riscv::assembler {

struct Rules {
  bool gnu = false;    // Otherwise RARS's dialect.
  bool exact = false;  // RARS's with its quirks, and with no extension.
  bool pseudo_instructions = true;
  Xlen xlen = Xlen::rv32;

  bool rv64() const { return xlen == Xlen::rv64; }
};

namespace limits {
inline constexpr std::size_t source_bytes = 64 << 20;
inline constexpr std::size_t tokens = 10'000'000;  // Read, substituted or expanded.
inline constexpr std::size_t includes = 1000;
inline constexpr std::size_t nesting = 64;     // Of includes, macros, `.eqv` and `.equ`, each.
inline constexpr std::size_t operators = 256;  // In one expression.
inline constexpr std::size_t errors = 1000;
}  // namespace limits

// Part of a line, in bytes.
struct Span {
  std::uint32_t column = 0;  // From 0.
  std::uint32_t length = 0;

  std::uint32_t end() const { return column + length; }
};

struct LinePlace {
  std::uint32_t file = 0;  // In Image::files.
  std::uint32_t line = 0;
  std::uint32_t offset = 0;  // Of its first byte.

  bool operator==(const LinePlace&) const = default;
};

// The two differ in a macro's body.
struct Where {
  LinePlace written;
  LinePlace used;
  std::uint32_t order = 0;  // How many lines of the program come before `used`.
};

// Thrown to give up on a line. The assembler records it and goes on to the next.
struct Mistake {
  Span span;
  std::string message;
  std::string suggestion = {};
  bool is_final = false;  // A limit was reached, so going on would only reach it again.
};

}  // namespace cairn::riscv::assembler
