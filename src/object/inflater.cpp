#include "object/inflater.hpp"

#if CAIRN_HAS_ISAL
#include <isa-l/igzip_lib.h>
#endif
#if CAIRN_HAS_LZMA
#include <lzma.h>
#endif
#if CAIRN_HAS_ZSTD
#define ZSTD_STATIC_LINKING_ONLY  // For a context in our own memory, and for single blocks.
#define ZSTD_DISABLE_DEPRECATE_WARNINGS
#include <zstd.h>
#endif

#include <algorithm>

namespace cairn::object {

bool Inflater::can_read(Compression compression) {
  return (compression == Compression::zlib && CAIRN_HAS_ISAL != 0) ||
         (compression == Compression::zstd && CAIRN_HAS_ZSTD != 0);
}

Inflater* Inflater::create(Compression compression, Bytes input, std::span<std::uint8_t> output,
                           Arena& arena) {
  void* state = nullptr;
#if CAIRN_HAS_ISAL
  if (compression == Compression::zlib) state = arena.allocate(sizeof(inflate_state));
#endif
#if CAIRN_HAS_ZSTD
  if (compression == Compression::zstd) {
    void* memory = arena.allocate(ZSTD_estimateDCtxSize());
    if (memory != nullptr) state = ZSTD_initStaticDCtx(memory, ZSTD_estimateDCtxSize());
    if (state != nullptr) ZSTD_decompressBegin(static_cast<ZSTD_DCtx*>(state));
  }
#endif
  return state != nullptr ? arena.make<Inflater>(compression, input, output, state) : nullptr;
}

bool Inflater::advance(std::uint64_t count) {
  count = std::min(count, output_.size() - produced_);
  return compression_ == Compression::zstd ? produce_zstd(produced_ + count)
                                           : produce_zlib(output_.subspan(produced_, count));
}

bool Inflater::pass(std::uint64_t count, std::span<std::uint8_t> scratch) {
  for (const std::uint64_t end = produced_ + count; produced_ < end;) {
    if (!produce_zlib(scratch.first(std::min(scratch.size(), end - produced_)))) return false;
  }
  return true;
}

#if CAIRN_HAS_ISAL

// The state holds its own copy of the latest 32 KB, which is all that a match may refer to.
void Inflater::resume_from(const Inflater& other) {
  *static_cast<inflate_state*>(state_) = *static_cast<const inflate_state*>(other.state_);
  produced_ = other.produced_;
}

bool Inflater::produce_zlib(std::span<std::uint8_t> into) {
  auto& state = *static_cast<inflate_state*>(state_);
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

void Inflater::resume_from(const Inflater&) {}
bool Inflater::produce_zlib(std::span<std::uint8_t>) { return false; }

#endif
#if CAIRN_HAS_ZSTD

bool Inflater::produce_zstd(std::uint64_t end) {
  auto* context = static_cast<ZSTD_DCtx*>(state_);
  for (;;) {
    const std::size_t wanted = ZSTD_nextSrcSizeToDecompress(context);
    if (produced_ >= end && (produced_ < output_.size() || wanted == 0)) return true;
    if (input_.empty() || wanted > input_.size()) return false;
    if (wanted == 0) {  // lld and mold compress in parallel, into many frames.
      ZSTD_decompressBegin(context);
      continue;
    }
    const std::span<std::uint8_t> room = output_.subspan(produced_);
    const std::size_t size =
        ZSTD_decompressContinue(context, room.data(), room.size(), input_.data(), wanted);
    if (ZSTD_isError(size) != 0) return false;
    input_ = input_.subspan(wanted);
    produced_ += size;
  }
}

#else

bool Inflater::produce_zstd(std::uint64_t) { return false; }

#endif
#if CAIRN_HAS_LZMA

Bytes inflate_xz(Bytes input, Arena& arena) {
  constexpr std::uint64_t largest = 256 << 20;
  Arena scratch;
  const lzma_allocator allocator{
      .alloc = [](void* from, std::size_t count,
                  std::size_t size) { return static_cast<Arena*>(from)->allocate(count * size); },
      .free = [](void*, void*) {},
      .opaque = &scratch};
  // Untouched room costs nothing.
  const std::span<std::uint8_t> room =
      scratch.array<std::uint8_t>(std::min(largest, input.size() * 1000));
  std::uint64_t memory_limit = largest;
  std::size_t read = 0;
  std::size_t written = 0;
  const lzma_ret result =
      lzma_stream_buffer_decode(&memory_limit, 0, &allocator, input.data(), &read, input.size(),
                                room.data(), &written, room.size());
  return result == LZMA_OK ? arena.copy_array<std::uint8_t>(room.first(written)) : Bytes{};
}

#else

Bytes inflate_xz(Bytes, Arena&) { return {}; }

#endif

}  // namespace cairn::object
