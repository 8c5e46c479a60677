#include "flow/selection.hpp"

#include <algorithm>
#include <charconv>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "flow/extents.hpp"
#include "process/near_misses.hpp"
#include "process/where.hpp"
#include "symbols/places.hpp"

namespace cairn::flow {
namespace {

using symbols::Symbolizer;

void add_function_at(const Finder& find, AddressRange range, std::vector<Listing>& functions) {
  // One line may hold several functions, which then touch.
  for (std::uint64_t address = range.begin; address < range.end;) {
    const Listing function = find(address).value_or(Listing{.address = address, .ranges = {range}});
    const auto holder = std::ranges::find_if(function.ranges,
                                             [&](AddressRange it) { return it.contains(address); });
    address = holder != function.ranges.end() ? holder->end : range.end;
    if (std::ranges::count(functions, function.address, &Listing::address) == 0) {
      functions.push_back(function);
    }
  }
}

Selection select_address(Symbolizer& symbolizer, const Finder& find, std::uint64_t address,
                         Arena& arena) {
  const std::optional<Listing> function = find(address);
  if (!function) throw Failure("no function holds the address 0x", Hex{address});
  Selection selection = select_whole({*function});
  selection.address = address;
  const std::span<const dwarf::Call> calls = symbolizer.calls_at(address);
  if (calls.empty() || calls.front().line == 0) return selection;
  selection.file = calls.front().file;
  selection.line = calls.front().line;
  std::vector<AddressRange> ranges;
  for (const AddressRange range :
       symbols::find_line_ranges(symbolizer, selection.file, selection.line, arena)) {
    for (const AddressRange own : selection.ranges) {
      const AddressRange both{std::max(range.begin, own.begin), std::min(range.end, own.end)};
      if (!both.empty()) ranges.push_back(both);
    }
  }
  selection.ranges = ranges;
  return selection;
}

LineCode code_of_line(Symbolizer& symbolizer, const std::string& file, std::uint32_t line,
                      Arena& arena) {
  LineCode code;
  std::ranges::copy(symbols::find_line_ranges(symbolizer, file, line, arena),
                    std::back_inserter(code.ranges));
  if (!code.ranges.empty()) return code;
  const symbols::LinePlaces next = symbols::find_line(symbolizer, file, line, arena);
  if (next.file_is_known) return {.file_is_known = true, .next_line = next.line};
  if (!symbolizer.module().has_dwarf()) {
    throw Failure("the program has no debug information, and so no lines: compile it with -g");
  }
  std::ranges::copy(symbols::list_source_files(symbolizer, arena), std::back_inserter(code.files));
  return code;
}

Selection select_function(Symbolizer& symbolizer, const Finder& find, const std::string& name,
                          Arena& arena) {
  std::vector<Listing> functions;
  for (const symbols::Place& place :
       symbols::find_function(symbolizer, name, symbols::Search::symbols, arena)) {
    add_function_at(find, {place.address, place.address + 1}, functions);
  }
  if (!functions.empty()) return select_whole(std::move(functions));

  Selection copies;
  for (const symbols::Place& place :
       symbols::find_function(symbolizer, name, symbols::Search::everything, arena)) {
    const std::span<const dwarf::Call> calls = symbolizer.calls_at(place.address);
    if (place.unentered_calls >= calls.size() || !calls[place.unentered_calls].entry()) continue;
    std::ranges::copy(ranges_of(calls[place.unentered_calls].entry()),
                      std::back_inserter(copies.ranges));
    add_function_at(find, {place.address, place.address + 1}, copies.functions);
  }
  std::ranges::sort(copies.ranges, {}, &AddressRange::begin);
  if (!copies.functions.empty()) return copies;
  process::NearMisses misses(name, ':');
  misses.consider(symbols::list_functions(symbolizer, arena));
  throw Failure("no function matches '", Printable{name}, '\'', misses.suggestion());
}

}  // namespace

bool Selection::includes(std::uint64_t instruction) const {
  const auto after = std::ranges::upper_bound(ranges, instruction, {}, &AddressRange::begin);
  return after != ranges.begin() && std::prev(after)->contains(instruction);
}

Selection select_whole(std::vector<Listing> functions) {
  Selection selection{.functions = std::move(functions)};
  std::vector<AddressRange> all;
  for (const Listing& function : selection.functions) {
    std::ranges::copy(function.ranges, std::back_inserter(all));
  }
  std::ranges::sort(all, {}, &AddressRange::begin);
  for (const AddressRange range : all) {
    if (selection.ranges.empty() || selection.ranges.back().end <= range.begin) {
      selection.ranges.push_back(range);
    } else {  // Assembly may put one function inside another.
      selection.ranges.back().end = std::max(selection.ranges.back().end, range.end);
    }
  }
  return selection;
}

std::optional<std::uint64_t> parse_address(std::string_view text) {
  if (text.starts_with("sub_") && text.size() > 7) {
    text.remove_prefix(4);
  } else if (text.empty() || text.front() < '0' || text.front() > '9') {
    return {};
  }
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  std::uint64_t address = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), address, 16);
  return error == std::errc() && end == text.end() ? std::optional(address) : std::nullopt;
}

Selection select_line(const std::string& file, std::uint32_t line, const LineCode& code,
                      const Finder& find) {
  Selection selection{.ranges = code.ranges, .file = file, .line = line};
  for (const AddressRange range : code.ranges) add_function_at(find, range, selection.functions);
  if (!code.ranges.empty()) return selection;

  if (!code.file_is_known) {
    process::NearMisses misses(base_name(file), '/');
    misses.consider(code.files);
    throw Failure("no source file matches '", Printable{file}, '\'', misses.suggestion());
  }
  const std::uint32_t next = code.next_line;
  if (next == line) throw Failure(Printable{file}, ':', line, " was optimised away");
  throw Failure(Printable{file}, " has no code at line ", line,
                next != 0 ? concatenate("; line ", next, " has some") : " or after it");
}

Selection select(Symbolizer& symbolizer, const std::string& what, const Finder& finder) {
  const Finder find =
      finder ? finder : [&](std::uint64_t it) { return function_at(symbolizer, it); };
  Arena arena;
  if (const auto address = parse_address(what))
    return select_address(symbolizer, find, *address, arena);
  const process::Where where(what);
  if (const auto line = where.line())
    return select_line(where.file(), *line, code_of_line(symbolizer, where.file(), *line, arena),
                       find);
  return select_function(symbolizer, find, what, arena);
}

}  // namespace cairn::flow
