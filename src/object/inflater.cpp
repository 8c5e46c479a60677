#include "object/inflater.hpp"

#if CAIRN_HAS_ISAL
#include <isa-l/igzip_lib.h>
#endif

#include <algorithm>

namespace cairn::object {

const bool Inflater::is_available = CAIRN_HAS_ISAL;

bool Inflater::advance(std::uint64_t count) {
  return produce(output_.subspan(produced_, std::min(count, output_.size() - produced_)));
}

bool Inflater::pass(std::uint64_t count, std::span<std::uint8_t> scratch) {
  for (const std::uint64_t end = produced_ + count; produced_ < end;) {
    if (!produce(scratch.first(std::min(scratch.size(), end - produced_)))) return false;
  }
  return true;
}

#if CAIRN_HAS_ISAL

// The state holds its own copy of the latest 32 KB, which is all that a match may refer to.
void Inflater::resume_from(const Inflater& other) {
  *state_ = *other.state_;
  produced_ = other.produced_;
}

Inflater* Inflater::create(Bytes input, std::span<std::uint8_t> output, Arena& arena) {
  const std::span<inflate_state> state = arena.array<inflate_state>(1);
  return state.empty() ? nullptr : arena.make<Inflater>(input, output, state.data());
}

bool Inflater::produce(std::span<std::uint8_t> into) {
  inflate_state& state = *state_;
  if (produced_ == 0) {
    isal_inflate_init(&state);
    state.crc_flag = ISAL_ZLIB;
    state.next_in = const_cast<std::uint8_t*>(input_.data());
  }
  const auto input_left = static_cast<std::uint64_t>(input_.data() + input_.size() - state.next_in);
  state.avail_in = static_cast<std::uint32_t>(std::min<std::uint64_t>(input_left, INT32_MAX));
  state.next_out = into.data();
  state.avail_out = static_cast<std::uint32_t>(into.size());
  if (isal_inflate(&state) != ISAL_DECOMP_OK || state.avail_out != 0) return false;
  produced_ += into.size();
  return produced_ < output_.size() || state.block_state == ISAL_BLOCK_FINISH;
}

#else

Inflater* Inflater::create(Bytes, std::span<std::uint8_t>, Arena&) { return nullptr; }
void Inflater::resume_from(const Inflater&) {}
bool Inflater::produce(std::span<std::uint8_t>) { return false; }

#endif

}  // namespace cairn::object
