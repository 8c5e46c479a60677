#include "riscv/asm_source.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/descriptor.hpp"
#include "base/failure.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "riscv/asm_forms.hpp"
#include "riscv/utf8.hpp"

namespace cairn::riscv::assembler {
namespace {

constexpr std::size_t long_token = 32;  // Bytes that take as long as one more token.

std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::string text;
  char32_t high = 0;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const auto byte = [&](bool second) {
      return char32_t{static_cast<std::uint8_t>(bytes[at + second])};
    };
    const char32_t unit = byte(!big_endian) << 8 | byte(big_endian);
    if (unit >> 10 == 0x36) {
      high = unit & 0x3ff;
    } else {
      append_utf8(text, unit >> 10 == 0x37 ? 0x10000 + (high << 10) + (unit & 0x3ff) : unit);
    }
  }
  return text;
}

std::string resolved(const std::string& path) {
  Arena arena;
  return std::string(real_path(path, arena));
}

bool is_named_as_source(std::string_view path) {
  const std::string name = lower_case(base_name(path));
  return name.ends_with(".s") || name.ends_with(".asm") || name.ends_with(".inc") ||
         name.ends_with(".data");
}

bool is_directive(const Token& token, std::string_view name) {
  return token.is_name() && equal_ignoring_case(token.text, name);
}

}  // namespace

void Budget::spend(std::size_t tokens, Span span) {
  spent_ += tokens;
  if (spent_ <= limits::tokens) return;
  throw Mistake{span, concatenate("the program expands to more than ", limits::tokens, " tokens"),
                "", true};
}

void Budget::spend(Tokens tokens) {
  for (const Token& token : tokens) spend(1 + token.text.size() / long_token, token.span);
}

void Equivalents::define(Tokens line, const Rules& rules) {
  if (line.size() < 3 || !line[1].is_name()) {
    throw Mistake{span_of(line), ".eqv needs a name and what it stands for",
                  "write it as in: .eqv SIZE 10"};
  }
  const Token& name = line[1];
  if (const std::string_view taken = reserved_as(name.text, rules); !taken.empty()) {
    throw Mistake{name.span,
                  concatenate(quoted(name.text), " is ", taken, ", so .eqv cannot define it"),
                  "choose another name"};
  }
  const Tokens text = line.subspan(2);
  if (std::ranges::count(text, name.text, &Token::text) > 0) {
    throw Mistake{name.span, quoted(name.text) + " is defined as itself"};
  }
  const auto [entry, is_new] = texts_.try_emplace(name.text, text.begin(), text.end());
  if (!is_new && !std::ranges::equal(entry->second, text, {}, &Token::text, &Token::text)) {
    throw Mistake{name.span, quoted(name.text) + " is already defined as " + quoted(entry->second),
                  "a name from .eqv cannot change: choose another"};
  }
}

void Equivalents::append(const Token& token, std::vector<Token>& tokens, Budget& budget,
                         std::size_t depth) const {
  const auto found = token.is_name() && !texts_.empty() ? texts_.find(token.text) : texts_.end();
  if (found == texts_.end()) {
    budget.spend({&token, 1});
    tokens.push_back(token);
    return;
  }
  if (depth == limits::nesting) {
    throw Mistake{token.span, concatenate(quoted(token.text),
                                          " is defined through itself, or through more than ",
                                          limits::nesting, " other names")};
  }
  budget.spend(found->second.size() + token.text.size() / long_token, token.span);
  for (const Token& part : found->second) {
    Token placed = part;
    placed.span = token.span;
    if (&part == found->second.data()) placed.gap = token.gap;
    append(placed, tokens, budget, depth + 1);
  }
}

Unit Sources::read(SourceFile file, const Rules& rules) {
  Unit unit = {.rules = rules};
  unit.tokens.reserve(std::min(file.text.size() / 4, limits::tokens));
  open_.clear();
  included_.clear();
  read_lines(std::move(file), unit);
  return unit;
}

void Sources::read_lines(SourceFile file, Unit& unit) {
  LinePlace place = {.file = static_cast<std::uint32_t>(files_.size())};
  file.is_compiled = unit.rules.gnu;
  bytes_ += file.text.size();
  const std::string_view text = files_.emplace_back(std::move(file)).text;
  std::vector<Token> tokens;
  bool in_comment = false;
  const auto ends_line = [](char letter) { return letter == '\n' || letter == '\r'; };
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view line(text.begin() + at,
                                std::find_if(text.begin() + at, text.end(), ends_line));
    place.offset = static_cast<std::uint32_t>(at);
    ++place.line;
    const std::uint32_t order = ++order_;
    at += line.size();
    at += text.substr(at).starts_with("\r\n") ? 2 : 1;
    try {
      tokens.clear();
      scan(line, unit.rules, in_comment, tokens);
      for (auto first = tokens.begin(); first != tokens.end();) {
        const auto last =
            std::find_if(first, tokens.end(), [](const Token& token) { return token.is(';'); });
        if (first != last) add_statement({first, last}, place, unit);
        first = last == tokens.end() ? last : last + 1;
      }
    } catch (Mistake& mistake) {
      diagnostics_->error({place, place, order}, std::move(mistake));
    }
  }
}

