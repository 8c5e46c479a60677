// Operands and expressions.
//
// To RARS a space separates operands as a comma does, and a sign is part of a number. Cairn adds
// expressions without changing that: in a list of values, `1 -2` is two, and `1 - 2` and `1-2` are
// one.
#pragma once

#include <cstdint>
#include <optional>

#include "riscv/asm_pass.hpp"

namespace cairn::riscv::assembler {

inline constexpr std::uint8_t not_a_register = 0xff;

// What an operand is depends on what the instruction wants: to GNU, `f1` may be a function.
struct Operand {
  Tokens tokens;
  std::optional<std::uint8_t> register_number = {};
  std::optional<Expression> expression = {};
  Part part = Part::whole;
  std::optional<std::uint8_t> base = {};  // What is in parentheses: perhaps `not_a_register`.

  std::string_view name() const {
    return tokens.size() == 1 && tokens[0].is_name() ? tokens[0].text : "";
  }
  Span span() const { return span_of(tokens); }
};

class OperandReader {
 public:
  // In a list, a spaced sign starts the next value. An instruction has no two numbers in a row.
  enum class Context : std::uint8_t { list, single };

  OperandReader(Pass& pass, Tokens tokens, Context context)
      : pass_(&pass), rest_(tokens), context_(context) {}

  bool at_end() const { return rest_.empty(); }
  Tokens rest() const { return rest_; }
  const Token& take();
  bool take_if(char sign);

  // There must be a token left.
  Operand operand();
  Expression expression();

  // The value of an expression that cannot wait for later lines, from 0 to `most`.
  std::uint64_t count(std::uint64_t most);

  // What has been read since `before` was the rest.
  Tokens since(Tokens before) const { return before.first(before.size() - rest_.size()); }

 private:
  Expression binary(int weakest);
  Expression unary();
  Expression literal(const Token& token, bool negated);
  Expression plain();
  std::optional<std::uint8_t> take_base();
  int precedence_of_next() const;
  void close(const Token& opening);

  Pass* pass_;
  Tokens rest_;
  Context context_;
  const Token* last_ = nullptr;
  std::size_t operators_ = 0;
  std::size_t open_parentheses_ = 0;
  bool has_word_pattern_ = false;
};

// How many tokens RARS would take for the first: a sign and its number are one.
std::size_t first_word_size(Tokens tokens);

}  // namespace cairn::riscv::assembler
