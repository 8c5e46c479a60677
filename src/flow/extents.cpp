#include "flow/extents.hpp"

#include <algorithm>
#include <map>

#include "dwarf/ranges.hpp"
#include "symbols/demangle.hpp"

namespace cairn::flow {
namespace {

using object::Symbol;
using symbols::Symbolizer;

bool is_code(const Symbol& symbol) {
  return symbol.kind == object::SymbolKind::function ||
         symbol.kind == object::SymbolKind::indirect_function;
}

// "f" for "f.cold" and "f.cold.1"; empty for any other name.
std::string_view owner_of_part(std::string_view symbol) {
  const std::size_t suffix = symbol.find(".cold");
  return suffix != std::string_view::npos ? symbol.substr(0, suffix) : std::string_view();
}

// A symbol with no size, as in assembly and PE, reaches as far as the table names things by it.
AddressRange range_of(Symbolizer& symbolizer, const Symbol& symbol) {
  if (symbol.size > 0) return {symbol.address, symbol.address + symbol.size};
  std::uint64_t size = 1;
  const std::size_t most = symbolizer.module().file.loaded_from(symbol.address).size();
  for (std::uint64_t step = std::bit_floor(most); step > 0; step /= 2) {
    const auto there = symbolizer.symbol_table().covering(symbol.address + size + step - 1);
    if (there && there->address == symbol.address) size += step;
  }
  return {symbol.address, symbol.address + size};
}

Listing from_symbol(Symbolizer& symbolizer, const Symbol& symbol) {
  return {.name = std::string(symbols::split_signature(symbolizer.demangled(symbol.name)).function),
          .address = symbol.address,
          .ranges = {range_of(symbolizer, symbol)}};
}

std::optional<Listing> from_dwarf(Symbolizer& symbolizer, std::uint64_t address) {
  const std::span<const dwarf::Call> calls = symbolizer.calls_at(address);
  if (calls.empty() || !calls.back().entry()) return {};
  const dwarf::Entry entry = calls.back().entry();
  Arena arena;
  Vector<IndexedRange> workbench(arena);
  const std::optional<std::uint64_t> start = entry_address(entry, workbench);
  if (!start) return {};
  Listing listing{.name = std::string(symbolizer.frame_of(calls.back()).function),
                  .address = *start,
                  .ranges = ranges_of(entry)};
  std::vector<AddressRange>& ranges = listing.ranges;
  const auto first =
      std::ranges::find_if(ranges, [&](AddressRange it) { return it.contains(*start); });
  if (first != ranges.end()) std::rotate(ranges.begin(), first, first + 1);
  return listing;
}

// Static functions of different files may share a name; a part follows its file's entry in the
// table.
std::optional<Symbol> relative_of(Symbolizer& symbolizer, const Symbol& symbol,
                                  std::string_view name, bool wants_part) {
  object::SymbolTable& table = symbolizer.symbol_table();
  std::optional<Symbol> found;
  table.for_each_starting_with(name, [&](const Symbol& other) {
    if ((wants_part ? owner_of_part(other.name) : other.name) != name) return;
    const bool is_same_file = table.source_file(other) == table.source_file(symbol);
    if (is_same_file || (!found && (other.is_global || symbol.is_global))) found = other;
  });
  return found;
}

}  // namespace

std::vector<AddressRange> ranges_of(const dwarf::Entry& entry) {
  Arena arena;
  Vector<IndexedRange> found(arena);
  append_ranges(entry, 0, found);
  std::vector<AddressRange> ranges;
  for (const IndexedRange& each : found) ranges.push_back(each.range);
  std::ranges::sort(ranges, {}, &AddressRange::begin);
  return ranges;
}

std::optional<Listing> function_at(Symbolizer& symbolizer, std::uint64_t address) {
  if (std::optional<Listing> listing = from_dwarf(symbolizer, address)) return listing;
  std::optional<Symbol> symbol = symbolizer.symbol_table().covering(address);
  if (!symbol || !is_code(*symbol)) return {};

  std::optional<Symbol> part;
  if (const std::string_view owner = owner_of_part(symbol->name); owner.empty()) {
    part = relative_of(symbolizer, *symbol, symbol->name, true);
  } else if (const std::optional<Symbol> whole = relative_of(symbolizer, *symbol, owner, false)) {
    part = std::exchange(symbol, whole);
  }
  Listing listing = from_symbol(symbolizer, *symbol);
  if (part) listing.ranges.push_back(range_of(symbolizer, *part));
  return listing;
}

std::vector<Listing> named_functions(Symbolizer& symbolizer) {
  std::map<std::uint64_t, Listing> functions;
  symbolizer.symbol_table().for_each_starting_with("", [&](const Symbol& symbol) {
    if (!is_code(symbol) || functions.contains(symbol.address)) return;
    std::optional<Listing> listing = from_dwarf(symbolizer, symbol.address);
    if (!listing) {
      const std::optional<Symbol> best = symbolizer.symbol_table().covering(symbol.address);
      if (!best) return;
      listing = from_symbol(symbolizer, *best);
      if (!owner_of_part(best->name).empty() && best->name.starts_with("_Z")) {
        listing->name += ".cold";
      }
    }
    functions.try_emplace(listing->address, *listing);
  });
  std::vector<Listing> sorted;
  for (auto& [address, listing] : functions) sorted.push_back(std::move(listing));
  return sorted;
}

void add_lines(Symbolizer& symbolizer, Listing& listing, std::uint64_t bias) {
  for (ListedInstruction& instruction : listing.instructions) {
    const std::span<const dwarf::Call> calls = symbolizer.calls_at(instruction.address - bias);
    if (calls.empty() || calls.front().line == 0) continue;
    instruction.file = calls.front().file;
    instruction.line = calls.front().line;
    if (calls.front().inlined) instruction.inlined = symbolizer.frame_of(calls.front()).function;
  }
}

}  // namespace cairn::flow
