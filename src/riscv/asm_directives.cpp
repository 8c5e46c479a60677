// Directives, but for those of macros and `.include`. RARS has the first table, and skips the rest
// with a warning.
#include <algorithm>
#include <bit>
#include <utility>

#include "base/failure.hpp"
#include "riscv/asm_forms.hpp"
#include "riscv/asm_operands.hpp"

namespace cairn::riscv::assembler {
namespace {

struct Call {
  Pass& pass;
  const Token& name;
  OperandReader operands;

  [[noreturn]] void fail(std::string_view needs, std::string_view example) const {
    throw Mistake{operands.at_end() ? name.span : span_of(operands.rest()),
                  concatenate(lower_case(name.text), " needs ", needs),
                  concatenate("write it as in: ", lower_case(name.text), ' ', example)};
  }

  const Token& take_name(std::string_view needs, std::string_view example) {
    if (operands.at_end() || !operands.rest()[0].is_name()) fail(needs, example);
    return operands.take();
  }

  std::uint64_t count(std::uint64_t most = INT32_MAX) {
    if (operands.at_end()) fail("a number", "4");
    return operands.count(most);
  }

  std::uint64_t number_or(std::uint64_t otherwise) {
    if (operands.at_end()) return otherwise;
    const Span span = span_of(operands.rest());
    const Expression value = operands.expression();
    if (!value.is_number()) throw Mistake{span, "this must be a number that is known by this line"};
    return static_cast<std::uint64_t>(value.value);
  }

  void finish() const {
    if (!operands.at_end())
      throw Mistake{span_of(operands.rest()), "too many operands for " + lower_case(name.text)};
  }

