// Goes through a file's lines: takes off their labels, records and expands macros, and hands each
// statement to what assembles it.
//
// A macro is chosen by its name and its number of arguments. Each expansion renames the labels that
// the body defines, to `label_M<k>`.
#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "base/failure.hpp"
#include "riscv/asm_forms.hpp"
#include "riscv/asm_operands.hpp"

namespace cairn::riscv::assembler {
namespace {

struct Macro {
  std::unordered_map<std::string_view, std::size_t> parameters;
  std::size_t parameter_count = 0;
  std::span<const Line> body;
  std::unordered_set<std::string_view> labels;
  bool is_expanding = false;
};

// What one expansion replaces.
struct Bindings {
  const Macro* macro = nullptr;
  std::vector<Tokens> arguments;
  std::uint32_t number = 0;
};

enum class Block : std::uint8_t { none, macro, end_macro, repeat, end_repeat };

class Lines {
 public:
  Lines(Pass& pass, const Unit& unit) : pass_(pass), unit_(unit), rules_(unit.rules) {}

  void run(std::span<const Line> lines, const Bindings* bindings);

 private:
  bool starts_with_label(Tokens line) const;
  Tokens after_labels(Tokens line) const;
  Block block_of(Tokens statement) const;
  std::span<const Line> take_body(std::span<const Line>& rest, Block block,
                                  const Token& opening) const;
  Tokens define_labels(Tokens line);
  void substitute(Tokens line, const Bindings& bindings, std::vector<Token>& result);
  void run_line(Tokens line, std::span<const Line>& rest, const Bindings* bindings);
  void define_macro(Tokens heading, std::span<const Line> body);
  void repeat(Tokens heading, std::span<const Line> body, const Bindings* bindings);
  bool expand(Tokens line);
  void nest(std::span<const Line> body, const Bindings* bindings, Span span);
  void statement(Tokens line);
  void statement_in_data(Tokens line);

