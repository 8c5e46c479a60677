#include "riscv/asm_advice.hpp"

#include <algorithm>

#include "base/failure.hpp"

namespace cairn::riscv::assembler {
namespace {

struct Habit {
  std::string_view words;  // Each with a space on both sides.
  std::string_view from;
  std::string_view instead;
};

constexpr Habit habits[] = {
    {" syscall ", "MIPS", "write ecall, with the call's number in a7"},
    {" move ", "MIPS", "write mv"},
    {" mov ", "x86 and Arm", "write mv for a register, or li for a number"},
    {" addu ", "MIPS", "write add"},
    {" addiu ", "MIPS", "write addi"},
    {" subu ", "MIPS", "write sub"},
    {" subi subiu ", "MIPS", "write addi with a negative number"},
    {" mult multu ", "MIPS", "write mul rd, rs1, rs2, and mulh for the high half"},
    {" mflo mfhi ", "MIPS", "mul, mulh, div and rem write straight to a register"},
    {" sllv srlv srav ", "MIPS", "write sll, srl or sra"},
    {" nor ", "MIPS", "write or, and then not"},
    {" l.s lwc1 l.d ldc1 s.s swc1 s.d sdc1 ", "MIPS", "write flw, fld, fsw or fsd"},
    {" add.s sub.s mul.s div.s add.d sub.d mul.d div.d ", "MIPS",
     "put an f in front, as in fadd.s"},
    {" mov.s mov.d mtc1 mfc1 ", "MIPS", "write fmv.s, fmv.d, fmv.w.x or fmv.x.w"},
    {" seq sne sge sle sgeu sleu ", "MIPS and Venus", "build it from slt, sub, seqz and snez"},
    {" push ", "x86 and Arm", "lower sp with addi, and then store with sw"},
    {" pop ", "x86 and Arm", "load with lw, and then raise sp with addi"},
    {" cmp ", "x86 and Arm", "a branch does its own comparing, as in blt t0, t1, label"},
    {" jmp ", "x86", "write j"},
    {" inc dec ", "x86", "write addi with 1 or -1"},
    {" mret sret ", "RISC-V's privileged modes", "only user-level traps are simulated: write uret"},
};

std::string_view shape_of(char letter) {
  constexpr std::pair<std::string_view, std::string_view> shapes[] = {
      {"d", "rd"},      {"s", "rs1"}, {"t", "rs2"},        {"x", "temporary"},      {"D", "fd"},
      {"SU", "fs1"},    {"T", "fs2"}, {"R", "fs3"},        {"oq", "offset(rs1)"},   {"A", "(rs1)"},
      {"paL", "label"}, {"E", "csr"}, {"F", "iorw, iorw"}, {"f", "number, number"}, {"mM", ""}};
  for (const auto& [letters, shape] : shapes) {
    if (letters.find(letter) != std::string_view::npos) return shape;
  }
  return "number";
}

std::string_view wanted_by(char letter) {
  constexpr std::pair<std::string_view, std::string_view> kinds[] = {
      {"dstx", "an integer register"},
      {"DSTRU", "a float register"},
      {"oq", "an address such as 8(sp)"},
      {"A", "a register in parentheses"},
      {"paL", "a label"},
      {"E", "a CSR"},
      {"F", "some of the letters iorw"},
      {"mM", "a rounding mode (rne, rtz, rdn, rup, rmm, dyn)"}};
  for (const auto& [letters, kind] : kinds) {
    if (letters.find(letter) != std::string_view::npos) return kind;
  }
  return "a number";
}

std::string usage(std::string_view mnemonic, const Rules& rules) {
  std::vector<std::string> ways;
  for (const Form& form : forms_of(mnemonic)) {
    if (!is_open(form, rules) || form.operands == "dj" || form.operands == "tj") continue;
    std::string way = lower_case(mnemonic);
    for (const char& letter : form.operands) {
      if (!shape_of(letter).empty())
        way.append(&letter == form.operands.data() ? " " : ", ").append(shape_of(letter));
    }
    if (ways.size() < 2 && std::ranges::count(ways, way) == 0) ways.push_back(way);
  }
  return "write it as: " + ways[0] + (ways.size() > 1 ? "  or: " + ways[1] : "");
}

// For a name that was meant as a register. Empty when it does not look like one.
std::string register_advice(std::string_view name) {
  if (name.size() > 1 && name[0] == '$') {
    const std::string_view bare = name.substr(1);
    if (bare == "v0") return "$v0 is MIPS: a call's number goes in a7, and a result in a0";
    if (find_register(bare)) return concatenate("the $ is a MIPS habit: write ", bare);
    return "the $ is a MIPS habit: RISC-V has x0 to x31, also named zero, ra, sp, t0-t6, s0-s11 "
           "and a0-a7";
  }
  if (find_register(lower_case(name)))
    return "registers are in lower case: write " + lower_case(name);
  if (name == "pc") return "pc is not a register that can be named: auipc rd, 0 reads it";
  const std::size_t digits = name.find_first_of("0123456789");
  if (digits == 0 || digits > 2 ||
      name.find_first_not_of("0123456789", digits) != std::string_view::npos)
    return "";
  return name[0] == 'f'
             ? "the float registers are f0 to f31, also named ft0-ft11, fs0-fs11 and fa0-fa7"
             : "the registers are x0 to x31, also named zero, ra, sp, gp, tp, t0-t6, s0-s11 and "
               "a0-a7";
}

// The name of the instruction that does the same with a number for a register, or the reverse.
std::string sibling_of(const std::string& name, bool wants_number, const Rules& rules) {
  if (name == "mv" || name == "li") return wants_number ? "li" : "mv";
  if (name == "j" || name == "jal") return wants_number ? "" : name + 'r';
  std::string sibling = name;
  const std::size_t end = name.size() - (name.ends_with('w') || name.ends_with('u') ? 1 : 0);
  if (wants_number) {
    sibling.insert(end, "i");
  } else if (end > 1 && name[end - 1] == 'i') {
    sibling.erase(end - 1, 1);
  }
  return sibling != name && is_mnemonic(sibling, rules) ? sibling : "";
}

std::string operand_advice(const std::string& name, const Operand& operand, char letter,
                           const Rules& rules) {
  const bool wants_register = wanted_by(letter).ends_with("register");
  if (std::string advice = register_advice(operand.name());
      !advice.empty() && !operand.register_number)
    return advice;
  const bool is_number = !operand.base && operand.expression && operand.expression->is_number();
  if (wants_register && is_number && letter != 'd') {
    const std::string sibling = sibling_of(name, true, rules);
    if (!sibling.empty() && (letter == 't' || name == "mv"))
      return "for a number, write " + sibling;
    return name == "sub" ? "write addi with the number negated"
                         : "load the number into a register first, with li";
  }
  if (operand.register_number && !wants_register) {
    if (letter == 'o' || letter == 'q') return concatenate("write 0(", operand.name(), ')');
    if (const std::string sibling = sibling_of(name, false, rules); !sibling.empty())
      return "for a register, write " + sibling;
  }
  if (name == "li" && !operand.name().empty()) return "for a label's address, write la";
  if (operand.base && operand.expression && !operand.expression->is_number()) {
    return "load the label's address with la, add the register, and use 0(that)";
  }
  return usage(name, rules);
}

Mistake about_base(const Operand& operand) {
  const Token& inside = operand.tokens[operand.tokens.size() - 2];
  std::string advice = register_advice(inside.text);
  if (advice.empty()) advice = "an address is a number and then a register, as in 8(sp)";
  return {inside.span, quoted(inside.text) + " is not an integer register", advice};
}

}  // namespace

Mistake about_mnemonic(const Pass& pass, Tokens line) {
  const Token& token = line[0];
  const std::string name = lower_case(token.text);
  const std::string word = quoted(token.text);
  if (line.size() > 1 && line[1].is(':')) {
    return {token.span, word + " cannot be a label here",
            "RARS allows one label a line, which must not start with a digit"};
  }
  if (!token.is_name()) {
    const bool is_data = token.kind != TokenKind::sign && token.kind != TokenKind::parameter;
    return {token.span, "expected an instruction, not " + word,
            is_data ? "data goes after .data, with a directive such as .word or .string" : ""};
  }
  Rules wider = pass.rules;
  wider.xlen = Xlen::rv64;
  if (is_mnemonic(name, wider)) {
    return {token.span, word + " exists only in RV64",
            pass.rules.exact ? "add the option rv64" : "add the option --rv64"};
  }
  for (const Habit& habit : habits) {
    if (habit.words.find(' ' + name + ' ') == std::string_view::npos) continue;
    return {token.span, concatenate(word, " is an instruction of ", habit.from),
            std::string(habit.instead)};
  }
  if (!forms_of(name).empty())
    return {token.span, "RARS has no instruction " + word, "cairn riscv accepts it"};
  std::string advice =
      pass.diagnostics.has_time_for_advice() ? did_you_mean(name, mnemonics(pass.rules)) : "";
  if (advice.empty() && (line.size() == 1 || is_mnemonic(line[1].text, pass.rules)))
    advice = "if it is a label, put a colon after it";
  if (advice.empty() && line.size() > 1 && line[1].is('('))
    advice = "if it is a macro, define it before this line";
  return {token.span, word + " is not an instruction", advice};
}

Mistake about_operands(const Pass& pass, const Token& mnemonic, std::span<const Operand> operands,
                       const Attempt& best) {
  const std::string name = lower_case(mnemonic.text);
  const Rules& rules = pass.rules;
  if (best.letter == 0) {
    const Span extra =
        span_of({operands[best.accepted].tokens.begin(), operands.back().tokens.end()});
    return {extra, "too many operands for " + name, usage(name, rules)};
  }
  if (best.accepted == operands.size()) {
    const Span end = {(operands.empty() ? mnemonic.span : operands.back().span()).end(), 1};
    if (best.letter != 'x' || operands.empty())
      return {end, "too few operands for " + name, usage(name, rules)};
    return {end, name + " needs a register to hold the address",
            "name one that it may overwrite, as a third operand"};
  }
  const Operand& operand = operands[best.accepted];
  if (operand.base >= reg::first_float) return about_base(operand);
  if (best.fit == Fit::out_of_range) {
    return about_range(operand.span(), operand.expression->value, best.letter, best.form->fixed.op,
                       rules);
  }
  return {
      operand.span(),
      concatenate(name, " needs ", wanted_by(best.letter), " here, not ", quoted(operand.tokens)),
      operand_advice(name, operand, best.letter, rules)};
}

Mistake about_range(Span span, std::int64_t value, char letter, Op op, const Rules& rules) {
  const auto outside = [&](std::string_view range, std::string_view advice = {}) {
    return Mistake{span, concatenate(value, " is out of range: it must be from ", range),
                   std::string(advice)};
  };
  switch (letter) {
    case 'p':
      return {span,
              concatenate("the target is ", value, " bytes away, and a branch reaches only 4096"),
              "branch the opposite way, over a j to the target"};
    case 'a':
      return {
          span,
          concatenate("the target is ", value, " bytes away, and ", "a jump reaches only 1048576"),
          "write call or tail, which reach anywhere"};
    case 'u': return outside("0 to 0xfffff", "li loads any number");
    case 'v':
      return {span, concatenate(value, " does not fit in 32 bits"),
              rules.exact && value >> 32 == 0 ? "RARS takes it in hexadecimal" : ""};
    case '>': return outside(rules.rv64() ? "0 to 63" : "0 to 31");
    case 'E': return outside("0 to 4095");
    case '<':
    case 'Z':
    case 'f': return outside("0 to 31");
  }
  if (definition(op).access_size != 0)
    return outside("-2048 to 2047",
                   "work out the address in a register, with la or li and add, and use 0(that)");
  return outside("-2048 to 2047",
                 "load it into a register with li, and use the instruction that takes a register");
}

Mistake about_unknown(Pass& pass, Span span, const Unknown& why) {
  if (!why.label) return {span, std::string(why.cause)};
  const Label& missing = pass.symbols[*why.label];
  const std::string_view name = missing.name;
  if (name[0] >= '0' && name[0] <= '9') {
    return {span, concatenate("there is no label ", name, ": in that direction"),
            concatenate(name, "f looks forward, and ", name, "b back")};
  }
  Mistake mistake = {span, quoted(name) + " is not defined"};
  if (!pass.diagnostics.has_time_for_advice()) return mistake;
  std::vector<std::string_view> names;
  for (const Label& label : pass.symbols.labels()) {
    if (!label.is_defined() || label.is_internal || label.name.empty()) continue;
    if (label.unit == missing.unit || label.is_global) {
      names.push_back(label.name);
    } else if (label.name == name) {
      mistake.suggestion =
          concatenate("another file has it, but privately: add .globl ", Printable{name}, " there");
      return mistake;
    }
  }
  if (pass.rules.gnu) {
    mistake.suggestion =
        "name the file that defines it too; for the C library, link with -static and run the "
        "executable";
    return mistake;
  }
  mistake.suggestion = did_you_mean(name, names);
  if (mistake.suggestion.empty() || name[0] == '$') mistake.suggestion = register_advice(name);
  if (mistake.suggestion.empty())
    mistake.suggestion = "define it as a label, or name the file that does";
  return mistake;
}

}  // namespace cairn::riscv::assembler
