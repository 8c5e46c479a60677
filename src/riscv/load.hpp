// From the files that a user names to an Image: by assembling them, or by loading one static ELF
// executable.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "riscv/image.hpp"
#include "riscv/sandbox.hpp"

namespace cairn::riscv {

enum class Dialect : std::uint8_t { rars, gnu };

struct AssemblyOptions {
  std::optional<Xlen> xlen = {};        // Unless given: what `.attribute arch` says, or RV32.
  std::optional<Dialect> dialect = {};  // Unless given: each file's own lines decide.
  const Layout* layout = &layouts[0];

  // As `cairn rars` needs it: a program that RARS accepts means just what it means there, and
  // the entry is the start of the text.
  bool exactly_rars = false;
  bool pseudo_instructions = true;
};

struct Diagnostic {
  bool is_error = true;
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;  // In bytes, from 1.
  std::uint32_t length = 0;
  std::string source_line = {};
  std::string message = {};
  std::string suggestion = {};  // Empty when there is none.

  // When the line is in a macro's body, where the macro was used.
  std::string macro_file = {};
  std::uint32_t macro_line = 0;
};

struct Assembly {
  Image image;                          // Of no use when there are errors.
  std::vector<Diagnostic> diagnostics;  // In the order of the source.

  bool failed() const;
};

// Throws a Failure only when one of `files` cannot be read. The sandbox governs `.include`.
Assembly assemble(std::span<const std::string> files, const AssemblyOptions& options,
                  const Sandbox& sandbox);

// The same for text that is in no file.
Assembly assemble_text(std::string text, const AssemblyOptions& options = {},
                       const std::string& name = "program.s");

// As a compiler writes it: place, message, the line with a caret, and the suggestion.
std::string text_of(const Diagnostic& diagnostic, bool colour);

// Throws a Failure unless it is a static RISC-V executable.
Image load_elf(const std::string& path);

// It ends in .s or .asm, in either case.
bool is_named_as_assembly(const std::string& path);

// Whether `files` are for load_program rather than for the host: a RISC-V ELF file, or only
// assembly that is not x86's.
bool is_riscv_program(std::span<const std::string> files);

// Does whichever the files need. Writes warnings and errors to stderr, and after errors throws a
// Failure that counts them.
Image load_program(std::span<const std::string> files, const AssemblyOptions& options,
                   const Sandbox& sandbox);

}  // namespace cairn::riscv