  Pass& pass_;
  const Unit& unit_;
  const Rules rules_;
  std::unordered_map<std::string_view, std::map<std::size_t, Macro>> macros_;
  std::uint32_t expansions_ = 0;
  std::size_t depth_ = 0;
};

bool Lines::starts_with_label(Tokens line) const {
  if (line.size() < 2 || !line[1].is(':')) return false;
  const bool is_numeric = line[0].kind == TokenKind::integer && line[0].text[0] != '\'';
  return line[0].is_name() || (is_numeric && !rules_.exact);
}

Tokens Lines::after_labels(Tokens line) const {
  while (starts_with_label(line)) line = line.subspan(2);
  return line;
}

Block Lines::block_of(Tokens statement) const {
  if (statement.empty() || statement[0].text[0] != '.') return Block::none;
  const auto is = [&](std::string_view name) {
    return equal_ignoring_case(statement[0].text, name);
  };
  if (is(".macro")) return Block::macro;
  if (is(".end_macro") || (is(".endm") && !rules_.exact)) return Block::end_macro;
  if (rules_.exact) return Block::none;
  return is(".rept") ? Block::repeat : is(".endr") ? Block::end_repeat : Block::none;
}

std::span<const Line> Lines::take_body(std::span<const Line>& rest, Block block,
                                       const Token& opening) const {
  const Block closing = block == Block::macro ? Block::end_macro : Block::end_repeat;
  std::size_t open = 1;
  for (std::size_t index = 0; index < rest.size(); ++index) {
    pass_.budget.spend(1, opening.span);
    const Block found = block_of(after_labels(unit_.tokens_of(rest[index])));
    if (found == Block::macro && block == Block::macro) {
      rest = rest.subspan(index);
      throw Mistake{opening.span, "this macro has not ended when the next begins",
                    "end it with .end_macro"};
    }
    open += (found == block ? 1 : 0) - (found == closing ? 1 : 0);
    if (open == 0) return std::exchange(rest, rest.subspan(index + 1)).first(index);
  }
  rest = {};
  throw Mistake{opening.span, "this never ends",
                block == Block::macro ? "end the macro with .end_macro" : "end it with .endr"};
}

Tokens Lines::define_labels(Tokens line) {
  while (starts_with_label(line)) {
    try {
      define_label(pass_, line[0]);
    } catch (Mistake& mistake) {
      pass_.diagnostics.error(pass_.where, std::move(mistake));
    }
    line = line.subspan(2);
    if (rules_.exact) break;
  }
  return line;
}

void Lines::substitute(Tokens line, const Bindings& bindings, std::vector<Token>& result) {
  const Macro& macro = *bindings.macro;
  result.clear();
  for (Token token : line) {
    const bool is_gnu_parameter = token.kind == TokenKind::parameter && token.text[0] == '\\';
    const bool may_be_parameter = token.kind == TokenKind::parameter || token.text[0] == '$';
    const auto parameter = may_be_parameter
                               ? macro.parameters.find(token.text.substr(is_gnu_parameter ? 1 : 0))
                               : macro.parameters.end();
    if (parameter != macro.parameters.end()) {
      const std::size_t first = result.size();
      for (Token part : bindings.arguments[parameter->second]) {
        part.span = token.span;
        result.push_back(part);
      }
      result[first].gap = token.gap;
      pass_.budget.spend(Tokens(result).subspan(first));
      continue;
    }
    if (token.is_name() && macro.labels.contains(token.text)) {
      pass_.budget.spend(8 + token.text.size(), token.span);  // For the memory that a label takes.
      token.text =
          pass_.symbols.keep(std::string(token.text) + "_M" + std::to_string(bindings.number));
      token.value = renamed_in_macro;
    }
    unit_.equivalents.append(token, result, pass_.budget);
  }
}

void Lines::run(std::span<const Line> lines, const Bindings* bindings) {
  std::vector<Token> substituted;
  while (!lines.empty()) {
    const Line& line = lines.front();
    lines = lines.subspan(1);
    pass_.where.written = line.place;
    if (bindings == nullptr) pass_.where = {line.place, line.place, line.order};
    const Where where = pass_.where;
    try {
      Tokens tokens = unit_.tokens_of(line);
      if (depth_ > 0) pass_.budget.spend(tokens);
      if (bindings != nullptr) {
        substitute(tokens, *bindings, substituted);
        tokens = substituted;
      }
      run_line(tokens, lines, bindings);
    } catch (Mistake& mistake) {
      pass_.diagnostics.error(where, std::move(mistake));
    }
  }
}

void Lines::run_line(Tokens line, std::span<const Line>& rest, const Bindings* bindings) {
  line = define_labels(line);
  if (line.empty()) return;
  const Block block = block_of(line);
  if (block == Block::macro) return define_macro(line, take_body(rest, block, line[0]));
  if (block == Block::repeat) return repeat(line, take_body(rest, block, line[0]), bindings);
  if (block != Block::none)
    throw Mistake{line[0].span, "nothing is open for " + quoted(line[0].text) + " to end"};
  if (pass_.output.kind() != SectionKind::discarded) check_tokens(line, rules_);
  if (!macros_.empty() && expand(line)) return;

  const std::uint64_t address = pass_.output.address();
  const std::size_t section = pass_.output.section();
  const bool may_move = equal_ignoring_case(line[0].text, ".text");
  statement(line);
  if (may_move || pass_.output.section() != section || pass_.output.kind() != SectionKind::text ||
      pass_.output.address() == address)
    return;
  const Where& where = pass_.where;
  pass_.statements.emplace_back(
      Statement{.address = static_cast<std::uint32_t>(address),
                .size = static_cast<std::uint32_t>(pass_.output.address() - address),
                .file = where.used.file,
                .line = where.used.line,
                .body_line = bindings != nullptr ? where.written.line : 0},
      where);
}

void Lines::define_macro(Tokens heading, std::span<const Line> body) {
  if (heading.size() < 2 || !heading[1].is_name()) {
    throw Mistake{span_of(heading), "a macro needs a name", "write it as in: .macro print(%value)"};
  }
  const Token& name = heading[1];
  if (const std::string_view taken = reserved_as(name.text, rules_); !taken.empty()) {
    throw Mistake{name.span,
                  concatenate(quoted(name.text), " is ", taken, ", so it cannot be a macro"),
                  "choose another name"};
  }
  if (depth_ > 0)
    throw Mistake{heading[0].span, "a macro cannot be defined inside a macro or .rept"};
  Macro macro = {.body = body};
  for (const Token& token : heading.subspan(2)) {
    if (token.is('(') || token.is(')')) continue;
    if (token.kind != TokenKind::parameter &&
        !(token.is_name() && (token.text[0] == '$' || rules_.gnu))) {
      pass_.diagnostics.error(pass_.where,
                              {token.span, quoted(token.text) + " cannot be a parameter",
                               "a parameter starts with %, as in %count"});
    }
    macro.parameters.try_emplace(token.text, macro.parameter_count++);
  }
  for (const Line& line : body) {
    for (Tokens tokens = unit_.tokens_of(line); starts_with_label(tokens);
         tokens = tokens.subspan(2)) {
      if (!rules_.gnu) macro.labels.insert(tokens[0].text);
    }
  }
  macros_[name.text][macro.parameter_count] = std::move(macro);
}

void Lines::nest(std::span<const Line> body, const Bindings* bindings, Span span) {
  if (depth_ == limits::nesting)
    throw Mistake{span, concatenate("macros may nest ", limits::nesting, " deep"), "", true};
  pass_.budget.spend(1, span);
  const std::size_t warnings = pass_.diagnostics.warning_count();
  ++depth_;
  run(body, bindings);
  --depth_;
  // Wording a warning takes as long as many tokens do.
  pass_.budget.spend(256 * (pass_.diagnostics.warning_count() - warnings), span);
}

void Lines::repeat(Tokens heading, std::span<const Line> body, const Bindings* bindings) {
  if (heading.size() < 2) throw Mistake{heading[0].span, ".rept needs a count"};
  OperandReader reader(pass_, heading.subspan(1), OperandReader::Context::single);
  for (std::uint64_t count = reader.count(INT32_MAX); count > 0; --count)
    nest(body, bindings, heading[0].span);
}

// RARS's arguments are single words. Failing that, they are what commas separate.
std::vector<Tokens> arguments_in(Tokens tokens, bool by_commas) {
  std::vector<Tokens> arguments;
  while (!tokens.empty()) {
    const auto comma =
        by_commas ? std::ranges::find(tokens.subspan(1), Gap::comma, &Token::gap) : tokens.begin();
    arguments.push_back(tokens.first(by_commas ? comma - tokens.begin() : first_word_size(tokens)));
    tokens = tokens.subspan(arguments.back().size());
  }
  return arguments;
}

bool Lines::expand(Tokens line) {
  const Token& name = line[0];
  const auto overloads = macros_.find(name.text);
  if (overloads == macros_.end()) return false;
  const bool in_parentheses = line.size() > 2 && line[1].is('(') && line.back().is(')');
  const Tokens inside = in_parentheses ? line.subspan(2, line.size() - 3) : line.subspan(1);

  Bindings bindings = {.arguments = arguments_in(inside, false)};
  if (!overloads->second.contains(bindings.arguments.size()) && !rules_.exact)
    bindings.arguments = arguments_in(inside, true);
  const auto found = overloads->second.find(bindings.arguments.size());
  const bool is_instruction_too = is_mnemonic(name.text, rules_);
  if (is_instruction_too && (found == overloads->second.end() || found->second.is_expanding))
    return false;
  if (found == overloads->second.end()) {
    std::string counts;
    for (const auto& overload : overloads->second)
      counts += (counts.empty() ? "" : " or ") + std::to_string(overload.first);
    throw Mistake{span_of(line),
                  concatenate("the macro ", quoted(name.text), " takes ", counts,
                              counts == "1" ? " argument" : " arguments", ", not ",
                              bindings.arguments.size()),
                  rules_.exact ? "an argument is one word: 0(sp) is four"
                               : "separate the arguments with commas"};
  }
  Macro& macro = found->second;
  if (macro.is_expanding)
    throw Mistake{name.span, "the macro " + quoted(name.text) + " uses itself",
                  "to repeat something, write a loop or a function"};
  bindings.macro = &macro;
  bindings.number = expansions_++;
  pass_.budget.spend(1, name.span);
  macro.is_expanding = true;
  nest(macro.body, &bindings, name.span);
  macro.is_expanding = false;
  return true;
}

void Lines::statement(Tokens line) {
  const bool is_assignment = line.size() > 1 && line[1].is('=');
  if (line[0].is_name() && (line[0].text[0] == '.' || is_assignment))
    return assemble_directive(pass_, line);
  switch (pass_.output.kind()) {
    case SectionKind::text: return assemble_instruction(pass_, line);
    case SectionKind::data: return statement_in_data(line);
    case SectionKind::discarded: return;
  }
}

// Bare values continue the last data directive. RARS drops any other line in silence.
void Lines::statement_in_data(Tokens line) {
  const Token& first = line[0];
  if (rules_.exact) {
    const bool is_value = first.is_name() ? reserved_as(first.text, rules_).empty()
                                          : first.kind != TokenKind::parameter &&
                                                first.kind != TokenKind::tag && !first.is('(') &&
                                                !first.is(')') && !first.is(':');
    if (is_value) assemble_data(pass_, line);
    return;
  }
  const Rules of_rars = {.exact = true, .xlen = rules_.xlen};
  const bool has_register = line.size() > 1 && find_register(line[1].text);
  if (first.is_name() && is_mnemonic(first.text, rules_.gnu || has_register ? rules_ : of_rars)) {
    throw Mistake{span_of(line), "this instruction is in the data segment, where it cannot run",
                  "put .text before it"};
  }
  if (first.is_name() && line.size() > 1 && line[1].is_name() && line[1].text[0] == '.' &&
      line[1].gap == Gap::space) {
    throw Mistake{first.span, quoted(first.text) + " is not a value",
                  "if it is a label, put a colon after it"};
  }
  assemble_data(pass_, line);
}

}  // namespace

void assemble_unit(Pass& pass, const Unit& unit) {
  static_cast<UnitState&>(pass) = {.rules = unit.rules};
  pass.symbols.begin_unit();
  pass.output.begin_unit();
  if (unit.rules.gnu) pass.output.select(".text", SectionKind::text);
  Lines(pass, unit).run(unit.lines, nullptr);
}

}  // namespace cairn::riscv::assembler
