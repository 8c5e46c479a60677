// An instruction statement: finds the first form that its operands fit, and writes what that form
// becomes. RARS's expansions differ from GNU's, and programs see it in their counts and registers.
#include <algorithm>
#include <array>
#include <bit>

#include "isa/riscv_bits.hpp"
#include "riscv/asm_advice.hpp"

namespace cairn::riscv::assembler {
namespace {

constexpr std::size_t most_operands = 8;

bool within(std::int64_t value, std::int64_t least, std::int64_t most) {
  return value >= least && value <= most;
}
std::int32_t low_part(std::int64_t value) {
  return sign_extend(static_cast<std::uint32_t>(value), 12);
}

// RV32 has no other use for a number from 2^31 to 2^32.
std::int64_t narrowed(std::int64_t value, const Rules& rules) {
  return !rules.rv64() && !rules.exact && value >> 32 == 0 ? static_cast<std::int32_t>(value)
                                                           : value;
}

// Fills in one form's instruction from operands.
class Match {
 public:
  Match(Pass& pass, const Form& form)
      : instruction(form.fixed),
        is_pseudo((form.spellings & spelling::basic) == 0),
        pass_(&pass),
        form_(&form) {}

  Attempt attempt(std::span<const Operand> operands);

  Instruction instruction;
  bool is_pseudo;

  // The operand that is no field yet: it needs a label, or an expansion.
  Expression expression;
  Part part = Part::whole;
  char letter = 0;
  Span span;

 private:
  Fit take(char wanted, const Operand& operand);
  Fit take_register(char wanted, const Operand& operand);
  Fit take_number(char wanted, const Operand& operand);
  Fit take_label(char wanted, const Operand& operand);
  Fit take_address(char wanted, const Operand& operand);
  Fit take_fence_set(char wanted, const Operand& operand);
  bool takes_part(char wanted, const Operand& operand) const;
  std::optional<Expression> expression_of(const Operand& operand) const;
  Fit keep(char wanted, Expression value, const Operand& operand);

