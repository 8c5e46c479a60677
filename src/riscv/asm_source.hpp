// Reads a file and those that it includes into lines of tokens, with `.eqv` names replaced.
// RARS does both before it looks at any macro, and that order shows: a macro's body sees even the
// names that are defined after its last use.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "riscv/asm_diagnostics.hpp"
#include "riscv/asm_tokens.hpp"

namespace cairn::riscv::assembler {

// Work that a short text can make without end.
class Budget {
 public:
  void spend(std::size_t tokens, Span span);
  void spend(Tokens tokens);  // A long one counts as several.

 private:
  std::size_t spent_ = 0;
};

class Equivalents {
 public:
  // `line` starts with `.eqv`.
  void define(Tokens line, const Rules& rules);

  // Appends `token`, or what it stands for.
  void append(const Token& token, std::vector<Token>& tokens, Budget& budget,
              std::size_t depth = 0) const;

 private:
  std::unordered_map<std::string_view, std::vector<Token>> texts_;
};

struct Line {
  LinePlace place;
  std::uint32_t order = 0;
  std::uint32_t first_token = 0;
  std::uint32_t token_count = 0;
};

// A file that the user named, with what it includes: the scope of labels and macros.
struct Unit {
  Rules rules;
  std::vector<Token> tokens;
  std::vector<Line> lines;
  Equivalents equivalents;

  Tokens tokens_of(const Line& line) const {
    return Tokens(tokens).subspan(line.first_token, line.token_count);
  }
};

class Sources {
 public:
  // With no sandbox, nothing may be included.
  Sources(const Sandbox* sandbox, Diagnostics& diagnostics)
      : sandbox_(sandbox), diagnostics_(&diagnostics) {}

  Unit read(SourceFile file, const Rules& rules);

  // The tokens point into these, so nothing may be assembled afterwards.
  std::vector<SourceFile> take_files();

 private:
  void read_lines(SourceFile file, Unit& unit);
  void add_statement(Tokens tokens, const LinePlace& place, Unit& unit);
  void include(Tokens line, const LinePlace& place, Unit& unit);

  const Sandbox* sandbox_;
  Diagnostics* diagnostics_;
  std::deque<SourceFile> files_;
  std::vector<std::string> open_;      // The files being read, with links resolved.
  std::vector<std::string> included_;  // By this unit, as it spelled them.
  Budget budget_;
  std::size_t bytes_ = 0;
  std::uint32_t order_ = 0;
};

// A file's text, without a byte-order mark, and as UTF-8 if it was UTF-16. Throws a Failure.
std::string read_source(const std::string& path);

// What follows `directive` on the first line that starts with it, and has `holding` in it.
std::optional<std::string_view> find_directive(std::string_view text, std::string_view directive,
                                               std::string_view holding = {});

}  // namespace cairn::riscv::assembler
