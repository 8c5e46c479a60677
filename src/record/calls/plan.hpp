// Which of a module's pieces move, and what is recorded in them.
//
// A function that is wanted moves, and reports its entries and exits. A few others move in silence,
// because only their code can tell of a wanted library call, or of the end of a wanted function
// that left by a tail call. The rest stay untouched.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "record/calls/routines.hpp"

namespace cairn::record::calls {

using SymbolSet = std::unordered_set<std::string_view>;

class Plan {
 public:
  // Where a transfer to another module goes.
  struct Import {
    Routine* routine = nullptr;  // Null when its own module reports it.
    bool returns_twice = false;
  };

  // Chooses the functions, and adds the symbols of those that are recorded to `reporting`.
  Plan(const process::LoadedModule& loaded, bool is_program, Selection& selection,
       Routines& routines, SymbolSet& reporting);

  // Once every module that was loaded with this one has a plan.
  void settle(const SymbolSet& reporting);

  // Null for a piece that does not report its exits.
  Routine* routine_of(const Piece& piece) const { return states_[piece.owner].routine; }
  bool is_moved(const Piece& piece) const { return states_[piece.group].is_moved; }
  bool records_library_calls(const Piece& piece) const;

  // Null unless the transfer is to a stub, or through a slot of the GOT.
  const Import* import_of(const Transfer& transfer) const;

  // Whether a call to this file address may end somewhere that does not report it.
  bool may_end_unseen(std::uint64_t address) const;

  const process::LoadedModule& module;
  Pieces pieces;
  std::vector<const Piece*> moved;  // In order.
  bool records_everything = false;

  // "NAME: REASON" for each wanted function that cannot move.
  std::vector<std::string> refusals;

 private:
  struct State {
    Routine* routine = nullptr;
    bool is_moved = false;  // Of a group.
    bool may_jump = false;  // Of a function.
  };

  bool is_wanted(const Piece& piece);
  void choose(const Routines::Descriptions& descriptions, SymbolSet& reporting);
  void find_jumps(const Piece& piece);
  void find_imports(const Piece& piece, const SymbolSet& reporting);
  bool must_watch(const Piece& piece) const;

  Selection& selection_;
  Routines& routines_;
  std::vector<State> states_;                          // By piece.
  std::unordered_map<std::uint64_t, Import> imports_;  // By stub or slot.
};

}  // namespace cairn::record::calls
