// Labels, and the values of data directives. In RARS's dialect a value is aligned to its size
// unasked, and the labels just before it move along with it.
#include <bit>
#include <cfloat>
#include <cmath>

#include "base/failure.hpp"
#include "riscv/asm_forms.hpp"
#include "riscv/asm_operands.hpp"
#include "riscv/java_numbers.hpp"

namespace cairn::riscv::assembler {
namespace {

void align_unasked(Pass& pass, std::uint64_t alignment, Span span) {
  if (pass.aligns_data && !pass.rules.gnu) align_data(pass, alignment, span);
}

// In RARS's own words, which a grader's expected output may hold.
void warn_of_truncation(Pass& pass, std::int64_t value, std::size_t size, Span span) {
  const auto warn = [&](Hex whole, std::uint64_t kept) {
    pass.warn(span,
              concatenate("value 0x", whole, " is out-of-range and truncated to 0x", Hex{kept, 8}));
  };
  const auto bits = static_cast<std::uint64_t>(value);
  const auto word = static_cast<std::uint32_t>(value);
  const auto narrow = static_cast<std::int32_t>(value);
  if (size < 8 && value != narrow && (pass.rules.exact || bits != word)) warn({bits, 16}, word);
  if (size >= 4) return;
  const std::int32_t values = 1 << 8 * size;
  if (narrow < -values / 2 || narrow >= values) warn({word, 8}, word % values);
}

void put_label(Pass& pass, Expression expression, Span span) {
  const std::uint8_t size = pass.data_type.size;
  // RARS reads a label before the padding moves it.
  const auto early = pass.rules.exact ? pass.symbols.evaluate(expression) : std::nullopt;
  align_unasked(pass, size, span);
  const std::uint64_t address = pass.output.address();
  pass.output.put(0, size, span);
  pass.fixups.push_back({.address = address,
                         .expression = early ? Expression{early->number} : expression,
                         .part = pass.rules.exact ? Part::doubled : Part::data,
                         .size = size,
                         .where = pass.where,
                         .span = span});
}

Expression read_integer(Pass& pass, OperandReader& reader) {
  const Token& first = reader.rest()[0];
  if (first.kind == TokenKind::string)
    throw Mistake{first.span, "a string cannot go among numbers",
                  "write .string or .ascii before it"};
  if (const auto taken = first.is_name() ? reserved_as(first.text, pass.rules) : "";
      !taken.empty()) {
    throw Mistake{first.span,
                  concatenate(quoted(first.text), " is ", taken, ", not a number or a label")};
  }
  return reader.expression();
}

std::int64_t read_real(Pass& pass, OperandReader& reader) {
  const Tokens before = reader.rest();
  const bool negated = reader.take_if('-');
  if (!negated) reader.take_if('+');
  const Token& token = reader.take();
  const Span span = span_of(reader.since(before));
  std::optional<double> value = parse_java_double(token.text);
  if (token.text == "Inf" || (token.text == "inf" && !pass.rules.exact)) value = HUGE_VAL;
  if (token.text == "nan" && !pass.rules.exact) value = NAN;
  if (token.text[0] == '\'') value = static_cast<double>(token.value);
  if (!value)
    throw Mistake{span, quoted(token.text) + " is not a real number",
                  "write it as in 1.5, -2 or 6.02e23"};
  if (negated) value = -*value;
  if (pass.data_type.size == 8) return std::bit_cast<std::int64_t>(*value);

  // RARS rounds twice, through a double.
  const auto direct = pass.rules.gnu ? parse_java_float(token.text) : std::nullopt;
  if (!direct && std::fabs(*value) > FLT_MAX && token.kind != TokenKind::name) {
    throw Mistake{span, quoted(token.text) + " is too large for a float", "write .double"};
  }
  return std::bit_cast<std::int32_t>(!direct   ? static_cast<float>(*value)
                                     : negated ? -*direct
                                               : *direct);
}

void put_numbers(Pass& pass, Tokens values) {
  const DataType type = pass.data_type;
  const bool is_real = type.kind == DataType::Kind::real;
  OperandReader reader(pass, values, OperandReader::Context::list);
  while (!reader.at_end()) {
    const Tokens before = reader.rest();
    const Expression value =
        is_real ? Expression{read_real(pass, reader)} : read_integer(pass, reader);
    const Span span = span_of(reader.since(before));
    const bool repeats = reader.take_if(':');
    const std::uint64_t count = repeats ? reader.count(INT32_MAX) : 1;
    if (repeats && pass.rules.exact &&
        (count == 0 || !reader.at_end() || before.size() != values.size() || !value.is_number())) {
      throw Mistake{span_of(values), "RARS repeats one number a line, at least once",
                    "write it as in: .word 0:100"};
    }
    if (value.is_number()) {
      if (!is_real) warn_of_truncation(pass, value.value, type.size, span);
      // RARS writes a `.dword` as two words.
      align_unasked(pass, type.size == 8 && !is_real && !repeats ? 4 : type.size, span);
    }
    for (std::uint64_t index = 0; index < count; ++index) {
      pass.budget.spend(1, span);
      if (value.is_number()) {
        pass.output.put(static_cast<std::uint64_t>(value.value), type.size, span);
      } else {
        put_label(pass, value, span);
      }
    }
  }
}

void put_strings(Pass& pass, Tokens values) {
  for (const Token& token : values) {
    if (token.kind != TokenKind::string) {
      throw Mistake{token.span, "expected a string, not " + quoted(token.text),
                    "put text in double quotes, and numbers after .byte or .word"};
    }
    std::string_view doubtful;
    std::string bytes = string_value(token, pass.rules, &doubtful);
    if (!doubtful.empty() && !pass.rules.exact) {
      pass.warn(token.span,
                concatenate("RARS does not read ", doubtful, "... in a string as C does"),
                "write the character as \\u and four hexadecimal digits");
    }
    if (pass.data_type.kind == DataType::Kind::terminated_string) bytes += '\0';
    pass.budget.spend(bytes.size() / 8, token.span);
    pass.output.put(as_bytes(bytes), token.span);
  }
}

}  // namespace

void define_label(Pass& pass, const Token& name) {
  const auto address = static_cast<std::int64_t>(pass.output.address());
  const std::string_view taken = reserved_as(name.text, pass.rules);
  if (!taken.empty() && taken != "an instruction") {
    throw Mistake{name.span,
                  concatenate(quoted(name.text), " is ", taken, ", so it cannot be a label"),
                  "choose another name"};
  }
  const LabelId id = name.is_name()
                         ? pass.symbols.define(name.text, {address, true}, pass.where, name.span)
                         : pass.symbols.define_numeric(name.text, address, pass.where);
  Label& label = pass.symbols[id];
  label.is_internal |= name.text.starts_with(".L") ||
                       pass.output.kind() == SectionKind::discarded ||
                       (name.is_name() && name.value == renamed_in_macro);
  label.is_code = pass.output.kind() == SectionKind::text;
  if (pass.output.kind() != SectionKind::data) return;
  std::vector<LabelId>& fresh = pass.fresh_labels;
  if (!fresh.empty() && pass.symbols[fresh.back()].value->number != address) fresh.clear();
  fresh.push_back(id);
}

void align_data(Pass& pass, std::uint64_t alignment, Span span) {
  const std::uint64_t padding = pass.output.padding_for(alignment);
  if (padding == 0) return;
  const auto address = static_cast<std::int64_t>(pass.output.address());
  pass.output.skip(padding, span);
  std::vector<LabelId>& fresh = pass.fresh_labels;
  if (pass.rules.gnu || fresh.empty() || pass.symbols[fresh.back()].value->number != address)
    return;
  for (const LabelId id : fresh)
    pass.symbols[id].value->number += static_cast<std::int64_t>(padding);
}

void extend_label(Pass& pass, std::uint64_t start, Element element) {
  if (pass.fresh_labels.empty() || pass.output.kind() != SectionKind::data) return;
  Label& label = pass.symbols[pass.fresh_labels.back()];
  const auto address = static_cast<std::uint64_t>(label.value->number);
  const std::uint64_t end = pass.output.address();
  if (start <= address && address < end) label.element = element;
  if (start <= address + label.size && address + label.size <= end) label.size = end - address;
}

void assemble_data(Pass& pass, Tokens values) {
  const auto [kind, size] = pass.data_type;
  const std::uint64_t start = pass.output.address();
  const Element::Kind shown = kind == DataType::Kind::integer ? Element::Kind::integer
                              : kind == DataType::Kind::real  ? Element::Kind::real
                                                              : Element::Kind::character;
  (shown == Element::Kind::character ? put_strings : put_numbers)(pass, values);
  extend_label(pass, start, {shown, size});
}

}  // namespace cairn::riscv::assembler
