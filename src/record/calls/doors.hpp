// What becomes of code once it has been copied.
//
// Return addresses stay real, so control keeps coming back to the original: to a function's entry,
// to the instruction after a call, to a landing pad. Each such place becomes a door, a jump into
// the copy. A call stays where it is, since only a real call keeps returns predicted. Every other
// byte becomes int3, so whatever arrives unforeseen traps, and Cairn moves it to the copy.
//
// A jump takes five bytes. A door with two to four is a short jump to a hole, which is five of the
// dead bytes nearby. One with a single byte, as after `call; ret` in unpadded code, takes the next
// door's opcode for its displacement, if that leads to a hole. Otherwise it is left to its int3.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "record/calls/pieces.hpp"

namespace cairn::record::calls {

inline constexpr std::uint8_t long_jump_opcode = 0xe9;
inline constexpr std::uint8_t short_jump_opcode = 0xeb;

struct Door {
  std::uint64_t address = 0;
  std::uint64_t jump = 0;  // Where its long jump is: here, in a hole, or 0.
};

class Doors {
 public:
  // `moved` are among `pieces`, in order. There is at least one.
  Doors(const Pieces& pieces, std::span<const Piece* const> moved);

  // In order of address.
  std::span<const Door> all() const { return doors_; }

  // Otherwise a door has taken some of its bytes.
  bool keeps(const Transfer& call) const { return has_only(call.address, call.size, Use::call); }

 private:
  enum class Use : std::uint8_t { dead, call, taken };

  void find(const Pieces& pieces, const Piece& piece);
  void claim(std::size_t index);
  void lean_on(Door& door, Door& next);
  bool take(std::uint64_t address, std::size_t size, Use most);
  void dig(Door& door);
  bool dig_through(Door& door, Use most);
  bool has_only(std::uint64_t address, std::size_t size, Use use) const;
  std::span<Use> at(std::uint64_t address, std::size_t size);

  std::uint64_t base_;
  std::vector<Use> uses_;  // Of each byte from `base_` on.
  std::vector<Door> doors_;
};

}  // namespace cairn::record::calls
