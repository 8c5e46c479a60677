#include "recognize/finder.hpp"

namespace cairn::recognize {

std::vector<std::uint64_t> named_starts(symbols::Symbolizer& symbolizer) {
  std::vector<std::uint64_t> starts;
  symbolizer.symbol_table().for_each_starting_with("", [&](const object::Symbol& symbol) {
    if (symbol.kind != object::SymbolKind::data) starts.push_back(symbol.address);
  });
  return starts;
}

std::optional<flow::Listing> find_listing(symbols::Symbolizer& symbolizer, flow::Lister& lister,
                                          Recognition& recognition, std::uint64_t address) {
  const std::span<const dwarf::Call> calls = symbolizer.calls_at(address);
  const bool is_described = !calls.empty() && calls.back().entry();
  const std::optional<object::Symbol> symbol = symbolizer.symbol_table().covering(address);
  const Function* function =
      is_described || (symbol && symbol->size > 0) ? nullptr : recognition.function_at(address);
  if (function == nullptr) return flow::function_at(symbolizer, address);
  return flow::Listing{.name = lister.callee_at(function->address),
                       .address = function->address,
                       .ranges = recognition.ranges_of(*function)};
}

}  // namespace cairn::recognize
