#include "symbols/places.hpp"

#include <elf.h>

#include <algorithm>

#include "base/path.hpp"
#include "dwarf/ranges.hpp"
#include "symbols/name_pattern.hpp"

namespace cairn::symbols {
namespace {

using dwarf::Call;
using dwarf::Entry;
using dwarf::LineTable;
using dwarf::Row;
using dwarf::Unit;

// Calls `visit(entry)` for each function that has code, and each inlined copy of one.
template <typename Visit>
void for_each_function(Symbolizer& symbolizer, Visit visit) {
  symbolizer.debug_info().units().for_each([&](const Unit& unit) {
    if (unit.tag == dwarf::Tag::partial_unit) return;
    Entry::root_of(unit).walk([&](const Entry& entry, std::uint32_t) {
      const dwarf::Tag tag = entry.tag();
      if (entry.has_code() &&
          (tag == dwarf::Tag::subprogram || tag == dwarf::Tag::inlined_subroutine)) {
        visit(entry);
      }
      // Only C has no functions inside its types.
      const bool is_data = tag == dwarf::Tag::structure_type && !has_scopes(unit.language);
      return is_data || tag == dwarf::Tag::enumeration_type ? dwarf::Step::over : dwarf::Step::into;
    });
  });
}

template <typename Visit>
void for_each_line_table(Symbolizer& symbolizer, Visit visit) {
  dwarf::DebugInfo& debug_info = symbolizer.debug_info();
  debug_info.units().for_each([&](const Unit& unit) {
    if (unit.tag == dwarf::Tag::partial_unit) return;
    if (LineTable* lines = debug_info.lines_of(unit)) visit(*lines);
  });
}

Frame frame_for(Symbolizer& symbolizer, const Entry& function) {
  return symbolizer.frame_of(
      {.name = function_name(function), .unit = &function.unit(), .offset = function.offset()});
}

bool makes_frame_at(const object::ObjectFile& file, std::uint64_t address) {
  constexpr std::string_view branch_target = "\xf3\x0f\x1e\xfa";  // endbr64
  constexpr std::string_view make_frame = "\x55\x48\x89\xe5";     // push rbp; mov rbp, rsp
  std::string_view code = as_text(file.loaded_from(address));
  if (code.starts_with(branch_target)) code.remove_prefix(branch_target.size());
  return file.machine == EM_X86_64 && code.starts_with(make_frame);
}

// clang marks where a prologue ends. GCC starts a second row there, but in a function that makes
// no frame that row may lie past a branch, and a stop there would miss calls.
std::uint64_t past_prologue(Symbolizer& symbolizer, std::uint64_t start) {
  dwarf::DebugInfo& debug_info = symbolizer.debug_info();
  const Unit* unit = debug_info.unit_at(start);
  LineTable* lines = unit != nullptr ? debug_info.lines_of(*unit) : nullptr;
  const std::span<const Call> calls = symbolizer.calls_at(start);
  const Entry function = calls.empty() ? Entry() : calls.back().entry();
  if (lines == nullptr || !function) return start;
  const LineTable::Block* block = debug_info.block_at(*lines, start, function);
  if (block == nullptr) return start;

  std::optional<std::uint64_t> marked;
  std::optional<std::uint64_t> second;
  unsigned rows = 0;
  constexpr unsigned longest_prologue = 32;
  lines->for_each_row_from(*block, [&](const Row& row) {
    if (row.address < start) return true;
    if (row.ends_sequence) return false;
    if (++rows == 2) second = row.address;
    if (row.ends_prologue) marked = row.address;
    return !marked && rows < longest_prologue;
  });
  const auto is_inside = [&](std::optional<std::uint64_t> address) {
    if (!address) return false;
    const std::span<const Call> there = symbolizer.calls_at(*address);
    return !there.empty() && there.back().unit == unit && there.back().offset == function.offset();
  };
  if (is_inside(marked)) return *marked;
  return makes_frame_at(symbolizer.module().file, start) && is_inside(second) ? *second : start;
}

Place place_in_function(Symbolizer& symbolizer, std::uint64_t start) {
  const std::uint64_t address = past_prologue(symbolizer, start);
  const std::span<const Call> calls = symbolizer.calls_at(address);
  const auto inlined =
      std::count_if(calls.begin(), calls.end(), [](const Call& it) { return it.inlined; });
  return {
      .address = address, .unentered_calls = static_cast<std::uint32_t>(inlined), .entry = start};
}

Place place_in_copy(Symbolizer& symbolizer, std::uint64_t address, const Entry& copy) {
  const std::span<const Call> calls = symbolizer.calls_at(address);
  const auto found = std::find_if(calls.begin(), calls.end(),
                                  [&](const Call& it) { return it.offset == copy.offset(); });
  const auto inner = found != calls.end() ? found - calls.begin() : 0;
  return {.address = address, .unentered_calls = static_cast<std::uint32_t>(inner)};
}

std::span<Place> without_repeats(Vector<Place>& places) {
  std::sort(places.begin(), places.end(), [](const Place& a, const Place& b) {
    return std::pair(a.address, a.unentered_calls) < std::pair(b.address, b.unentered_calls);
  });
  const auto same = [](const Place& left, const Place& right) {
    return left.address == right.address;
  };
  places.truncate(std::unique(places.begin(), places.end(), same) - places.begin());
  return places.span();
}

void find_in_symbols(Symbolizer& symbolizer, std::string_view name, NamePattern& pattern,
                     Vector<Place>& places) {
  const auto consider = [&](const object::Symbol& symbol) {
    // GCC names a specialised copy "f.constprop.0". A ".cold" or ".part" is entered from within.
    const std::string_view whole = symbol.name.substr(0, symbol.name.find('.'));
    const std::string_view suffix = symbol.name.substr(whole.size());
    const bool is_piece = suffix.find(".cold") != std::string_view::npos ||
                          suffix.find(".part") != std::string_view::npos;
    if (symbol.kind == object::SymbolKind::data) return;
    if (symbol.name != name && (is_piece || !pattern.may_match_mangled(whole))) return;
    const std::string_view signature =
        whole.starts_with("_Z") ? symbolizer.demangled(symbol.name) : whole;
    if (signature.find("thunk to ") != std::string_view::npos) return;
    if (!pattern.matches(symbol.name, signature)) return;
    places.push_back(symbol.kind == object::SymbolKind::indirect_function
                         ? Place{.address = symbol.address, .is_resolver = true}
                         : place_in_function(symbolizer, symbol.address));
  };
  symbolizer.symbol_table().for_each_starting_with("", consider);
}

void find_in_dwarf(Symbolizer& symbolizer, NamePattern& pattern, Vector<Place>& places) {
  Vector<IndexedRange> workbench(places.arena());
  for_each_function(symbolizer, [&](const Entry& entry) {
    const std::string_view plain = find_inherited(entry, dwarf::Attribute::name).string();
    if (!pattern.may_match_plain(plain)) return;
    const Frame frame = frame_for(symbolizer, entry);
    // A C function may have another name for the linker, as glibc's do.
    const bool is_c = !has_scopes(entry.unit().language) && !frame.symbol.starts_with("_Z");
    const std::optional<std::uint64_t> start = entry_address(entry, workbench);
    if (!start) return;
    const bool is_copy = entry.tag() == dwarf::Tag::inlined_subroutine;
    std::string_view signature = is_c ? plain : frame.signature;
    if (!is_copy && !is_c && signature == frame.function) {
      const std::span<const Call> calls = symbolizer.calls_at(*start);  // A symbol has parameters.
      if (!calls.empty()) signature = symbolizer.frame_of(calls.back()).signature;
    }
    if (!pattern.matches(frame.symbol, signature)) return;
    places.push_back(is_copy ? place_in_copy(symbolizer, *start, entry)
                             : place_in_function(symbolizer, *start));
  });
}

// Compares whole components from the end, passing over "." and what ".." undoes.
bool path_ends_with(std::string_view path, std::string_view tail) {
  const auto take_last = [](std::string_view& rest) {
    for (std::size_t undone = 0; !rest.empty();) {
      const std::string_view component = base_name(rest);
      rest.remove_suffix(std::min(component.size() + 1, rest.size()));
      if (component == "..") {
        ++undone;
      } else if (!component.empty() && component != "." && undone-- == 0) {
        return component;
      }
    }
    return std::string_view();
  };
  for (std::string_view wanted = take_last(tail); !wanted.empty(); wanted = take_last(tail)) {
    if (take_last(path) != wanted) return false;
  }
  return true;
}

// Calls `visit(lines, numbers)` for each line table that knows `file`, by those numbers.
template <typename Visit>
void for_each_table_with(Symbolizer& symbolizer, std::string_view file, Arena& arena, Visit visit) {
  Vector<std::uint32_t> numbers(arena);
  for_each_line_table(symbolizer, [&](LineTable& lines) {
    numbers.clear();
    for (std::uint32_t number = 0; number < lines.files().size(); ++number) {
      if (base_name(lines.files().name(number)) == base_name(file) &&
          path_ends_with(symbolizer.debug_info().path_of(lines, number), file)) {
        numbers.push_back(number);
      }
    }
    if (!numbers.empty()) visit(lines, numbers);
  });
}

struct Statement {
  std::uint64_t address;
  std::string_view file;
};

// The statements on the first line that has any, from `line` on.
struct Statements {
  bool file_is_known = false;
  std::uint32_t line = 0;
  Vector<Statement> starts;
};

Statements find_statements(Symbolizer& symbolizer, std::string_view file, std::uint32_t line,
                           Arena& arena) {
  Statements found{.starts = Vector<Statement>(arena)};
  for_each_table_with(symbolizer, file, arena, [&](LineTable& lines, const auto& numbers) {
    found.file_is_known = true;
    lines.for_each_row([&](const dwarf::LineProgram::State& state) {
      const Row& row = state.row;
      if (!row.is_statement || row.ends_sequence || row.line < std::max(line, 1U)) return;
      if (found.line != 0 && row.line > found.line) return;
      if (!std::binary_search(numbers.begin(), numbers.end(), row.file)) return;
      if (std::exchange(found.line, row.line) != row.line) found.starts.clear();
      found.starts.push_back({row.address, symbolizer.debug_info().path_of(lines, row.file)});
    });
  });
  return found;
}

}  // namespace

std::span<Place> find_function(Symbolizer& symbolizer, std::string_view name, Search search,
                               Arena& arena) {
  NamePattern pattern(name, arena);
  Vector<Place> places(arena);
  find_in_symbols(symbolizer, name, pattern, places);
  // DWARF describes an ifunc's resolver under the function's own name.
  const bool is_indirect =
      std::any_of(places.begin(), places.end(), [](const Place& it) { return it.is_resolver; });
  if (search == Search::everything && !is_indirect) find_in_dwarf(symbolizer, pattern, places);
  return without_repeats(places);
}

LinePlaces find_line(Symbolizer& symbolizer, std::string_view file, std::uint32_t line,
                     Arena& arena) {
  const Statements statements = find_statements(symbolizer, file, line, arena);
  std::sort(statements.starts.begin(), statements.starts.end(),
            [](const Statement& a, const Statement& b) { return a.address < b.address; });

  Vector<Place> places(arena);
  IntegerMap<std::uint64_t> latest_piece(arena);  // Of each scope.
  for (const auto [address, path] : statements.starts) {
    const std::optional<object::Symbol> symbol = symbolizer.symbol_table().covering(address);
    const bool opens_function = symbol && symbol->address == address;
    const std::span<const Call> calls = symbolizer.calls_at(address, dwarf::RowChoice::statement);
    const auto on_line = std::find_if(calls.begin(), calls.end(), [&](const Call& call) {
      return call.line == statements.line && path_ends_with(call.file, file);
    });
    const auto scope = on_line != calls.end() ? on_line : calls.begin();
    Place place{.address = address,
                .unentered_calls = static_cast<std::uint32_t>(scope - calls.begin())};
    if (scope != calls.end() && scope->unit != nullptr) {
      // GCC puts a ".cold" piece at a lower address, where it must not stand in for the hot one.
      const std::uint64_t piece = symbol ? symbol->address : 0;
      const std::uint64_t* seen = latest_piece.find(scope->entry().key());
      if (seen != nullptr && *seen == piece) continue;
      latest_piece.insert(scope->entry().key(), piece);
      if (!path_ends_with(scope->file, file)) {
        place.file = path;
        place.line = statements.line;
      }
      if (opens_function && !scope->inlined) place = place_in_function(symbolizer, address);
    }
    places.push_back(place);
  }
  return {.file_is_known = statements.file_is_known,
          .line = statements.line,
          .places = without_repeats(places)};
}

std::span<AddressRange> find_line_ranges(Symbolizer& symbolizer, std::string_view file,
                                         std::uint32_t line, Arena& arena) {
  Vector<AddressRange> ranges(arena);
  for_each_table_with(symbolizer, file, arena, [&](LineTable& lines, const auto& numbers) {
    std::optional<std::uint64_t> begin;
    lines.for_each_row([&](const dwarf::LineProgram::State& state) {
      const Row& row = state.row;
      if (begin && *begin < row.address) ranges.push_back({*begin, row.address});
      const bool is_wanted = !row.ends_sequence && row.line == line &&
                             std::binary_search(numbers.begin(), numbers.end(), row.file);
      begin = is_wanted ? std::optional(row.address) : std::nullopt;
    });
  });
  std::sort(ranges.begin(), ranges.end(),
            [](const AddressRange& a, const AddressRange& b) { return a.begin < b.begin; });
  std::size_t count = 0;
  for (const AddressRange range : ranges) {
    if (count > 0 && range.begin <= ranges[count - 1].end) {
      ranges[count - 1].end = std::max(ranges[count - 1].end, range.end);
    } else {
      ranges[count++] = range;
    }
  }
  return ranges.span().first(count);
}

std::span<std::string_view> list_functions(Symbolizer& symbolizer, Arena& arena) {
  Vector<std::string_view> names(arena);
  symbolizer.symbol_table().for_each_starting_with("", [&](const object::Symbol& symbol) {
    if (symbol.kind == object::SymbolKind::data) return;
    names.push_back(split_signature(symbolizer.demangled(symbol.name)).function);
  });
  IntegerMap<bool> seen(arena);
  for_each_function(symbolizer, [&](const Entry& entry) {
    if (entry.tag() != dwarf::Tag::inlined_subroutine) return;
    const Entry origin = entry.follow(entry.find(dwarf::Attribute::abstract_origin));
    if (!origin || seen.find(origin.key()) != nullptr) return;
    seen.insert(origin.key(), true);
    const std::string_view name = function_name(origin).text;
    names.push_back(split_signature(symbolizer.demangled(name)).function);
  });
  return names.span();
}

std::span<std::string_view> list_source_files(Symbolizer& symbolizer, Arena& arena) {
  Vector<std::string_view> paths(arena);
  for_each_line_table(symbolizer, [&](LineTable& lines) {
    for (std::uint32_t number = 0; number < lines.files().size(); ++number) {
      const std::string_view path = symbolizer.debug_info().path_of(lines, number);
      if (!path.empty()) paths.push_back(path);
    }
  });
  return paths.span();
}

}  // namespace cairn::symbols
