#include "record/calls/plan.hpp"

#include <elf.h>

#include <algorithm>
#include <future>

#include "base/failure.hpp"
#include "object/elf_relocations.hpp"

namespace cairn::record::calls {
namespace {

using Kind = Outline::Kind;

bool returns_twice(std::string_view symbol) {
  return symbol.ends_with("setjmp") || symbol.ends_with("getcontext");
}

bool may_be_import(const Transfer& transfer) {
  const bool is_indirect = transfer.kind >= Kind::indirect_call;
  return is_indirect ? transfer.relative_at != 0 : transfer.kind >= Kind::call;
}

std::string_view refusal_of(const object::ObjectFile& file) {
  const bool has_relocated_code = (object::dynamic_entry(file, DT_FLAGS) & DF_TEXTREL) != 0;
  const bool has_writable_code = std::ranges::any_of(file.segments, [](const object::Segment& it) {
    return it.type == PT_LOAD && (it.flags & (PF_X | PF_W)) == (PF_X | PF_W);
  });
  return has_relocated_code || has_writable_code ? "its module's code changes as it runs" : "";
}

}  // namespace

Plan::Plan(const process::LoadedModule& loaded, bool is_program, Selection& selection,
           Routines& routines, SymbolSet& reporting)
    : module(loaded),
      pieces(find_pieces(*loaded.symbolizer)),
      records_everything(selection.wants_every_function()),
      selection_(selection),
      routines_(routines),
      states_(pieces.all.size()) {
  const object::ObjectFile& file = module.symbolizer->module().file;
  auto examined = std::async(std::launch::async, [&] { examine(pieces, file); });
  const Routines::Descriptions descriptions = Routines::describe(module);
  examined.get();

  const std::uint64_t main = is_program ? find_main(file) : 0;
  const std::vector<std::uint64_t> signal_returns = find_signal_returns(file);
  const std::string_view refusal = refusal_of(file);
  for (Piece& piece : pieces.all) {
    if (!refusal.empty()) piece.refusal = refusal;
    if (piece.symbols.empty() && piece.range.begin == main) piece.symbols = {"main"};

    // Nothing calls these, or Cairn has a breakpoint there, or it is not the user's business.
    const std::string_view symbol = piece.symbols.empty() ? "" : piece.symbols.front();
    const auto holds = [&](std::uint64_t address) { return piece.range.contains(address); };
    if ((is_program && holds(file.entry)) || std::ranges::any_of(signal_returns, holds) ||
        symbol == "_dl_debug_state" || is_start_up_code(symbol)) {
      piece.is_entry = false;
      piece.refusal = "it is never recorded";
    }
    find_jumps(piece);
  }
  choose(descriptions, reporting);
}

bool Plan::is_wanted(const Piece& piece) {
  if (selection_.wants_every_function()) return true;
  std::vector<std::string> names;
  for (const std::string_view symbol : piece.symbols) {
    names.push_back(name_for(module, symbol, piece.range.begin));
    if (names.back() != symbol) names.emplace_back(symbol);
  }
  if (names.empty()) names.push_back(name_for(module, {}, piece.range.begin));
  return selection_.wants(names);
}

void Plan::find_jumps(const Piece& piece) {
  const auto jumps_out = [&](const Transfer& transfer) {
    if (!transfer.is_direct_jump()) return transfer.kind == Kind::indirect_jump;
    if (piece.range.contains(transfer.target)) return transfer.reenters;
    const Piece* other = pieces.holding(transfer.target);
    return other == nullptr || other->owner != piece.owner;
  };
  if (piece.falls_through || std::ranges::any_of(piece.transfers, jumps_out)) {
    states_[piece.owner].may_jump = true;
  }
}

void Plan::choose(const Routines::Descriptions& descriptions, SymbolSet& reporting) {
  const auto refuse = [&](std::string_view symbol, std::uint64_t address, std::string_view reason) {
    refusals.push_back(concatenate(Printable{name_for(module, symbol, address)}, ": ", reason));
  };
  for (const Piece& piece : pieces.all) {
    if (!piece.is_entry || !is_wanted(piece)) continue;
    if (!piece.refusal.empty()) {
      refuse(piece.symbols.empty() ? "" : piece.symbols.front(), piece.range.begin, piece.refusal);
      continue;
    }
    State& state = states_[piece.owner];
    state.routine = &routines_.for_piece(module, piece, descriptions);
    state.routine->may_jump = state.may_jump;
    states_[piece.group].is_moved = true;
    reporting.insert(piece.symbols.data(), piece.symbols.data() + piece.global_count);
  }
  for (const std::string_view symbol : pieces.unsized) {
    if (selection_.wants(name_for(module, symbol, 0))) refuse(symbol, 0, "its symbol has no size");
  }
}

void Plan::settle(const SymbolSet& reporting) {
  for (const Piece& piece : pieces.all) {
    if (!piece.refusal.empty()) continue;
    if (is_moved(piece) || selection_.has_only()) find_imports(piece, reporting);
    if (!is_moved(piece) && pieces.all[piece.owner].is_entry && must_watch(piece)) {
      states_[piece.group].is_moved = true;
    }
  }
  for (const Piece& piece : pieces.all) {
    if (is_moved(piece)) moved.push_back(&piece);
  }
}

void Plan::find_imports(const Piece& piece, const SymbolSet& reporting) {
  const flow::Imports& imports = routines_.catalog.lister(module).imports();
  for (const Transfer& transfer : piece.transfers) {
    if (!may_be_import(transfer) || piece.range.contains(transfer.target) ||
        imports_.contains(transfer.target) || pieces.holding(transfer.target) != nullptr) {
      continue;
    }
    const flow::Import* found = transfer.relative_at != 0 ? imports.at_slot(transfer.target)
                                                          : imports.at_stub(transfer.target);
    if (found == nullptr) continue;
    Import& import = imports_[transfer.target];
    import.returns_twice = returns_twice(found->name);
    if (!reporting.contains(found->name)) import.routine = &routines_.for_import(module, transfer);
  }
}

bool Plan::must_watch(const Piece& piece) const {
  return std::ranges::any_of(piece.transfers, [&](const Transfer& transfer) {
    if (const Import* import = import_of(transfer)) {
      return selection_.has_only() && import->routine != nullptr && import->routine->is_wanted;
    }
    const Piece* called = transfer.kind == Kind::call ? pieces.holding(transfer.target) : nullptr;
    return called != nullptr && routine_of(*called) != nullptr && routine_of(*called)->may_jump;
  });
}

bool Plan::records_library_calls(const Piece& piece) const {
  return routine_of(piece) != nullptr || selection_.has_only();
}

const Plan::Import* Plan::import_of(const Transfer& transfer) const {
  if (!may_be_import(transfer)) return nullptr;
  const auto found = imports_.find(transfer.target);
  return found != imports_.end() ? &found->second : nullptr;
}

bool Plan::may_end_unseen(std::uint64_t address) const {
  const Piece* piece = pieces.holding(address);
  return piece == nullptr || states_[piece->owner].may_jump ||
         std::ranges::any_of(piece->symbols, returns_twice);
}

}  // namespace cairn::record::calls
