// A RISC-V program that is ready to run or to list: its bytes, and what each address is called in
// the source. The assembler and the ELF loader both make one; see riscv/load.hpp.
#pragma once

#include <cairn/frame.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.hpp"
#include "base/bytes.hpp"
#include "isa/riscv.hpp"
#include "riscv/layout.hpp"

namespace cairn::symbols {
class Symbolizer;
}

namespace cairn::riscv {

// Whose rules the program starts, ends and calls its environment by.
enum class Platform : std::uint8_t {
  rars,       // Assembly, all of it in RARS's dialect.
  gnu,        // Assembly, some in GNU's: RARS's memory and calls, but a 16-aligned sp, and `main`'s
              // result is the status.
  linux_elf,  // A static executable.
};

struct Segment {
  AddressRange addresses;
  std::vector<std::uint8_t> bytes;  // The rest of `addresses` is zero.
  bool executable = false;          // In assembly, exactly the addresses that hold instructions.
  bool writable = false;

  bool operator==(const Segment&) const = default;
};

// What a label of data stands before.
struct Element {
  enum class Kind : std::uint8_t { unknown, integer, real, character };

  Kind kind = Kind::unknown;
  std::uint8_t size = 1;
};

struct Symbol {
  std::string name;
  std::uint64_t address = 0;
  std::uint64_t size = 0;  // 0 for code, unless the ELF file or a `.size` says.
  Element element = {};    // In assembly.
  bool is_code = false;
  bool is_global = false;
  bool is_function = false;  // Declared so, by `.type` or in the ELF file. RARS has no way to.
  bool is_called = false;    // In assembly: a jal or `call` that links names it.
  bool is_internal = false;  // A name that nobody chose: ".L3", or a macro's "loop_M2".
};

struct SourceFile {
  std::string path;  // As the user or the `.include` named it, from the working directory.
  std::string text;
  bool is_compiled = false;  // A compiler wrote it.
};

// The instructions that one statement became.
struct Statement {
  std::uint32_t address = 0;
  std::uint32_t size = 0;
  std::uint32_t file = 0;       // In Image::files.
  std::uint32_t line = 0;       // For a macro's body, the line that used the macro.
  std::uint32_t body_line = 0;  // And then its line in the body; otherwise 0.
};

struct Place {
  std::string_view file;  // Empty, and the line 0, when nothing is known.
  std::uint32_t line = 0;
};

struct ElfDetails;

struct Image {
  std::string path;  // The first file.
  Platform platform = Platform::rars;
  Xlen xlen = Xlen::rv32;
  const Layout* layout = &layouts[0];  // It means nothing for an ELF file.

  std::uint64_t entry = 0;
  std::optional<std::uint64_t> main;  // The code label `main`, a global one first.

  // Each by address. Segments do not overlap.
  std::vector<Segment> segments;
  std::vector<Symbol> symbols;
  std::vector<Statement> statements;  // Of assembly only.
  std::vector<SourceFile> files;      // Of assembly only.

  // RARS lets `csrwi`, `csrsi` and `csrci` take numbers that their 5 bits cannot hold, and uses
  // the whole number. These are such instructions' addresses, with their numbers.
  std::map<std::uint64_t, std::int32_t> wide_csr_numbers;

  // The first free address: where sbrk or brk starts.
  std::uint64_t heap_start = 0;

  // For an ELF program's auxiliary vector.
  std::uint64_t program_headers = 0;
  std::uint32_t program_header_size = 0;
  std::uint32_t program_header_count = 0;
  std::shared_ptr<ElfDetails> elf;

  // From `address` to the end of its segment's bytes. Empty when there are none.
  Bytes bytes_from(std::uint64_t address) const;
  bool holds_code(std::uint64_t address) const;

  // The best of the names for exactly this address, or null.
  const Symbol* symbol_at(std::uint64_t address) const;

  // The nearest name at or before `address` that begins a function: one that is declared so,
  // called, global, `main`, or at the entry. Null when there is none.
  const Symbol* function_at(std::uint64_t address) const;
  bool begins_function(const Symbol& symbol) const;
  const Symbol* find_symbol(std::string_view name) const;

  const Statement* statement_at(std::uint64_t address) const;
  Place place_of(std::uint64_t address) const;

  // The frames of an address, innermost first: one, or with DWARF's inlined calls several.
  // Their text lives as long as the image.
  std::vector<Frame> frames_at(CodeAddress address) const;

  // False for a compiler's output and for everything in an ELF file.
  bool is_hand_written(std::uint64_t address) const;

  // Null for assembly.
  symbols::Symbolizer* symbolizer() const;
};

}  // namespace cairn::riscv
