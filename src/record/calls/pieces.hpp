// Divides a module's code into pieces, and decides which of them may be moved.
//
// A piece is a function, or a part that the compiler split from one, such as "main.cold". Symbols
// and .eh_frame give their bounds. Pieces that jump into each other's middle form a group, which
// moves whole or not at all. A group stays where it is unless all its bytes are instructions that
// work anywhere, and nothing in the module reads them, calls into them or jumps between them.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "isa/x86_outline.hpp"
#include "symbols/symbolizer.hpp"

namespace cairn::record::calls {

using isa::x86::Outline;

// An instruction that cannot just be copied. All addresses here are file addresses.
struct Transfer : Outline {
  std::uint64_t address = 0;
  bool reenters = false;  // A tail call of its own function. Other jumps to the entry are loops.

  std::uint64_t end() const { return address + size; }
  bool is_call() const { return kind == Kind::call || kind == Kind::indirect_call; }
  bool is_direct_jump() const {
    return kind == Kind::jump || kind == Kind::branch || kind == Kind::counted_branch;
  }
};

struct Piece {
  AddressRange range;
  std::vector<std::string_view> symbols = {};  // The best name first. None in a stripped file.
  std::size_t global_count = 0;                // That many of them come first.
  bool is_entry = true;                        // It is entered by a call.
  std::string_view refusal = {};               // Why its group must stay, if it must.

  std::uint32_t group = 0;  // The index of one of the group's pieces.
  std::uint32_t owner = 0;  // Of the function that it is a part of.
  std::span<const Transfer> transfers = {};
  std::uint32_t padding = 0;  // Bytes after it that never run.
  bool falls_through = false;
  bool has_indirect_jump = false;
};

struct Pieces {
  std::vector<Piece> all;  // In order of address. They do not overlap.
  std::vector<Transfer> transfers;

  // Both sorted: where exceptions land, and other places in a function whose address it takes.
  std::vector<std::uint64_t> landing_pads;
  std::vector<std::uint64_t> labels;

  // Functions whose symbols give no size, and so are no piece.
  std::vector<std::string_view> unsized;

  // Null when there is none.
  const Piece* holding(std::uint64_t address) const;
  std::uint32_t index_of(const Piece& piece) const {
    return static_cast<std::uint32_t>(&piece - all.data());
  }
};

// From the symbols and .eh_frame: each piece's range, symbols and `is_entry`, and the landing pads.
Pieces find_pieces(symbols::Symbolizer& symbolizer);

// Decodes them, and fills in the rest. Of the module it reads only `file`.
void examine(Pieces& pieces, const object::ObjectFile& file);

// Where a module has the code through which signal handlers return.
std::vector<std::uint64_t> find_signal_returns(const object::ObjectFile& file);

}  // namespace cairn::record::calls