void Sources::add_statement(Tokens tokens, const LinePlace& place, Unit& unit) {
  const std::size_t label = tokens.size() > 2 && tokens[1].is(':') ? 2 : 0;
  const bool is_include = is_directive(tokens[label], ".include");
  const bool is_eqv = !unit.rules.gnu && is_directive(tokens[label], ".eqv");

  const auto first = static_cast<std::uint32_t>(unit.tokens.size());
  for (const Token& token : is_include || is_eqv ? tokens.first(label) : tokens) {
    unit.equivalents.append(token, unit.tokens, budget_);
  }
  const auto count = static_cast<std::uint32_t>(unit.tokens.size()) - first;
  if (count > 0) unit.lines.push_back({place, order_, first, count});

  if (is_include || is_eqv) check_tokens(tokens, unit.rules);
  if (is_include) include(tokens.subspan(label), place, unit);
  if (is_eqv) unit.equivalents.define(tokens.subspan(label), unit.rules);
}

void Sources::include(Tokens line, const LinePlace& place, Unit& unit) {
  if (line.size() < 2 || line[1].kind != TokenKind::string) {
    throw Mistake{span_of(line), ".include needs a file's name in quotes",
                  "write it as in: .include \"macros.s\""};
  }
  const Span span = line[1].span;
  const std::string_view name = line[1].text.substr(1, line[1].text.size() - 2);
  const std::string& own = files_[place.file].path;
  const std::string path =
      (name.starts_with('/') ? "" : own.substr(0, own.rfind('/') + 1)) + std::string(name);
  const std::string target = resolved(path);

  if (sandbox_ == nullptr || !(is_named_as_source(target) || sandbox_->allows(path))) {
    throw Mistake{span,
                  "refused to include " + quoted(name) +
                      ", which is outside the working directory and the program's folder",
                  "elsewhere, only files named .s, .asm, .inc or .data are read; --allow-dir or "
                  "CAIRN_ALLOW_DIR adds a folder"};
  }
  if (open_.empty()) open_.push_back(resolved(own));
  if (std::ranges::count(open_, target) > 0) throw Mistake{span, quoted(name) + " includes itself"};
  if (unit.rules.exact && std::ranges::count(included_, path) > 0) {
    throw Mistake{span, quoted(name) + " is already included",
                  "RARS includes a file only once: remove this line"};
  }
  if (files_.size() > limits::includes || open_.size() > limits::nesting) {
    throw Mistake{span,
                  concatenate("a program may include ", limits::includes, " files, ",
                              limits::nesting, " deep"),
                  "", true};
  }

  // A pipe or terminal would wait for ever.
  struct stat status = {};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw Mistake{span, "cannot include " + quoted(name) + ", which is not a regular file"};
  }
  SourceFile file = {.path = path};
  try {
    file.text = read_source(path);
  } catch (const Failure& failure) {
    throw Mistake{span, failure.what(),
                  "the name is looked up from the folder of the file that includes it"};
  }
  if (bytes_ + file.text.size() > limits::source_bytes) {
    throw Mistake{span,
                  concatenate("the program's text exceeds ", limits::source_bytes >> 20, " MiB"),
                  "", true};
  }
  included_.push_back(path);
  open_.push_back(target);
  read_lines(std::move(file), unit);
  open_.pop_back();
}

std::vector<SourceFile> Sources::take_files() {
  return {std::make_move_iterator(files_.begin()), std::make_move_iterator(files_.end())};
}

std::string read_source(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file) throw system_failure("cannot open", path);
  std::string text;
  char block[16 << 10];
  while (const ssize_t size = ::read(file.get(), block, sizeof block)) {
    if (size < 0) throw system_failure("cannot read", path);
    text.append(block, static_cast<std::size_t>(size));
    if (text.size() > limits::source_bytes) {
      throw Failure(Printable{path}, ": larger than the limit of ", limits::source_bytes >> 20,
                    " MiB");
    }
  }
  if (text.starts_with("\xef\xbb\xbf")) return text.substr(3);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return from_utf16(std::string_view(text).substr(2), text[0] == '\xfe');
  }
  return text;
}

std::optional<std::string_view> find_directive(std::string_view text, std::string_view directive,
                                               std::string_view holding) {
  for (std::size_t at = text.find(directive); at != std::string_view::npos;
       at = text.find(directive, at + 1)) {
    const std::size_t before = text.substr(0, at).find_last_not_of(" \t");
    if (before != std::string_view::npos && text[before] != '\n' && text[before] != '\r') continue;
    std::string_view rest = text.substr(at + directive.size());
    rest = rest.substr(0, rest.find_first_of("\r\n"));
    const bool ends_word = rest.starts_with(' ') || rest.starts_with('\t');
    if (ends_word && rest.find(holding) != std::string_view::npos) return rest;
  }
  return {};
}

}  // namespace cairn::riscv::assembler
