#include "record/user_code.hpp"

#include "symbols/demangle.hpp"

namespace cairn::record {

void UserCode::add(const process::LoadedModule& module, bool is_program,
                   process::LiveMemory& memory) {
  symbols::Symbolizer& symbolizer = *module.symbolizer;
  const std::vector<CodePiece> found = find_user_functions(module, is_program, step_into_);
  for (const CodePiece& piece : found) {
    const std::uint64_t start = piece.range.begin + module.bias;
    if (!module.code.addresses.contains(start) || piece.range.empty()) continue;
    if (!pieces_.try_emplace(start, Piece{piece, &module}).second) continue;
    // A label may as well be that of data among the code, which a breakpoint would change.
    if (piece.is_entry && !piece.is_label) memory.plant(start);
  }
  if (is_program || found.empty()) return;
  symbolizer.symbol_table().for_each_starting_with("", [&](const object::Symbol& symbol) {
    if (!symbol.is_global || !pieces_.contains(symbol.address + module.bias)) return;
    exported_.emplace(symbols::split_signature(symbolizer.demangled(symbol.name)).function);
  });
}

void UserCode::forget(AddressRange range) {
  pieces_.erase(pieces_.lower_bound(range.begin), pieces_.lower_bound(range.end));
  std::erase_if(by_address_, [&](const auto& entry) { return range.contains(entry.first); });
}

const Site* UserCode::site_at(std::uint64_t address) {
  if (const auto known = by_address_.find(address); known != by_address_.end())
    return known->second;
  const auto after = pieces_.upper_bound(address);
  if (after == pieces_.begin()) return nullptr;
  Piece& piece = std::prev(after)->second;
  if (!piece.range.contains(address - piece.module->bias)) return nullptr;
  if (std::exchange(piece.is_listed, true)) return nullptr;
  list(piece);
  return site_at(address);
}

void UserCode::list(const Piece& piece) {
  const process::LoadedModule& module = *piece.module;
  symbols::Symbolizer& symbolizer = *module.symbolizer;
  std::optional<flow::Listing> named;
  if (piece.name.empty()) named = flow::function_at(symbolizer, piece.range.begin);
  const flow::Listing listing = functions_.lister(module).list(
      named.value_or(
          flow::Listing{.name = piece.name, .address = piece.range.begin, .ranges = {piece.range}}),
      module.bias);

  UserFunction& function = listed_.emplace_back(UserFunction{.module = &module});
  function.is_label = piece.is_label;
  const auto first = static_cast<trace::InstructionId>(catalog_.instructions.size());
  for (const flow::ListedInstruction& listed : listing.instructions) {
    const Bytes code = symbolizer.module().file.loaded_from(listed.address - module.bias);
    const x86::Instruction decoded =
        decode(code, listed.address, x86::Mode::bits64)
            .value_or(x86::Instruction{.address = listed.address, .size = 1});
    sites_.push_back({.instruction = decoded,
                      .emulation = Emulation(decoded, listed.text),
                      .id = static_cast<trace::InstructionId>(catalog_.instructions.size()),
                      .function = &function,
                      .is_entry = listed.address == listing.address});
    by_address_[listed.address] = &sites_.back();
    catalog_.instructions.push_back(functions_.instruction(listed));
  }
  function.callee = &functions_.add(
      module, {.name = listing.name,
               .module = {},
               .address = listing.address,
               .first_instruction = first,
               .instruction_count = static_cast<std::uint32_t>(listing.instructions.size())});
  const std::span<const dwarf::Call> calls = symbolizer.calls_at(listing.address - module.bias);
  if (!calls.empty()) function.entry = calls.back().entry();
}

}  // namespace cairn::record
