// One pass over the program: what its statements read and change.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "riscv/asm_diagnostics.hpp"
#include "riscv/asm_output.hpp"
#include "riscv/asm_source.hpp"
#include "riscv/asm_symbols.hpp"

namespace cairn::riscv::assembler {

// What is taken from an expression's value. `pc` parts count from an auipc.
enum class Part : std::uint8_t {
  whole,    // It must fit the operand.
  high,     // %hi
  low,      // %lo
  pc_high,  // %pcrel_hi
  pc_low,   // %pcrel_lo, whose expression is the label of the auipc.
  got_high,
  far,  // Both pc parts, for an auipc and the instruction after it.
  data,
  doubled,  // In both halves of 8 bytes: RARS's `.dword label`.
};

// An instruction or datum that waits for a label.
struct Fixup {
  std::uint64_t address = 0;
  Expression expression;
  Part part = Part::whole;
  char letter = 0;        // Of the operand.
  std::uint8_t size = 4;  // Of a datum.
  Instruction instruction = {};
  std::optional<std::uint32_t> branch = {};  // Its number, if it may be made long.
  Where where = {};
  Span span = {};
};

// What a data directive stores, and so what a line of bare values after it does.
struct DataType {
  enum class Kind : std::uint8_t { integer, real, string, terminated_string };

  Kind kind = Kind::integer;
  std::uint8_t size = 4;
};

struct Export {
  LabelId label;
  Where where;
  Span span;
  bool must_exist;
};

// What begins anew with each file.
struct UnitState {
  Rules rules;
  DataType data_type = {};
  bool aligns_data = true;
  std::vector<LabelId> fresh_labels = {};  // The last in the data, which move with its padding.
  std::size_t previous_section = 0;
  std::vector<std::size_t> section_stack = {};
};

struct Pass : UnitState {
  Pass(const Layout& memory, const Plan& by, Diagnostics earlier)
      : layout(&memory),
        plan(&by),
        output(memory, by),
        diagnostics(std::move(earlier)),
        next_extern(memory.extern_base) {}

  void warn(Span span, std::string message, std::string suggestion = {}) {
    diagnostics.warning(where, {span, std::move(message), std::move(suggestion)});
  }

  const Layout* layout;
  const Plan* plan;
  Output output;
  Symbols symbols;
  Diagnostics diagnostics;
  Budget budget;

  Where where;  // Of the statement in hand.
  std::vector<Fixup> fixups;
  std::vector<Export> exports;
  std::vector<std::pair<Statement, Where>> statements;
  std::map<std::uint64_t, std::int32_t> wide_csr_numbers;
  std::uint64_t next_extern;
  std::uint32_t branches = 0;
  bool calls_indirectly = false;
};

// The statements. Each takes its line without the labels, and throws a Mistake.
void assemble_unit(Pass& pass, const Unit& unit);
void assemble_directive(Pass& pass, Tokens line);
void assemble_instruction(Pass& pass, Tokens line);
void assemble_data(Pass& pass, Tokens values);
void define_label(Pass& pass, const Token& name);

// Data from `start` to here belongs to the last label, if that reaches to `start`.
void extend_label(Pass& pass, std::uint64_t start, Element element);
void align_data(Pass& pass, std::uint64_t alignment, Span span);

// Returns the instruction with the part of `value` that the letter's operand takes.
Instruction with_value(Instruction instruction, char letter, Part part, std::int64_t value);
bool is_in_range(char letter, std::int64_t value, const Rules& rules);

}  // namespace cairn::riscv::assembler
