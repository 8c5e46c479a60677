// A zlib stream (RFC 1950), inflated a step at a time by ISA-L, which allocates nothing.
#pragma once

#include <cstdint>
#include <span>

#include "base/arena.hpp"
#include "base/bytes.hpp"

struct inflate_state;

namespace cairn::object {

class Inflater {
 public:
  // False in a library built without ISA-L.
  static const bool is_available;

  // Null when the arena is exhausted. The stream must fill `output` exactly.
  static Inflater* create(Bytes input, std::span<std::uint8_t> output, Arena& arena);

  // Another for the same stream.
  Inflater* spare(Arena& arena) const { return create(input_, output_, arena); }

  Inflater(Bytes input, std::span<std::uint8_t> output, inflate_state* state)
      : input_(input), output_(output), state_(state) {}

  // Produces `count` more bytes, or all that are left. False when the stream is damaged; the
  // checksum can tell only on the last step.
  bool advance(std::uint64_t count);

  // The same, but the bytes go through `scratch` and the output is left untouched.
  bool pass(std::uint64_t count, std::span<std::uint8_t> scratch);

  // Makes this go on from where `other`, which inflates the same stream, is now.
  void resume_from(const Inflater& other);

  std::uint64_t produced() const { return produced_; }

 private:
  bool produce(std::span<std::uint8_t> into);

  Bytes input_;
  std::span<std::uint8_t> output_;
  [[maybe_unused]] inflate_state* state_;  // Unused in a build without ISA-L.
  std::uint64_t produced_ = 0;
};

}  // namespace cairn::object
