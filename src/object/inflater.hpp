// A compressed stream, inflated a step at a time and without malloc: zlib (RFC 1950) by ISA-L,
// zstd (RFC 8878) by libzstd, and xz by liblzma. The library may be built without any of them.
#pragma once

#include <cstdint>
#include <span>

#include "object/object_file.hpp"

namespace cairn::object {

class Inflater {
 public:
  static bool can_read(Compression compression);

  // Null when the arena is exhausted. The stream must fill `output` exactly.
  static Inflater* create(Compression compression, Bytes input, std::span<std::uint8_t> output,
                          Arena& arena);

  Inflater(Compression compression, Bytes input, std::span<std::uint8_t> output, void* state)
      : compression_(compression), input_(input), output_(output), state_(state) {}

  // Produces `count` more bytes, or all that are left; zstd goes on to the end of a block. False
  // when the stream is damaged; the checksum can tell only on the last step.
  bool advance(std::uint64_t count);

  std::uint64_t produced() const { return produced_; }

  // The rest is for zlib alone, as zstd reads its own earlier output.
  bool can_drop_output() const { return compression_ == Compression::zlib; }

  // Another for the same stream.
  Inflater* spare(Arena& arena) const { return create(compression_, input_, output_, arena); }

  // Like `advance`, but the bytes go through `scratch` and the output is left untouched.
  bool pass(std::uint64_t count, std::span<std::uint8_t> scratch);

  // Makes this go on from where `other`, which inflates the same stream, is now.
  void resume_from(const Inflater& other);

 private:
  bool produce_zlib(std::span<std::uint8_t> into);
  bool produce_zstd(std::uint64_t end);

  Compression compression_;
  Bytes input_;
  std::span<std::uint8_t> output_;
  [[maybe_unused]] void* state_;
  std::uint64_t produced_ = 0;
};

// A whole xz stream, which does not say its size first. Empty when it is damaged or too large.
Bytes inflate_xz(Bytes input, Arena& arena);

}  // namespace cairn::object
