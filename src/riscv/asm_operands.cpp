#include "riscv/asm_operands.hpp"

#include <algorithm>

#include "base/failure.hpp"

namespace cairn::riscv::assembler {
namespace {

struct Operator {
  char sign;
  int in_c;  // Its precedence, which RARS's dialect takes from C.
  int in_gnu;
};

constexpr Operator binary_operators[] = {{'*', 6, 3}, {'/', 6, 3}, {'%', 6, 3}, {'+', 5, 1},
                                         {'-', 5, 1}, {'<', 4, 3}, {'>', 4, 3}, {'&', 3, 2},
                                         {'^', 2, 2}, {'|', 1, 2}};

struct Modifier {
  std::string_view name;
  Part part;
};

// tp is 0, so a thread-local variable's offset is its address.
constexpr Modifier modifiers[] = {{"%hi", Part::high},
                                  {"%lo", Part::low},
                                  {"%pcrel_hi", Part::pc_high},
                                  {"%pcrel_lo", Part::pc_low},
                                  {"%got_pcrel_hi", Part::got_high},
                                  {"%tls_ie_pcrel_hi", Part::got_high},
                                  {"%tprel_hi", Part::high},
                                  {"%tprel_lo", Part::low}};

bool is_numeric_reference(std::string_view text) {
  return (text.ends_with('f') || text.ends_with('b')) &&
         text.find_first_not_of("0123456789") == text.size() - 1;
}

Mistake not_a_value(const Token& token, const Rules& rules) {
  const std::string_view text = token.text;
  if (token.kind == TokenKind::string) {
    return {token.span, "a string cannot go here",
            "put it in .data under a label, with .string, and load its address with la"};
  }
  if (token.kind == TokenKind::parameter)
    return {token.span, quoted(text) + " is not a parameter of a macro here"};
  if (token.kind != TokenKind::number) {
    return {token.span, "expected a number or a name, not " + quoted(text),
            rules.exact && (token.is('+') || token.is('-'))
                ? "RARS has no expressions, and a sign must touch its digits"
                : ""};
  }
  const bool all_digits = text.find_first_not_of("0123456789") == std::string_view::npos;
  if (all_digits && text[0] == '0')
    return {token.span, quoted(text) + " is not an octal number",
            "a leading 0 means octal: drop it"};
  if (all_digits) return {token.span, quoted(text) + " does not fit in 64 bits"};
  return {token.span, quoted(text) + " is not a whole number",
          text.find('.') != std::string_view::npos
              ? "a real number goes in .data, with .float or .double"
              : "write 42, 0x2a or '*'; a name cannot start with a digit"};
}

}  // namespace

std::size_t first_word_size(Tokens tokens) {
  if (tokens.size() < 2 || !(tokens[0].is('-') || tokens[0].is('+')) || tokens[1].gap != Gap::none)
    return 1;
  const Token& next = tokens[1];
  return next.kind == TokenKind::integer || next.kind == TokenKind::number || next.text == "Inf"
             ? 2
             : 1;
}

const Token& OperandReader::take() {
  if (rest_.empty()) throw Mistake{last_->span, "something must follow " + quoted(last_->text)};
  last_ = rest_.data();
  rest_ = rest_.subspan(1);
  return *last_;
}

bool OperandReader::take_if(char sign) {
  if (rest_.empty() || !rest_[0].is(sign)) return false;
  take();
  return true;
}

void OperandReader::close(const Token& opening) {
  if (!take_if(')')) throw Mistake{opening.span, "this parenthesis is not closed", "add a )"};
}

std::optional<std::uint8_t> OperandReader::take_base() {
  if (rest_.size() < 2 || !rest_[0].is('(') || !rest_[1].is_name()) return {};
  const auto number = find_register(rest_[1].text);
  if (!number || (rest_.size() > 2 && rest_[2].kind == TokenKind::sign && !rest_[2].is(')')))
    return {};
  const Token& opening = take();
  take();
  close(opening);
  return number;
}

Operand OperandReader::operand() {
  const Tokens before = rest_;
  Operand operand;
  const Token& first = rest_[0];
  if (first.is_name()) operand.register_number = find_register(first.text);
  const bool stands_alone =
      !pass_->rules.gnu || rest_.size() == 1 || rest_[1].gap == Gap::comma || rest_[1].is_name();
  if (operand.register_number && stands_alone) {
    take();
    operand.tokens = since(before);
    return operand;
  }

  operand.register_number.reset();
  const Modifier* modifier = first.kind == TokenKind::parameter
                                 ? std::ranges::find(modifiers, first.text, &Modifier::name)
                                 : std::end(modifiers);
  if (modifier != std::end(modifiers) && rest_.size() > 1 && rest_[1].is('(')) {
    take();
    const Token& opening = take();
    operand.part = modifier->part;
    operand.expression = expression();
    close(opening);
  } else if ((operand.base = take_base())) {
    operand.tokens = since(before);
    return operand;
  } else {
    operand.expression = expression();
  }
  operand.base = take_base();
  if (!operand.base && rest_.size() > 2 && rest_[0].is('(') && rest_[0].gap != Gap::comma) {
    operand.base = not_a_register;
    while (!at_end() && !take().is(')')) {
    }
  }
  operand.tokens = since(before);
  return operand;
}

Expression OperandReader::expression() {
  has_word_pattern_ = false;
  operators_ = 0;
  Expression result = pass_->rules.exact ? plain() : binary(1);
  if (result.kind == Expression::Kind::tree) {
    const auto value = pass_->symbols.evaluate(result);
    if (value && !value->is_address) result = {value->number};
  }
  // To RARS, 0xffffffff is -1.
  if (has_word_pattern_ && result.is_number() && result.value >> 32 == 0) {
    result.value = static_cast<std::int32_t>(result.value);
  }
  return result;
}

std::uint64_t OperandReader::count(std::uint64_t most) {
  const Tokens before = rest_;
  const auto value = pass_->symbols.evaluate(expression());
  const Tokens tokens = since(before);
  if (!value || value->is_address) {
    throw Mistake{span_of(tokens), quoted(tokens) + " must be a number that is known by this line",
                  "define it with .eqv further up"};
  }
  if (static_cast<std::uint64_t>(value->number) > most) {
    throw Mistake{span_of(tokens), concatenate(value->number, " is not from 0 to ", most)};
  }
  return static_cast<std::uint64_t>(value->number);
}

Expression OperandReader::plain() {
  const bool has_sign = !at_end() && first_word_size(rest_) == 2;
  const bool negated = has_sign && take().is('-');
  const Token& token = take();
  if (has_sign && token.text[0] == '\'')
    throw Mistake{token.span, "RARS allows no sign before a character", "write its number"};
  if (token.kind == TokenKind::integer) return literal(token, negated);
  if (!token.is_name()) throw not_a_value(token, pass_->rules);
  return pass_->symbols.reference(token.text);
}

Expression OperandReader::literal(const Token& token, bool negated) {
  std::uint64_t value = token.value;
  const bool is_hex = token.text.starts_with("0x") || token.text.starts_with("0X");
  has_word_pattern_ |= is_hex && token.text.size() <= 10 && !negated && !pass_->rules.gnu;

  // RARS reads ten digits in 32 bits, and sees the overflow only if it leaves the sign bit set.
  const bool overflows =
      pass_->rules.exact && !is_hex && token.text.size() + (token.text[0] == '0' ? 0 : 2) <= 12;
  if (overflows && static_cast<std::int32_t>(value) >= 0) value = static_cast<std::uint32_t>(value);
  return {static_cast<std::int64_t>(negated ? 0 - value : value)};
}

// 0 when what comes next is not a binary operator.
int OperandReader::precedence_of_next() const {
  if (at_end() || rest_[0].kind != TokenKind::sign || rest_[0].gap == Gap::comma) return 0;
  const Token& sign = rest_[0];
  const bool starts_value = context_ == Context::list && !pass_->rules.gnu &&
                            open_parentheses_ == 0 && (sign.is('-') || sign.is('+')) &&
                            sign.gap == Gap::space && rest_.size() > 1 && rest_[1].gap == Gap::none;
  const Operator* found = std::ranges::find(binary_operators, sign.text[0], &Operator::sign);
  if (starts_value || found == std::end(binary_operators)) return 0;
  return pass_->rules.gnu ? found->in_gnu : found->in_c;
}

Expression OperandReader::binary(int weakest) {
  Expression left = unary();
  for (int precedence = 0; (precedence = precedence_of_next()) >= weakest;) {
    const Token& sign = take();
    const Expression right = binary(precedence + 1);
    left = pass_->symbols.combine(sign.text[0], left, right);
  }
  return left;
}

Expression OperandReader::unary() {
  Symbols& symbols = pass_->symbols;
  const Token& token = take();
  if (++operators_ > limits::operators) {
    throw Mistake{token.span, concatenate("an expression may have ", limits::operators, " parts")};
  }
  if (token.kind == TokenKind::integer) return literal(token, false);
  if (token.is('-') && !at_end() && rest_[0].kind == TokenKind::integer)
    return literal(take(), true);
  if (token.is('-')) return symbols.combine('-', {0}, unary());
  if (token.is('~')) return symbols.combine('^', {-1}, unary());
  if (token.is('+')) return unary();
  if (token.is('(')) {
    ++open_parentheses_;
    const Expression inside = binary(1);
    --open_parentheses_;
    close(token);
    return inside;
  }
  if (token.kind == TokenKind::number && is_numeric_reference(token.text)) {
    return symbols.numeric(token.text.substr(0, token.text.size() - 1), token.text.ends_with('f'));
  }
  if (!token.is_name()) throw not_a_value(token, pass_->rules);
  if (token.text == ".") return symbols.unnamed(static_cast<std::int64_t>(pass_->output.address()));
  if (!at_end() && rest_[0].text == "@plt") take();
  return symbols.reference(token.text);
}

}  // namespace cairn::riscv::assembler
