// A function's variables as they lie in its frame, by which sanitizers name an address on a stack.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "abi/dwarf_types.hpp"
#include "symbols/declarations.hpp"

namespace cairn::report {

struct FrameSlot {
  std::string_view function;  // Its own, which may have been inlined.
  std::string_view name;
  symbols::SourceLine declared;
  std::optional<std::int64_t> offset;  // From the frame base.
  std::optional<std::uint64_t> size;
  std::optional<std::uint64_t> tag_offset;  // For HWASan.
};

// All of them, in scope or not.
std::vector<FrameSlot> frame_slots_of(const dwarf::Entry& function, dwarf::DebugInfo& debug_info,
                                      abi::DwarfTypes& types);

}  // namespace cairn::report