  Pass* pass_;
  const Form* form_;
};

Attempt Match::attempt(std::span<const Operand> operands) {
  Attempt attempt = {.form = form_};
  for (const char wanted : form_->operands) {
    if ((wanted == 'm' || wanted == 'M') && attempt.accepted == operands.size()) {
      instruction.mode = wanted == 'M' && pass_->rules.gnu ? 0 : dynamic_rounding;
      is_pseudo = true;
      break;
    }
    attempt.letter = wanted;
    for (int count = wanted == 'F' || wanted == 'f' ? 2 : 1; count > 0;
         --count, ++attempt.accepted) {
      attempt.fit = attempt.accepted < operands.size() ? take(wanted, operands[attempt.accepted])
                                                       : Fit::wrong_kind;
      if (attempt.fit != Fit::fits) return attempt;
    }
  }
  attempt.letter = 0;
  attempt.fit = attempt.accepted == operands.size() ? Fit::fits : Fit::wrong_kind;
  return attempt;
}

Fit Match::take(char wanted, const Operand& operand) {
  if (wanted == 'o' || wanted == 'q' || wanted == 'A') return take_address(wanted, operand);
  if (operand.base) return Fit::wrong_kind;
  switch (wanted) {
    case 'p':
    case 'a':
    case 'L': return take_label(wanted, operand);
    case 'F':
    case 'f': return take_fence_set(wanted, operand);
    case 'm':
    case 'M': {
      const auto mode = find_rounding_mode(operand.name());
      instruction.mode = mode.value_or(0);
      return mode ? Fit::fits : Fit::wrong_kind;
    }
    case 'E':
      if (const auto csr = find_csr(operand.name())) {
        instruction.immediate = *csr;
        return Fit::fits;
      }
      [[fallthrough]];
    case 'j':
    case 'u':
    case 'v':
    case '<':
    case '>':
    case 'Z':
    case 'z': return take_number(wanted, operand);
    default: return take_register(wanted, operand);
  }
}

Fit Match::take_register(char wanted, const Operand& operand) {
  const bool wants_float = wanted >= 'A' && wanted <= 'Z';
  if (!operand.register_number || wants_float != (*operand.register_number >= reg::first_float))
    return Fit::wrong_kind;
  const std::uint8_t number = *operand.register_number % reg::first_float;
  switch (wanted) {
    case 'd':
    case 'D': instruction.rd = number; break;
    case 't':
    case 'T': instruction.rs2 = number; break;
    case 'R': instruction.rs3 = number; break;
    case 'U': instruction.rs2 = number; [[fallthrough]];
    default: instruction.rs1 = number;
  }
  return Fit::fits;
}

std::optional<Expression> Match::expression_of(const Operand& operand) const {
  if (operand.register_number && pass_->rules.gnu) return pass_->symbols.reference(operand.name());
  return operand.expression;
}

Fit Match::keep(char wanted, Expression value, const Operand& operand) {
  expression = value;
  part = operand.part;
  letter = wanted;
  span = operand.span();
  return Fit::fits;
}

bool Match::takes_part(char wanted, const Operand& operand) const {
  const bool is_low = operand.part == Part::low || operand.part == Part::pc_low;
  if (is_low ? wanted != 'j' && wanted != 'o' && wanted != 'q' : wanted != 'u') return false;
  if (!pass_->rules.exact) return true;
  constexpr Op in_rars[] = {Op::lui, Op::addi, Op::lb, Op::lh, Op::lw, Op::ld, Op::flw, Op::fld};
  return (operand.part == Part::low || operand.part == Part::high) && !is_pseudo &&
         !operand.expression->is_number() && std::ranges::count(in_rars, instruction.op) > 0;
}

Fit Match::take_number(char wanted, const Operand& operand) {
  const Rules& rules = pass_->rules;
  if (!operand.expression) return Fit::wrong_kind;
  if (operand.part != Part::whole) {
    if (!takes_part(wanted, operand)) return Fit::wrong_kind;
    is_pseudo = true;
    return keep(wanted, *operand.expression, operand);
  }
  if (!operand.expression->is_number()) {
    // A later `.equ` may yet define it; but where a label would do too, that form must have it.
    const bool has_label_form = wanted != 'v' && is_pseudo && instruction.op != Op::jalr;
    if (rules.exact || has_label_form || wanted == 'E' || operand.name().starts_with('$'))
      return Fit::wrong_kind;
    return keep(wanted, *operand.expression, operand);
  }

  const std::int64_t value = narrowed(operand.expression->value, rules);
  const bool any_size = form_->expansion == Expansion::constant && rules.rv64();
  if (!any_size && !is_in_range(wanted, value, rules)) return Fit::out_of_range;
  if (wanted == 'v' || wanted == 'z') keep(wanted, {value}, operand);
  if (wanted != 'v') instruction = with_value(instruction, wanted, Part::whole, value);
  return Fit::fits;
}

Fit Match::take_label(char wanted, const Operand& operand) {
  const auto value = expression_of(operand);
  if (!value || value->is_number() || operand.part != Part::whole) return Fit::wrong_kind;
  return keep(wanted, *value, operand);
}

Fit Match::take_address(char wanted, const Operand& operand) {
  if (!operand.base || *operand.base >= reg::first_float) return Fit::wrong_kind;
  instruction.rs1 = *operand.base;
  if (!operand.expression) {
    is_pseudo = true;
    const bool rars_lacks_it =
        instruction.op == Op::sd || instruction.op == Op::lwu || instruction.op == Op::jalr;
    return pass_->rules.exact && rars_lacks_it ? Fit::wrong_kind : Fit::fits;
  }
  if (wanted != 'A') return take_number(wanted, operand);
  return operand.expression->is_number() && operand.expression->value == 0 ? Fit::fits
                                                                           : Fit::wrong_kind;
}

Fit Match::take_fence_set(char wanted, const Operand& operand) {
  std::int64_t set = 0;
  if (wanted == 'f') {
    if (!operand.expression || !operand.expression->is_number()) return Fit::wrong_kind;
    set = operand.expression->value;
    if (!within(set, 0, 31)) return Fit::out_of_range;
  } else {
    for (const char access : operand.name()) {
      const std::size_t bit = std::string_view("wroi").find(access);
      if (bit == std::string_view::npos) return Fit::wrong_kind;
      set |= 1 << bit;
    }
    if (set == 0) return Fit::wrong_kind;
  }
  instruction.immediate = instruction.immediate << 4 | static_cast<std::int32_t>(set & 15);
  return Fit::fits;
}

class Writer {
 public:
  Writer(Pass& pass, const Match& match, Span span) : pass_(&pass), match_(&match), span_(span) {}

  void write(const Form& form);

 private:
  void put(const Instruction& instruction) { pass_->output.put(encode(instruction), 4, span_); }
  void put(Op op, std::uint8_t rd, std::uint8_t rs1, std::int64_t immediate) {
    put({.op = op, .rd = rd, .rs1 = rs1, .immediate = static_cast<std::int32_t>(immediate)});
  }
  void put_later(const Instruction& instruction, char letter, Part part,
                 std::optional<std::uint32_t> branch = {});
  void single();
  void far();
  void high_and_low(Instruction instruction, std::uint8_t temporary);
  void rars_constant(std::uint8_t rd, std::int64_t value);
  void gnu_constant(std::uint8_t rd, std::int64_t value);
  Op add_word() const { return pass_->rules.rv64() ? Op::addiw : Op::addi; }

