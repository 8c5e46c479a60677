#include "record/calls/moved_code.hpp"

#include <algorithm>

namespace cairn::record::calls {

const Span& MovedCode::span_at(std::uint64_t address) const {
  return *(std::ranges::upper_bound(spans, address - copy.begin, {}, &Span::offset) - 1);
}

std::uint32_t MovedCode::find(std::span<const Span> within, std::uint32_t original, bool arrives) {
  auto span = std::ranges::lower_bound(within, original, {}, &Span::original);
  while (!arrives && span != within.end() && span->original == original && span->is_arrival) ++span;
  if (span != within.end() && span->original == original) return span->offset;
  --span;
  return span->offset + (original - span->original);
}

const MovedCode::Patch* MovedCode::patch_at(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(patches, address, {}, &Patch::address);
  if (after == patches.begin()) return nullptr;
  const Patch& patch = *(after - 1);
  return address - patch.address < patch.bytes.size() ? &patch : nullptr;
}

std::optional<std::uint64_t> MovedCode::way_in(std::uint64_t address) const {
  if (patch_at(address) == nullptr) return {};
  const std::uint64_t place =
      copy.begin + find(spans, static_cast<std::uint32_t>(address - origin), true);
  // Otherwise it is in padding, or in the middle of an instruction.
  const Span& span = span_at(place);
  const std::uint64_t within =
      span.kind == Span::Kind::verbatim ? place - copy.begin - span.offset : 0;
  if (origin + span.original + within != address) return {};
  return place;
}

bool MovedCode::traps_at(std::uint64_t address) const {
  const Patch* patch = patch_at(address);
  return patch != nullptr && patch->bytes[address - patch->address] == int3;
}

std::uint64_t MovedCode::door_for(std::uint64_t address) const {
  const auto hole = std::ranges::lower_bound(holes, std::pair(address, std::uint64_t{0}));
  return hole != holes.end() && hole->first == address ? hole->second : address;
}

}  // namespace cairn::record::calls
