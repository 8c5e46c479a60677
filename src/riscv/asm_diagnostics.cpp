#include "riscv/asm_diagnostics.hpp"

#include <algorithm>
#include <map>

#include "base/failure.hpp"
#include "process/near_misses.hpp"
#include "riscv/asm_tokens.hpp"
#include "riscv/utf8.hpp"

namespace cairn::riscv::assembler {

void Diagnostics::error(const Where& where, Mistake mistake) {
  if (++errors_ > limits::errors) {
    mistake = {mistake.span, concatenate("stopped after ", limits::errors, " errors"), "", true};
  }
  entries_.push_back({where, std::move(mistake), true});
  if (entries_.back().mistake.is_final) throw GiveUp{};
}

void Diagnostics::warning(const Where& where, Mistake mistake) {
  if (++warnings_ <= limits::errors) entries_.push_back({where, std::move(mistake), false});
}

std::vector<Diagnostic> Diagnostics::finish(std::span<const SourceFile> files) {
  std::multimap<std::uint32_t, Entry*> in_order;
  for (Entry& entry : entries_) in_order.emplace(entry.where.order, &entry);
  std::vector<Diagnostic> diagnostics;
  for (const auto& ranked : in_order) {
    auto& [where, mistake, is_error] = *ranked.second;
    constexpr std::size_t longest_line = 4096;
    const SourceFile& file = files[where.written.file];
    const std::string_view rest =
        std::string_view(file.text).substr(where.written.offset, longest_line);
    diagnostics.push_back({.is_error = is_error,
                           .file = file.path,
                           .line = where.written.line,
                           .column = mistake.span.column + 1,
                           .length = mistake.span.length,
                           .source_line = std::string(rest.substr(0, rest.find_first_of("\r\n"))),
                           .message = std::move(mistake.message),
                           .suggestion = std::move(mistake.suggestion)});
    if (where.used == where.written) continue;
    diagnostics.back().macro_file = files[where.used.file].path;
    diagnostics.back().macro_line = where.used.line;
  }
  return diagnostics;
}

std::string did_you_mean(std::string_view wanted, std::span<const std::string_view> names) {
  constexpr std::size_t longest_typed_name = 100;
  if (wanted.size() > longest_typed_name) return "";
  process::NearMisses near(wanted, '\0');
  near.consider(names);
  const std::vector<std::string_view> best = near.best();
  if (best.empty()) return "";
  const bool two = best.size() > 1 && lower_case(best[0]) != lower_case(wanted);
  return "did you mean " + quoted(best[0]) + (two ? " or " + quoted(best[1]) : "") + '?';
}

}  // namespace cairn::riscv::assembler

namespace cairn::riscv {
namespace {

// The line as a terminal should show it, and under it the marks for `length` bytes at `column`.
std::pair<std::string, std::string> underlined(std::string_view line, std::size_t column,
                                               std::size_t length) {
  constexpr std::size_t context = 80;
  std::string shown;
  std::string marks;
  std::size_t width = 0;
  for (std::size_t at = 0; at < line.size() && at < column + 2 * context;) {
    const Character character = first_character(line.substr(at));
    const std::string_view bytes = line.substr(at, character.size);
    if (at + context >= column) {
      const std::size_t cells = bytes == "\t" ? 8 - width % 8 : 1;
      shown +=
          bytes == "\t" ? std::string(cells, ' ') : std::string(is_printable(bytes) ? bytes : "?");
      if (at < column + length) marks.append(cells, at < column ? ' ' : '~');
      width += cells;
    }
    at += character.size;
  }
  const std::size_t first = marks.find('~');
  return {shown, first == std::string::npos ? marks + '^' : marks.replace(first, 1, "^")};
}

}  // namespace

std::string text_of(const Diagnostic& diagnostic, bool colour) {
  const std::string_view bold = colour ? "\x1b[1m" : "";
  const std::string_view loud = !colour ? "" : diagnostic.is_error ? "\x1b[1;31m" : "\x1b[1;35m";
  const std::string_view plain = colour ? "\x1b[0m" : "";
  const auto [line, marks] =
      underlined(diagnostic.source_line, diagnostic.column - 1, diagnostic.length);
  std::string number = std::to_string(diagnostic.line);
  number.insert(0, 5 - std::min<std::size_t>(5, number.size()), ' ');
  const std::string margin(number.size(), ' ');

  std::string text = concatenate(
      bold, Printable{diagnostic.file}, ':', diagnostic.line, ':', diagnostic.column, ": ", loud,
      diagnostic.is_error ? "error: " : "warning: ", plain, diagnostic.message, '\n', number, " | ",
      line, '\n', margin, " | ", loud, marks, plain, '\n');
  if (diagnostic.macro_line != 0) {
    text += concatenate(margin, " = in a macro used at ", Printable{diagnostic.macro_file}, ':',
                        diagnostic.macro_line, '\n');
  }
  if (!diagnostic.suggestion.empty())
    text += concatenate(margin, " = ", diagnostic.suggestion, '\n');
  return text;
}

bool Assembly::failed() const { return std::ranges::any_of(diagnostics, &Diagnostic::is_error); }

}  // namespace cairn::riscv