  Pass* pass_;
  const Match* match_;
  Span span_;
};

void Writer::put_later(const Instruction& instruction, char letter, Part part,
                       std::optional<std::uint32_t> branch) {
  const std::uint64_t address = pass_->output.address();
  put(instruction);
  pass_->fixups.push_back({.address = address,
                           .expression = match_->expression,
                           .part = part,
                           .letter = letter,
                           .instruction = instruction,
                           .branch = branch,
                           .where = pass_->where,
                           .span = match_->span});
}

void Writer::single() {
  Instruction instruction = match_->instruction;
  pass_->calls_indirectly |= instruction.op == Op::jalr && instruction.rd != reg::zero;
  if (match_->letter == 'z' && !within(match_->expression.value, 0, 31)) {
    pass_->wide_csr_numbers.emplace(pass_->output.address(), match_->expression.value);
  }
  if (match_->letter == 0 || match_->letter == 'z') return put(instruction);
  if (match_->letter != 'p' || !pass_->rules.gnu)
    return put_later(instruction, match_->letter, match_->part);

  const std::uint32_t branch = pass_->branches++;
  if (!pass_->plan->long_branches.contains(branch))
    return put_later(instruction, 'p', Part::whole, branch);
  // A branch and its opposite differ in the lowest bit of funct3.
  instruction.immediate = 8;
  pass_->output.put(encode(instruction) ^ 1U << 12, 4, span_);
  put_later({.op = Op::jal}, 'a', Part::whole);
}

void Writer::high_and_low(Instruction instruction, std::uint8_t temporary) {
  instruction.rs1 = temporary;
  const Instruction upper = {.op = Op::lui, .rd = temporary};
  if (!match_->expression.is_number()) {
    put_later(upper, 'v', Part::high);
    put_later(instruction, 'j', Part::low);
    return;
  }
  put(with_value(upper, 'u', Part::high, match_->expression.value));
  put(with_value(instruction, 'j', Part::low, match_->expression.value));
}

void Writer::far() {
  Instruction instruction = match_->instruction;
  if (instruction.rs1 == reg::zero) instruction.rs1 = instruction.rd;
  if (instruction.rs1 == reg::zero && instruction.op == Op::jalr) instruction.rs1 = reg::t1;
  if (match_->letter == 'v') return high_and_low(instruction, instruction.rs1);
  put(Op::auipc, instruction.rs1, 0, 0);
  put_later(instruction, 'L', Part::far);
}

// Always as long as the largest number of its class needs.
void Writer::rars_constant(std::uint8_t rd, std::int64_t value) {
  const bool is_wide = value != static_cast<std::int32_t>(value);
  const std::int64_t top = is_wide ? value >> 32 : value;
  put(with_value({.op = Op::lui, .rd = rd}, 'u', Part::high, top));
  put(add_word(), rd, rd, low_part(top));
  if (!is_wide) return;
  for (const auto& [bits, place] : {std::pair(11, 21), std::pair(11, 10), std::pair(10, 0)}) {
    put(Op::slli, rd, rd, bits);
    put(Op::addi, rd, rd, value >> place & ((1 << bits) - 1));
  }
}

void Writer::gnu_constant(std::uint8_t rd, std::int64_t value) {
  const std::int32_t low = low_part(value);
  const std::uint64_t upper = static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(low);
  if (value != static_cast<std::int32_t>(value)) {
    const int shift = std::countr_zero(upper);
    gnu_constant(rd, static_cast<std::int64_t>(upper) >> shift);
    put(Op::slli, rd, rd, shift);
    if (low != 0) put(Op::addi, rd, rd, low);
    return;
  }
  if (upper != 0) put(Op::lui, rd, 0, static_cast<std::int64_t>(upper));
  if (upper == 0 || low != 0) put(add_word(), rd, upper == 0 ? 0 : rd, low);
}

void Writer::write(const Form& form) {
  const Instruction& instruction = match_->instruction;
  switch (form.expansion) {
    case Expansion::none: return single();
    case Expansion::far: return far();
    case Expansion::constant:
      if (!match_->expression.is_number())
        return high_and_low({.op = add_word(), .rd = instruction.rd}, instruction.rd);
      if (pass_->rules.gnu) return gnu_constant(instruction.rd, match_->expression.value);
      return rars_constant(instruction.rd, match_->expression.value);
    case Expansion::extend: {
      const int shift = static_cast<int>(pass_->rules.xlen) - instruction.immediate;
      put(Op::slli, instruction.rd, instruction.rs1, shift);
      return put(instruction.op, instruction.rd, instruction.rd, shift);
    }
  }
}

// "amoadd.w.aq" is amoadd.w with its ordering bits set.
std::uint8_t take_ordering(std::string_view& mnemonic) {
  if (!mnemonic.starts_with("amo") && !mnemonic.starts_with("lr.") && !mnemonic.starts_with("sc."))
    return 0;
  constexpr std::string_view suffixes[] = {".rl", ".aq", ".aqrl"};
  for (std::uint8_t index = 0; index < 3; ++index) {
    if (!mnemonic.ends_with(suffixes[index])) continue;
    mnemonic.remove_suffix(suffixes[index].size());
    return index + 1;
  }
  return 0;
}

// Of two failures, the one to explain.
bool got_further(const Attempt& attempt, const Attempt& best, std::size_t operands) {
  const auto rank = [operands](const Attempt& each) {
    const bool lacks_only_temporary = each.letter == 'x' && each.accepted == operands;
    return std::tuple(each.accepted, each.fit, each.letter != 0, lacks_only_temporary,
                      each.letter == 'v' && each.fit == Fit::out_of_range);
  };
  return best.form == nullptr || rank(attempt) > rank(best);
}

}  // namespace

bool is_in_range(char letter, std::int64_t value, const Rules& rules) {
  switch (letter) {
    case 'p': return within(value, -4096, 4095);
    case 'a': return within(value, -(1 << 20), (1 << 20) - 1);
    case 'u': return within(value, -2048, 0xfffff);
    case 'v': return narrowed(value, rules) == static_cast<std::int32_t>(value);
    case '>': return within(value, 0, !rules.rv64() ? 31 : rules.exact ? 64 : 63);
    case 'E': return within(value, rules.exact ? -2048 : 0, 4095);
    case '<':
    case 'Z': return within(value, 0, 31);
    default: return within(value, -2048, 2047);
  }
}

Instruction with_value(Instruction instruction, char letter, Part part, std::int64_t value) {
  const auto bits = static_cast<std::uint32_t>(value);
  if (letter == 'Z' || letter == 'z') {
    instruction.rs1 = bits % 32;
  } else if (part == Part::whole) {
    instruction.immediate = static_cast<std::int32_t>(letter == 'u' ? bits << 12 : bits);
  } else if (part == Part::high) {
    instruction.immediate =
        static_cast<std::int32_t>(bits - static_cast<std::uint32_t>(low_part(value)));
  } else {
    instruction.immediate = low_part(value);
  }
  return instruction;
}

void assemble_instruction(Pass& pass, Tokens line) {
  const Rules& rules = pass.rules;
  Token mnemonic = line[0];
  const std::uint8_t ordering = take_ordering(mnemonic.text);
  const std::span<const Form> forms = forms_of(mnemonic.text);
  if (std::ranges::none_of(forms, [&](const Form& form) { return is_open(form, rules); }))
    throw about_mnemonic(pass, line);
  if (pass.output.address() % 4 != 0) {
    throw Mistake{mnemonic.span, "an instruction's address must be a multiple of 4",
                  rules.gnu ? "put .balign 4 before it" : "", true};
  }

  std::array<Operand, most_operands> storage;
  std::size_t count = 0;
  OperandReader reader(pass, line.subspan(1), OperandReader::Context::single);
  // %tprel_add is only a hint to the linker.
  while (!reader.at_end() && count < most_operands && reader.rest()[0].text != "%tprel_add")
    storage[count++] = reader.operand();
  const std::span<const Operand> operands(storage.data(), count);

  // The dialect's own forms come first, and then those of the other.
  const std::uint8_t own = rules.gnu ? spelling::gnu | spelling::gnu_only : spelling::rars;
  Attempt best;
  for (const bool is_own : {true, false}) {
    for (const Form& form : forms) {
      if (((form.spellings & own) != 0) != is_own || !is_open(form, rules)) continue;
      Match match(pass, form);
      match.instruction.mode = ordering;
      const Attempt attempt = match.attempt(operands);
      if (attempt.fit != Fit::fits) {
        if (got_further(attempt, best, count)) best = attempt;
        continue;
      }
      if (match.is_pseudo && !rules.pseudo_instructions) {
        throw Mistake{span_of(line), "this is a pseudo-instruction, which the option np forbids"};
      }
      return Writer(pass, match, mnemonic.span).write(form);
    }
  }
  throw about_operands(pass, mnemonic, operands, best);
}

}  // namespace cairn::riscv::assembler
