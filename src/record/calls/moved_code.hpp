// A module's moved code, and the map between it and the original, in both directions.
//
// The copy is the helpers, the tables for indirect jumps, and then the pieces in their old order.
// It divides into spans, each of which stands for some of the original.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/address.hpp"
#include "base/bytes.hpp"

namespace cairn::record::calls {

struct Span {
  enum class Kind : std::uint8_t {
    verbatim,    // Instructions of the same sizes as those from `original` on.
    jumps,       // They change no register, on the way to what `original` does.
    pushed,      // The rest of a call, whose return address has been pushed.
    probe,       //
    call_probe,  // A probe that works out the target of the call at `original`.
    jump_probe,  // The same for a jump, which it then makes.
  };

  std::uint32_t offset = 0;
  std::uint32_t original = 0;  // From `MovedCode::origin`.
  std::uint32_t done = 0;      // Of a probe: the offset from which its record is committed.
  Kind kind = Kind::verbatim;
  bool is_arrival = false;  // It runs on coming through a door, and not on a jump within the copy.
};

// Addresses are run-time ones.
struct MovedCode {
  // A run of the original, as it is in the file and as it is with its doors.
  struct Patch {
    std::uint64_t address;
    Bytes original;
    std::vector<std::uint8_t> bytes;
  };

  AddressRange copy;
  std::uint64_t origin = 0;
  std::vector<Span> spans;  // In order of both offset and original. The last only marks the end.
  std::vector<Patch> patches;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> holes;  // Sorted, each with its door.

  // `address` is in the copy's code.
  const Span& span_at(std::uint64_t address) const;

  // The offset in the copy at which to run `original`, which is among `within`.
  static std::uint32_t find(std::span<const Span> within, std::uint32_t original, bool arrives);

  // Where to go on for an address of the original. Nothing when that has not been moved.
  std::optional<std::uint64_t> way_in(std::uint64_t address) const;

  // Whether running the original at `address` would trap, rather than run a part of a door.
  bool traps_at(std::uint64_t address) const;

  // The door whose jump is at `address`, or `address` itself.
  std::uint64_t door_for(std::uint64_t address) const;

 private:
  const Patch* patch_at(std::uint64_t address) const;
};

inline constexpr std::uint8_t int3 = 0xcc;

}  // namespace cairn::record::calls