  // Whether there is anywhere to put data.
  bool expect_data() const {
    if (pass.output.kind() != SectionKind::text || pass.rules.gnu)
      return pass.output.kind() != SectionKind::discarded;
    throw Mistake{name.span, lower_case(name.text) + " puts data in the text segment",
                  "put .data before it, and .text before the next instruction"};
  }
};

void enter(Pass& pass, std::string_view name, SectionKind kind) {
  pass.previous_section = pass.output.section();
  if (pass.rules.gnu) {
    pass.output.select(name, kind);
  } else {
    pass.output.select(kind);
  }
}

template <SectionKind kind>
void segment(Call& call) {
  enter(call.pass, call.name.text, kind);
  call.pass.aligns_data |= kind == SectionKind::data;
  if (call.operands.at_end() || call.pass.rules.gnu) return;
  // RARS ignores all but a number here.
  const Tokens rest = call.operands.rest();
  const bool is_number = rest[first_word_size(rest) - 1].kind == TokenKind::integer;
  if (!is_number && call.pass.rules.exact) return;
  if (!is_number && !(rest[0].is_name() && call.pass.symbols.reference(rest[0].text).is_number())) {
    return call.pass.warn(span_of(rest),
                          "what follows " + lower_case(call.name.text) + " on its line is ignored",
                          "move it to a line of its own");
  }
  call.pass.output.move_to(static_cast<std::uint32_t>(call.number_or(0)));
}

// A section's name may hold signs: ".note.GNU-stack".
std::string_view take_section_name(Call& call) {
  const Token& first = call.operands.take();
  if (first.kind == TokenKind::string && !call.pass.rules.exact)
    return first.text.substr(1, first.text.size() - 2);
  std::string name(first.text);
  while (!call.pass.rules.exact && !call.operands.at_end() &&
         call.operands.rest()[0].gap == Gap::none)
    name += call.operands.take().text;
  return call.pass.symbols.keep(std::move(name));
}

std::optional<SectionKind> kind_of_section(std::string_view name, Tokens rest, const Rules& rules) {
  const auto is_any = [name](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(
        prefixes, [name](std::string_view prefix) { return name.starts_with(prefix); });
  };
  if (is_any({".text"})) return SectionKind::text;
  if (is_any({".data", ".rodata", ".sdata"})) return SectionKind::data;
  if (rules.exact) return {};
  if (is_any({".bss", ".sbss", ".srodata", ".tbss", ".tdata"})) return SectionKind::data;
  if (!rules.gnu) return {};
  if (is_any({".eh_frame", ".gcc_except_table", ".note"}) || rest.empty())
    return SectionKind::discarded;
  const std::string_view flags = rest[0].text;
  if (flags.find('x') != std::string_view::npos) return SectionKind::text;
  return flags.find('a') != std::string_view::npos ? SectionKind::data : SectionKind::discarded;
}

void section(Call& call) {
  Pass& pass = call.pass;
  if (call.operands.at_end())
    return pass.warn(call.name.span, ".section without arguments is ignored");
  const std::string_view name = take_section_name(call);
  if (pass.rules.gnu && (name.starts_with(".init_array") || name.starts_with(".fini_array"))) {
    throw Mistake{call.name.span, "constructors and destructors need the C library to run them",
                  "link with -static and run the executable"};
  }
  if (const auto kind = kind_of_section(name, call.operands.rest(), pass.rules))
    return enter(pass, name, *kind);
  pass.warn(call.name.span, concatenate("section name \"", Printable{name}, "\" is ignored"));
}

void push_section(Call& call) {
  call.pass.section_stack.push_back(call.pass.output.section());
  section(call);
}

void pop_section(Call& call) {
  if (call.pass.section_stack.empty())
    throw Mistake{call.name.span, "no .pushsection comes before this"};
  call.pass.output.return_to(call.pass.section_stack.back());
  call.pass.section_stack.pop_back();
}

void previous_section(Call& call) {
  call.pass.output.return_to(std::exchange(call.pass.previous_section, call.pass.output.section()));
}

template <DataType::Kind kind, std::uint8_t size = 1>
void data(Call& call) {
  call.pass.data_type = {kind, size};
  if (call.expect_data()) assemble_data(call.pass, call.operands.rest());
}

void mips_string(Call& call) {
  call.pass.warn(call.name.span,
                 ".asciiz is a MIPS habit: RARS would skip this line, and store no string",
                 "write .asciz or .string");
  data<DataType::Kind::terminated_string>(call);
}

void repeat(Call& call, std::uint64_t count, std::size_t size, std::uint64_t value) {
  Output& output = call.pass.output;
  if (value == 0 && output.kind() != SectionKind::text)
    return output.skip(count * size, call.name.span);
  for (; count > 0; --count) {
    call.pass.budget.spend(1, call.name.span);
    output.put(value, size, call.name.span);
  }
}

void space(Call& call) {
  if (!call.expect_data()) return;
  const std::uint64_t size = call.count();
  const std::uint64_t value = call.pass.rules.exact ? 0 : call.number_or(0);
  call.finish();
  const std::uint64_t start = call.pass.output.address();
  repeat(call, size, 1, value);
  extend_label(call.pass, start, {});
}

void fill(Call& call) {
  if (!call.expect_data()) return;
  const std::uint64_t count = call.count();
  const std::uint64_t size = call.operands.at_end() ? 1 : call.count(8);
  repeat(call, count, size, static_cast<std::uint32_t>(call.number_or(0)));
}

void align_to(Call& call, std::uint64_t alignment) {
  Pass& pass = call.pass;
  if (pass.output.kind() == SectionKind::text && pass.rules.gnu) {
    const std::uint64_t padding = pass.output.padding_for(alignment);
    repeat(call, padding % 4, 1, 0);
    return repeat(call, padding / 4, 4, encode({.op = Op::addi}));
  }
  // RARS never pads text: there too, it aligns the data.
  const std::size_t current = pass.output.section();
  if (!pass.rules.gnu) pass.output.select(SectionKind::data);
  align_data(pass, alignment, call.name.span);
  pass.output.return_to(current);
}

void align(Call& call) {
  Pass& pass = call.pass;
  std::uint64_t power = call.count(30);
  if (pass.rules.exact) call.finish();
  if (!pass.rules.gnu && pass.output.kind() == SectionKind::text && power < 2) {
    power = 2;
    if (pass.rules.exact) {
      pass.warn(call.name.span,
                "Alignments less than 4 bytes are not supported in the text section. The alignment "
                "has been rounded up to 4 bytes.");
    }
  }
  if (power == 0) pass.aligns_data = false;
  align_to(call, std::uint64_t{1} << power);
}

std::uint64_t take_alignment(Call& call) {
  const std::uint64_t bytes = std::max<std::uint64_t>(call.count(1 << 30), 1);
  if (!std::has_single_bit(bytes))
    throw Mistake{call.name.span, "an alignment must be a power of two"};
  return bytes;
}

void align_bytes(Call& call) { align_to(call, take_alignment(call)); }

void global(Call& call) {
  Pass& pass = call.pass;
  do {
    const Token& name = call.take_name("the names of labels", "main");
    if (const std::string_view taken = reserved_as(name.text, pass.rules); !taken.empty()) {
      throw Mistake{name.span,
                    concatenate(quoted(name.text), " is ", taken, ", so it cannot be global"),
                    "choose another name"};
    }
    pass.exports.push_back({pass.symbols.named(name.text), pass.where, name.span, !pass.rules.gnu});
  } while (!call.operands.at_end());
}

void weak(Call& call) {
  const Token& name = call.take_name("a label's name", "handler");
  const LabelId id = call.pass.symbols.named(name.text);
  call.pass.symbols[id].is_weak = true;
  call.pass.exports.push_back({id, call.pass.where, name.span, false});
}

void local(Call& call) {
  Symbols& symbols = call.pass.symbols;
  symbols[symbols.named(call.take_name("a label's name", "count").text)].is_private = true;
}

void external(Call& call) {
  Pass& pass = call.pass;
  const Token& name = call.take_name("a name and a size", "buffer 16");
  if (pass.rules.gnu || (call.operands.at_end() && !pass.rules.exact)) return;
  const std::uint64_t size = call.count();
  call.finish();
  if (pass.symbols.find_global(name.text)) return;
  pass.symbols.add_global(name.text, static_cast<std::int64_t>(pass.next_extern), pass.where);
  pass.next_extern += size;
}

template <bool shared>
void common(Call& call) {
  Pass& pass = call.pass;
  const Token& name = call.take_name("a name and a size", "buffer, 16");
  const std::uint64_t size = call.count();
  const std::uint64_t alignment = call.operands.at_end() ? 8 : take_alignment(call);
  const std::size_t current = pass.output.section();
  enter(pass, ".bss", SectionKind::data);
  pass.output.skip(pass.output.padding_for(alignment), name.span);
  define_label(pass, name);
  pass.output.skip(size, name.span);
  pass.output.return_to(current);

  const LabelId id = pass.symbols.named(name.text);
  pass.symbols[id].size = size;
  if (!shared || pass.symbols[id].is_private) return;
  pass.symbols[id].is_weak = true;
  pass.exports.push_back({id, pass.where, name.span, false});
}

void assign(Call& call) {
  // RARS skips the line, and no other line can depend on it.
  if (!call.pass.rules.gnu && !call.operands.at_end() && !call.operands.rest()[0].is_name()) {
    return call.pass.warn(call.operands.rest()[0].span,
                          "this is not a name, so the line defines nothing and is skipped",
                          "write it as in: .equ SIZE, 10");
  }
  const Token& name = call.take_name("a name and a value", "SIZE, 10");
  call.operands.take_if('=');
  if (call.pass.output.kind() == SectionKind::discarded) return;
  const Tokens rest = call.operands.rest();
  if (!call.pass.rules.gnu &&
      (find_register(name.text) || (!rest.empty() && find_register(rest[0].text)))) {
    throw Mistake{name.span, "a constant cannot be a register",
                  "to give a register another name, write .eqv NAME t0"};
  }
  // MIPS's `.set noreorder`.
  if (rest.empty() && equal_ignoring_case(call.name.text, ".set"))
    return call.pass.warn(name.span, ".set has no value here, so it is ignored");
  const Expression value = call.operands.expression();
  call.finish();
  call.pass.symbols.assign(name.text, value, call.pass.where, name.span);
}

void type(Call& call) {
  const Tokens rest = call.operands.rest();
  if (rest.size() < 2 || !rest.back().text.ends_with("function")) return;
  call.pass.symbols[call.pass.symbols.named(rest[0].text)].is_function = true;
}

void size(Call& call) {
  if (call.operands.rest().size() < 2) return;
  Symbols& symbols = call.pass.symbols;
  const LabelId id = symbols.named(call.operands.take().text);
  const Expression value = call.operands.expression();
  if (value.is_number() && value.value > 0)
    symbols[id].size = static_cast<std::uint64_t>(value.value);
}

void ignore(Call&) {}

struct Directive {
  std::string_view name;
  void (*run)(Call&);
};

using enum DataType::Kind;

constexpr Directive of_rars[] = {
    {".word", data<integer, 4>},
    {".byte", data<integer, 1>},
    {".half", data<integer, 2>},
    {".dword", data<integer, 8>},
    {".float", data<real, 4>},
    {".double", data<real, 8>},
    {".ascii", data<string>},
    {".asciz", data<terminated_string>},
    {".string", data<terminated_string>},
    {".text", segment<SectionKind::text>},
    {".data", segment<SectionKind::data>},
    {".section", section},
    {".space", space},
    {".align", align},
    {".globl", global},
    {".global", global},
    {".extern", external},
};

constexpr Directive of_gnu[] = {
    {".loc", ignore},
    {".long", data<integer, 4>},
    {".int", data<integer, 4>},
    {".4byte", data<integer, 4>},
    {".short", data<integer, 2>},
    {".2byte", data<integer, 2>},
    {".quad", data<integer, 8>},
    {".8byte", data<integer, 8>},
    {".asciiz", mips_string},
    {".zero", space},
    {".skip", space},
    {".fill", fill},
    {".p2align", align},
    {".balign", align_bytes},
    {".bss", segment<SectionKind::data>},
    {".rodata", segment<SectionKind::data>},
    {".pushsection", push_section},
    {".popsection", pop_section},
    {".previous", previous_section},
    {".equ", assign},
    {".set", assign},
    {".equiv", assign},
    {".eqv", assign},
    {".comm", common<true>},
    {".lcomm", common<false>},
    {".local", local},
    {".weak", weak},
    {".type", type},
    {".size", size},
    {".file", ignore},
    {".attribute", ignore},
    {".option", ignore},
    {".ident", ignore},
    {".hidden", ignore},
    {".protected", ignore},
    {".internal", ignore},
    {".addrsig", ignore},
    {".addrsig_sym", ignore},
    {".end", ignore},
};

const Directive* find_in(std::span<const Directive> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Directive::name);
  return found == table.end() ? nullptr : &*found;
}

void skip_unknown(Pass& pass, const Token& name) {
  if (pass.rules.exact) {
    return pass.warn(
        name.span, concatenate("RARS does not recognize the ", name.text, " directive.  Ignored."));
  }
  std::vector<std::string_view> names = {".eqv", ".include", ".macro", ".end_macro"};
  for (const Directive& directive : of_rars) names.push_back(directive.name);
  std::string advice = pass.diagnostics.has_time_for_advice() ? did_you_mean(name.text, names) : "";
  if (name.text == ".import") advice = "that is Venus's: write .include, with the name in quotes";
  if (pass.rules.gnu)
    throw Mistake{name.span, "the directive " + quoted(name.text) + " is not supported", advice};
  pass.warn(name.span, quoted(name.text) + " is not a directive, so this line is skipped", advice);
}

}  // namespace

void assemble_directive(Pass& pass, Tokens line) {
  // `name = value` is `.equ name, value`.
  const bool is_assignment = line.size() > 1 && line[1].is('=');
  const std::string name = is_assignment ? ".equ" : lower_case(line[0].text);
  const Directive* directive = find_in(of_rars, name);
  if (directive == nullptr && !pass.rules.exact) directive = find_in(of_gnu, name);
  if (directive != nullptr) {
    Call call = {
        pass, line[0], {pass, line.subspan(is_assignment ? 0 : 1), OperandReader::Context::single}};
    return directive->run(call);
  }
  const bool is_for_debuggers =
      name.starts_with(".cfi_") || pass.output.kind() == SectionKind::discarded;
  if (pass.rules.exact || !is_for_debuggers) skip_unknown(pass, line[0]);
}

}  // namespace cairn::riscv::assembler
