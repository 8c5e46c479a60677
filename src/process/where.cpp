#include "process/where.hpp"

#include <charconv>
#include <filesystem>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "process/near_misses.hpp"

namespace cairn::process {
namespace {

namespace fs = std::filesystem;

// Debug information names a file in full, or by its last components, and ".." is neither.
std::string as_recorded(const std::string& file) {
  const fs::path path = fs::path(file).lexically_normal();
  std::error_code absent;
  if (*path.begin() == ".." && fs::exists(path, absent)) return fs::canonical(path, absent);
  return path;
}

}  // namespace

Where::Where(std::string text) : text_(std::move(text)) {
  const std::size_t colon = text_.rfind(':');
  if (colon == std::string::npos || colon == 0) return;
  const std::string_view digits = std::string_view(text_).substr(colon + 1);
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) return;
  line_ = UINT32_MAX;  // Where a number too large to read stays: past the end of any file.
  std::from_chars(digits.begin(), digits.end(), *line_);
  if (line_ == 0U) throw Failure(Printable{text_}, ": lines are counted from 1");
  file_ = as_recorded(text_.substr(0, colon));
}

std::span<const symbols::Place> Where::find(symbols::Symbolizer& symbolizer, symbols::Search search,
                                            Arena& arena) const {
  if (!line_) return symbols::find_function(symbolizer, text_, search, arena);
  if (search == symbols::Search::symbols) return {};
  return symbols::find_line(symbolizer, file_, *line_, arena).places;
}

std::string Where::explain_absence(const Modules& modules) const {
  Arena arena;
  NearMisses misses(line_ ? base_name(file_) : text_, line_ ? '/' : ':');
  std::string hint;
  for (const LoadedModule& loaded : modules.opened()) {
    if (loaded.symbolizer == nullptr) continue;
    symbols::Symbolizer& symbolizer = *loaded.symbolizer;
    if (line_ && symbols::find_line(symbolizer, file_, *line_, arena).file_is_known) {
      return concatenate(Printable{file_}, " has no code at line ", *line_, " or after it");
    }
    misses.consider(line_ ? symbols::list_source_files(symbolizer, arena)
                          : symbols::list_functions(symbolizer, arena));

    if (&loaded != &modules.opened().front()) continue;
    const object::Module& program = symbolizer.module();
    if (const auto problem = program.rejected ? program.rejected : symbolizer.damage()) {
      hint = concatenate(" (", *problem, ')');
    } else if (const auto file = symbolizer.missing_file()) {
      hint = concatenate(" (", *file, ')');
    } else if (!program.has_dwarf()) {
      hint = concatenate(" (", Printable{loaded.code.name},
                         " has no debug information: compile it with -g)");
    }
  }
  return concatenate(line_ ? "no source file" : "no function", " matches '",
                     Printable{line_ ? file_ : text_}, "' in the program or its libraries", hint,
                     misses.suggestion());
}

}  // namespace cairn::process
