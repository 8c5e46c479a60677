#include "record/calls/pieces.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <tuple>
#include <utility>

#include "dwarf/call_frames_entry.hpp"
#include "record/user_functions.hpp"

namespace cairn::record::calls {
namespace {

using dwarf::CallFrames;
using object::Symbol;

constexpr std::string_view overlaps = "it overlaps another function";

bool is_part(std::string_view symbol) {
  return symbol.find(".cold") != std::string_view::npos ||
         symbol.find(".__part.") != std::string_view::npos || symbol.ends_with(".eh");
}

// Of several names for one place, "malloc" is better than "__libc_malloc".
auto rank_of(const Symbol& symbol) {
  return std::tuple(symbol.address, !symbol.is_global, symbol.name.find_first_not_of('_'),
                    symbol.name.size(), symbol.name);
}

// The PLT has entries in .eh_frame too.
bool is_own_code(const object::ObjectFile& file, AddressRange range) {
  if (range.empty() || file.loaded_from(range.begin).size() < range.size()) return false;
  return std::ranges::any_of(file.sections, [&](const object::Section& section) {
    return section.executable && section.addresses.contains(range.begin) &&
           section.name.find("plt") == std::string_view::npos;
  });
}

std::span<CallFrames::Described> frames_of(const object::ObjectFile& file, Arena& arena) {
  const object::Section* section = file.section(".eh_frame");
  if (section == nullptr) return {};
  const auto frames =
      CallFrames::list({.bytes = section->stored, .address = section->addresses.begin}, arena);
  std::ranges::sort(frames, {}, [](const CallFrames::Described& it) { return it.code.begin; });
  return frames;
}

// The table of call sites that a function's personality routine reads (Itanium C++ ABI, "Exception
// Handling Tables"). C, Rust and Ada use it too. False when it is not understood.
bool add_landing_pads(const object::ObjectFile& file, const CallFrames::Described& frame,
                      std::vector<std::uint64_t>& pads) {
  constexpr dwarf::PointerEncoding omitted = 0xff;
  const CallFrames::Section table{.bytes = file.loaded_from(frame.exception_table),
                                  .address = frame.exception_table};
  Cursor cursor(table.bytes);
  std::uint64_t base = frame.code.begin;
  if (const std::uint8_t encoding = cursor.u8(); encoding != omitted) {
    base = read_pointer(cursor, encoding, table);
  }
  if (cursor.u8() != omitted) cursor.uleb();
  const std::uint8_t encoding = cursor.u8();
  Cursor sites = cursor.split(cursor.uleb());
  while (!sites.at_end()) {
    const std::uint64_t start = read_pointer(sites, encoding, table);
    const std::uint64_t size = read_pointer(sites, encoding, table);
    const std::uint64_t pad = read_pointer(sites, encoding, table);
    sites.uleb();
    // When clang splits a function, one part's table runs on into the next part's.
    if (!fits(start, size, frame.code.size())) break;
    if (pad != 0) pads.push_back(base + pad);
  }
  return !cursor.failed() && !sites.failed();
}

void add_named(symbols::Symbolizer& symbolizer, std::span<const CallFrames::Described> frames,
               Pieces& pieces) {
  std::vector<Symbol> symbols;
  symbolizer.symbol_table().for_each_starting_with("", [&](const Symbol& symbol) {
    if (symbol.kind == object::SymbolKind::function) symbols.push_back(symbol);
  });
  std::ranges::sort(symbols, [](const Symbol& a, const Symbol& b) {
    return a.address != b.address ? a.address < b.address : rank_of(a) < rank_of(b);
  });

  for (auto next = symbols.begin(); next != symbols.end();) {
    const Symbol& first = *next;
    Piece piece{.range = {first.address, first.address}, .is_entry = !is_part(first.name)};
    for (; next != symbols.end() && next->address == first.address; ++next) {
      piece.range.end = std::max(piece.range.end, next->address + next->size);
      piece.symbols.push_back(next->name);
      if (next->is_global) ++piece.global_count;
    }
    if (!pieces.all.empty() && pieces.all.back().range.contains(first.address)) {
      Piece& outer = pieces.all.back();
      if (piece.range.empty() && !first.is_global) continue;  // A label.
      outer.refusal = overlaps;
      outer.range.end = std::max(outer.range.end, piece.range.end);
      continue;
    }
    const auto frame = std::ranges::partition_point(
        frames, [&](const CallFrames::Described& it) { return it.code.begin < first.address; });
    if (piece.range.empty() && frame != frames.end() && frame->code.begin == first.address) {
      piece.range = frame->code;
    }
    if (is_own_code(symbolizer.module().file, piece.range)) {
      pieces.all.push_back(std::move(piece));
    } else if (piece.range.empty() && first.is_global && !is_start_up_code(first.name)) {
      pieces.unsized.push_back(first.name);
    }
  }
}

}  // namespace

const Piece* Pieces::holding(std::uint64_t address) const {
  const auto found = std::ranges::partition_point(
      all, [&](const Piece& piece) { return piece.range.end <= address; });
  return found != all.end() && found->range.contains(address) ? &*found : nullptr;
}

Pieces find_pieces(symbols::Symbolizer& symbolizer) {
  const object::ObjectFile& file = symbolizer.module().file;
  Arena arena;
  const std::span<const CallFrames::Described> frames = frames_of(file, arena);
  Pieces pieces;
  add_named(symbolizer, frames, pieces);

  std::vector<Piece> unnamed;
  auto named = pieces.all.begin();
  for (const CallFrames::Described& frame : frames) {
    while (named != pieces.all.end() && named->range.end <= frame.code.begin) ++named;
    const bool is_named = named != pieces.all.end() && named->range.begin < frame.code.end;
    if (!is_named) {
      const bool is_apart = unnamed.empty() || unnamed.back().range.end <= frame.code.begin;
      if (!is_apart || !is_own_code(file, frame.code)) continue;
      unnamed.push_back({.range = frame.code});
    }
    Piece& piece = is_named ? *named : unnamed.back();
    // At a function's entry, the stack holds nothing of its own but the return address.
    if (piece.range.begin == frame.code.begin && frame.first_offset != 8) piece.is_entry = false;
    if (frame.exception_table != 0 && !add_landing_pads(file, frame, pieces.landing_pads)) {
      piece.refusal = "its exception table is not understood";
    }
  }
  const std::vector<Piece> with_names = std::exchange(pieces.all, {});
  const auto start_of = [](const Piece& it) { return it.range.begin; };
  std::ranges::merge(with_names, unnamed, std::back_inserter(pieces.all), {}, start_of, start_of);
  std::vector<std::uint64_t>& pads = pieces.landing_pads;
  std::ranges::sort(pads);
  pads.erase(std::unique(pads.begin(), pads.end()), pads.end());
  return pieces;
}

std::vector<std::uint64_t> find_signal_returns(const object::ObjectFile& file) {
  using namespace std::string_view_literals;
  constexpr std::string_view code = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv;  // mov rax, 15; syscall
  std::vector<std::uint64_t> found;
  for (const object::Segment& segment : file.segments) {
    if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0) continue;
    const Bytes bytes = segment.stored;
    if (const void* place = memmem(bytes.data(), bytes.size(), code.data(), code.size())) {
      found.push_back(segment.addresses.begin +
                      (static_cast<const std::uint8_t*>(place) - bytes.data()));
    }
  }
  return found;
}

}  // namespace cairn::record::calls
