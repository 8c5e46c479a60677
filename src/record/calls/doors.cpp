#include "record/calls/doors.hpp"

#include <algorithm>

namespace cairn::record::calls {
namespace {

constexpr std::size_t long_jump = 5;
constexpr std::size_t short_jump = 2;
constexpr std::size_t margin = 256;  // Around the pieces, so that a search needs no bounds.

bool needs_hole(const Door& door) { return door.jump == door.address + short_jump; }

}  // namespace

Doors::Doors(const Pieces& pieces, std::span<const Piece* const> moved)
    : base_(moved.front()->range.begin - margin),
      uses_(moved.back()->range.end + margin - base_, Use::taken) {
  for (const Piece* piece : moved) find(pieces, *piece);
  for (std::size_t index = 0; index < doors_.size(); ++index) claim(index);
  for (std::size_t index = 1; index < doors_.size(); ++index) {
    Door& door = doors_[index - 1];
    if (doors_[index].address == door.address + 1) lean_on(door, doors_[index]);
  }
  for (Door& door : doors_) {
    if (needs_hole(door)) dig(door);
  }
}

std::span<Doors::Use> Doors::at(std::uint64_t address, std::size_t size) {
  return std::span(uses_).subspan(address - base_, size);
}

bool Doors::has_only(std::uint64_t address, std::size_t size, Use use) const {
  return std::ranges::all_of(std::span(uses_).subspan(address - base_, size),
                             [use](Use each) { return each == use; });
}

void Doors::find(const Pieces& pieces, const Piece& piece) {
  const AddressRange range = piece.range;
  std::ranges::fill(at(range.begin, range.size() + piece.padding), Use::dead);
  const auto first = static_cast<std::ptrdiff_t>(doors_.size());
  doors_.push_back({range.begin});
  for (const Transfer& transfer : piece.transfers) {
    if (!transfer.is_call()) continue;
    std::ranges::fill(at(transfer.address, transfer.size), Use::call);
    if (transfer.end() < range.end) doors_.push_back({transfer.end()});
  }
  for (const auto* places : {&pieces.landing_pads, &pieces.labels}) {
    auto place = std::ranges::lower_bound(*places, range.begin);
    for (; place != places->end() && *place < range.end; ++place) doors_.push_back({*place});
  }
  std::ranges::sort(doors_.begin() + first, doors_.end(), {}, &Door::address);
  const auto is_same = [](const Door& a, const Door& b) { return a.address == b.address; };
  doors_.erase(std::unique(doors_.begin() + first, doors_.end(), is_same), doors_.end());
}

// A door that needs a hole, or would spare a call by one, is marked by a jump that cannot be.
void Doors::claim(std::size_t index) {
  Door& door = doors_[index];
  const std::span<Use> bytes = at(door.address, long_jump);
  auto room = static_cast<std::size_t>(std::ranges::find(bytes, Use::taken) - bytes.begin());
  if (index + 1 < doors_.size()) room = std::min(room, doors_[index + 1].address - door.address);
  const bool spares_call =
      has_only(door.address, short_jump, Use::dead) && !has_only(door.address, room, Use::dead);
  const std::size_t size =
      room == long_jump && !spares_call ? long_jump : std::min(room, short_jump);
  std::ranges::fill(bytes.first(size), Use::taken);
  if (size == long_jump) door.jump = door.address;
  if (size == short_jump) door.jump = door.address + short_jump;
}

void Doors::lean_on(Door& door, Door& next) {
  const auto lands_by = [&](std::uint8_t opcode) {
    const std::uint64_t hole = door.address + short_jump + static_cast<std::int8_t>(opcode);
    if (take(hole, long_jump, Use::call)) door.jump = hole;
    return door.jump != 0;
  };
  if (needs_hole(next)) dig(next);
  const bool is_long = next.jump == next.address;
  if (next.jump == 0 || (is_long && lands_by(long_jump_opcode))) return;
  if (!lands_by(short_jump_opcode) || !is_long) return;
  Door shortened{next.address};
  dig(shortened);
  if (shortened.jump != 0) {
    next = shortened;
  } else {
    door.jump = 0;
  }
}

bool Doors::take(std::uint64_t address, std::size_t size, Use most) {
  const std::span<Use> bytes = at(address, size);
  if (std::ranges::max(bytes) > most) return false;
  std::ranges::fill(bytes, Use::taken);
  return true;
}

void Doors::dig(Door& door) {
  if (!dig_through(door, Use::dead) && !dig_through(door, Use::call)) door.jump = 0;
}

bool Doors::dig_through(Door& door, Use most) {
  const std::uint64_t from = door.address + short_jump;
  if (take(from, long_jump - short_jump, most)) {
    door.jump = door.address;
    return true;
  }
  // Bytes behind are of least use to the doors still to come.
  for (std::uint64_t hole = from + INT8_MIN; hole != from + INT8_MAX; ++hole) {
    if (!take(hole, long_jump, most)) continue;
    door.jump = hole;
    return true;
  }
  return false;
}

}  // namespace cairn::record::calls
