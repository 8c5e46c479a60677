#include "record/user_functions.hpp"

#include <algorithm>
#include <array>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "dwarf/call_frames.hpp"
#include "flow/extents.hpp"
#include "isa/x86.hpp"
#include "record/functions.hpp"
#include "symbols/name_pattern.hpp"
#include "trace/reader.hpp"

namespace cairn::record {
namespace {

using object::Symbol;
using symbols::Symbolizer;

// What the C runtime links into every program.
constexpr auto start_up_code = std::to_array<std::string_view>(
    {"_start", "_init", "_fini", "frame_dummy", "register_tm_clones", "deregister_tm_clones",
     "__do_global_dtors_aux", "__libc_csu_init", "__libc_csu_fini", "_dl_relocate_static_pie"});

// These construct a file's globals, and <iostream> alone is enough to make them. They have no
// source of their own, and the user's constructors that they call are recorded all the same.
bool is_compilers_own(std::string_view symbol) {
  return symbol.starts_with("_GLOBAL__sub_I_") || symbol.starts_with("_sub_I_") ||
         symbol.starts_with("_sub_D_") || symbol.starts_with("__cxx_global_var_init") ||
         symbol.starts_with("_Z41__static_initialization_and_destruction_0");
}

template <typename Wanted>
void add_symbols(Symbolizer& symbolizer, std::vector<CodePiece>& pieces, Wanted is_wanted) {
  symbolizer.symbol_table().for_each_starting_with("", [&](const Symbol& symbol) {
    if (symbol.kind != object::SymbolKind::function || !is_wanted(symbol)) return;
    CodePiece piece{.range = {symbol.address, symbol.address + symbol.size},
                    .is_entry = symbol.name.find(".cold") == std::string_view::npos};
    if (symbol.size == 0) {
      const std::optional<flow::Listing> function = flow::function_at(symbolizer, symbol.address);
      if (!function || function->address != symbol.address) return;
      piece.range = function->ranges.front();
      piece.is_label = !symbol.is_global;
    }
    pieces.push_back(piece);
  });
}

// A function is entered with just its return address on the stack. Other code is a part of one.
void add_unnamed(Symbolizer& symbolizer, std::vector<CodePiece>& pieces) {
  const object::ObjectFile& file = symbolizer.module().file;
  const object::Section* text = file.section(".text");
  const object::Section* frames = file.section(".eh_frame");
  if (text == nullptr || frames == nullptr) return;

  const std::uint64_t main = find_main(file);
  Arena arena;
  for (const auto& described : dwarf::CallFrames::list(
           {.bytes = frames->stored, .address = frames->addresses.begin}, arena)) {
    const std::uint64_t start = described.code.begin;
    if (!text->addresses.contains(start) || start == file.entry) continue;
    const std::optional<Symbol> symbol = symbolizer.symbol_table().covering(start);
    if (symbol && (symbol->size > 0 || symbol->address == start)) continue;
    pieces.push_back({.range = described.code,
                      .is_entry = described.first_offset == 8,
                      .is_label = described.first_offset != 8,
                      .name = start == main ? "main" : concatenate("sub_", Hex{start})});
  }
}

void add_matches(const process::LoadedModule& module, Pattern& pattern,
                 std::vector<CodePiece>& pieces) {
  const auto fits = [&](std::string_view name) {
    return trace::matches(pattern.text, std::string(name));
  };
  Arena arena;
  symbols::NamePattern name(pattern.text, arena);
  const bool is_whole = fits(base_name(module.code.name));
  const bool is_wild = pattern.text.find_first_of("*?[") != std::string::npos;
  const std::size_t before = pieces.size();
  add_symbols(*module.symbolizer, pieces, [&](const Symbol& symbol) {
    if (is_whole) return true;
    if (!is_wild && !name.may_match_mangled(symbol.name)) return false;
    const std::string_view signature = module.symbolizer->demangled(symbol.name);
    return name.matches(symbol.name, signature) ||
           fits(symbols::split_signature(signature).function);
  });
  if (pieces.size() > before) pattern.has_matched = true;
}

}  // namespace

bool is_start_up_code(std::string_view symbol) {
  return std::ranges::count(start_up_code, symbol) != 0;
}

// _start hands `main` to the C library as its first argument.
std::uint64_t find_main(const object::ObjectFile& file) {
  using namespace isa::x86;
  std::uint64_t main = 0;
  for (std::uint64_t address = file.entry;;) {
    const auto instruction = decode(file.loaded_from(address), address, Mode::bits64);
    if (!instruction || instruction->operation == Operation::call) return main;
    if (instruction->operands[0].is(Register::rdi)) main = instruction->operands[1].value;
    address = instruction->end();
  }
}

std::vector<CodePiece> find_user_functions(const process::LoadedModule& module, bool is_program,
                                           std::vector<Pattern>& more) {
  Symbolizer& symbolizer = *module.symbolizer;
  std::vector<CodePiece> pieces;
  if ((is_program || !is_system_library(module.code.name)) && symbolizer.module().has_dwarf()) {
    add_symbols(symbolizer, pieces, [&](const Symbol& symbol) {
      if (is_compilers_own(symbol.name)) return false;
      const std::span<const dwarf::Call> calls = symbolizer.calls_at(symbol.address);
      return !calls.empty() && !calls.back().file.empty() && !is_system_source(calls.back().file);
    });
  }
  if (is_program && pieces.empty()) {
    add_symbols(symbolizer, pieces, [&](const Symbol& symbol) {
      return !is_start_up_code(symbol.name) && !is_compilers_own(symbol.name);
    });
    add_unnamed(symbolizer, pieces);
  }
  for (Pattern& pattern : more) add_matches(module, pattern, pieces);
  return pieces;
}

}  // namespace cairn::record
