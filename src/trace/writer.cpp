#include "trace/writer.hpp"

#include <zstd.h>

#include <algorithm>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "trace/encoder.hpp"

namespace cairn::trace {

using format::ChunkHeader;
using format::ChunkKind;

struct Writer::State {
  State(int file, std::string file_name, const Catalog& catalog)
      : descriptor(file), name(std::move(file_name)), events(catalog), others(catalog) {
    if (!compressor) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(compressor.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(compressor.get(), ZSTD_c_checksumFlag, 1);
  }

  void put(std::string_view bytes) const {
    if (!write_all(descriptor, bytes)) throw system_failure("cannot write", name);
  }

  void put_chunk(ChunkHeader header, format::Encoder& encoder) {
    const Bytes bytes = encoder.bytes();
    if (bytes.size() > format::largest_chunk) {
      throw Failure(Error{.cause = "cannot hold more than 256 MB in one piece", .file = name});
    }
    const std::size_t room = ZSTD_compressBound(bytes.size());
    if (buffer.size() < sizeof header + room) buffer.resize(sizeof header + room);
    const std::size_t size =
        ZSTD_compress2(compressor.get(), &buffer[sizeof header], room, bytes.data(), bytes.size());
    if (ZSTD_isError(size) != 0)
      throw Failure(Error{.cause = ZSTD_getErrorName(size), .file = name});
    header.size = static_cast<std::uint32_t>(size);
    header.check = header.expected_check();
    std::memcpy(buffer.data(), &header, sizeof header);
    put({buffer.data(), sizeof header + size});
    encoder.start_chunk();
  }

  void put_catalog() {
    if (!std::exchange(is_started, true)) {
      format::code_start(others, *others.catalog);
      put_chunk({.kind = ChunkKind::start}, others);
    }
    const format::Counts before = others.counts;
    format::code_additions(others, *others.catalog);
    if (others.counts != before) put_chunk({.kind = ChunkKind::catalog}, others);
    others.start_chunk();
  }

  int descriptor;
  std::string name;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string buffer;
  format::Encoder events;
  format::Encoder others;
  ChunkHeader pending{.kind = ChunkKind::events};
  std::uint32_t thread = 0;  // Of the latest event in the pending chunk.
  bool is_started = false;
};

Writer::Writer(int descriptor, std::string name, const Catalog& catalog)
    : state_(std::make_unique<State>(descriptor, std::move(name), catalog)) {
  std::string header(format::magic);
  header.append(reinterpret_cast<const char*>(&format::version), sizeof format::version);
  state_->put(header);
}

Writer::~Writer() = default;

void Writer::write(std::uint32_t thread, const Event& event) {
  constexpr std::size_t full_chunk = 256 << 10;

  State& state = *state_;
  ChunkHeader& header = state.pending;
  if (thread != state.thread) {
    header.lowest_thread = state.thread == 0 ? thread : std::min(header.lowest_thread, thread);
    header.highest_thread = std::max(header.highest_thread, thread);
    state.thread = thread;
    state.events.number(format::thread_tag, thread);
  }
  if (std::holds_alternative<Step>(event)) ++header.steps;
  state.events.number(event.index());
  std::visit([&](const auto& fields) { format::code(state.events, fields); }, event);
  if (state.events.bytes().size() >= full_chunk) flush();
}

void Writer::flush() {
  State& state = *state_;
  state.put_catalog();
  if (std::exchange(state.thread, 0) == 0) return;
  state.put_chunk(std::exchange(state.pending, {.kind = ChunkKind::events}), state.events);
}

void Writer::finish(const Ending& ending) {
  flush();
  format::code(state_->others, ending);
  state_->put_chunk({.kind = ChunkKind::ending}, state_->others);
}

}  // namespace cairn::trace
