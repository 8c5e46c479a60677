#include "trace/writer.hpp"

#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <deque>
#include <future>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "trace/encoder.hpp"
#include "trace/forms.hpp"

namespace cairn::trace {

using format::ChunkHeader;
using format::ChunkKind;

struct Writer::State {
  // Whole chunks, from a place where the trace may start.
  struct Stretch {
    std::string open_calls;
    std::string events;
  };

  State(int file, std::string file_name, const Catalog& catalog)
      : descriptor(file),
        name(std::move(file_name)),
        events(catalog),
        times(catalog),
        others(catalog) {
    if (!compressor) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(compressor.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(compressor.get(), ZSTD_c_checksumFlag, 1);
  }

  void put(std::string_view bytes) {
    if (!write_all(descriptor, bytes)) give_up(system_failure("cannot write", name));
    written += static_cast<off_t>(bytes.size());
  }

  // The part of a chunk that did fit makes room for an ending.
  [[noreturn]] void give_up(const Failure& failure) {
    if (is_started && ftruncate(descriptor, written) == 0) {
      others.start_chunk();
      format::code(others, Ending{.explanation = concatenate(
                                      "The trace ends here, as Cairn failed: ", failure.what())});
      const std::string_view chunk = pack({.kind = ChunkKind::ending}, others);
      if (lseek(descriptor, written, SEEK_SET) == written) write_all(descriptor, chunk);
    }
    throw failure;
  }

  void put_chunk(ChunkHeader header, format::Encoder& encoder) {
    const std::string_view chunk = pack(header, encoder);
    if (held == nullptr || header.kind != ChunkKind::events) return put(chunk);
    *held += chunk;
  }

  std::string_view pack(ChunkHeader header, format::Encoder& encoder) {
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
    encoder.start_chunk();
    return {buffer.data(), sizeof header + size};
  }

  void put_events() {
    const ChunkHeader header = std::exchange(pending, {.kind = ChunkKind::events});
    if (times.bytes().empty()) return put_chunk(header, events);
    others.number(format::times_tag);
    others.text(times.bytes());
    others.append(events.bytes());
    times.start_chunk();
    events.start_chunk();
    if (held != nullptr) return put_chunk(header, others);
    // Compressing calls takes nearly as long as encoding them, so the two overlap.
    packing = std::async(std::launch::async, [this, header] { put_chunk(header, others); });
  }

  // Until this returns, `others`, the compressor and the file are the other thread's.
  void await_packing() {
    if (packing.valid()) packing.get();
  }

  void turn_to(std::uint32_t next) {
    pending.lowest_thread = thread == 0 ? next : std::min(pending.lowest_thread, next);
    pending.highest_thread = std::max(pending.highest_thread, next);
    thread = next;
    events.number(format::thread_tag, next);
  }

  void drop_oldest() {
    std::uint64_t size = 0;
    for (const Stretch& stretch : stretches) size += stretch.events.size();
    while (stretches.size() > 2 && size + stretches.front().open_calls.size() > kept_size) {
      size -= stretches.front().events.size();
      stretches.pop_front();
    }
  }

  void put_catalog() {
    await_packing();
    if (!is_started) {
      format::code_start(others, *others.catalog);
      put_chunk({.kind = ChunkKind::start}, others);
      is_started = true;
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
  format::Encoder times;  // Of those events that have forms.
  format::Encoder others;
  ChunkHeader pending{.kind = ChunkKind::events};
  std::uint32_t thread = 0;  // Of the latest event in the pending chunk.
  bool is_started = false;
  off_t written = 0;
  std::size_t full_chunk = 256 << 10;

  std::uint64_t chunk_number = 1;  // Of the pending chunk.
  std::uint64_t next_tag = format::first_form_tag;

  std::uint64_t kept_size = 0;
  std::deque<Stretch> stretches;
  std::string* held = nullptr;  // Where chunks of events go in place of the file.

  std::future<void> packing;  // Last, so that it ends before the rest is destroyed.
};

Writer::Writer(int descriptor, std::string name, const Catalog& catalog)
    : state_(std::make_unique<State>(descriptor, std::move(name), catalog)) {
  std::string header(format::magic);
  header.append(reinterpret_cast<const char*>(&format::version), sizeof format::version);
  state_->put(header);
}

Writer::~Writer() = default;

void Writer::write(std::uint32_t thread, const Event& event) {
  State& state = *state_;
  if (thread != state.thread) state.turn_to(thread);
  if (std::holds_alternative<Step>(event)) ++state.pending.steps;
  state.events.number(event.index());
  std::visit([&](const auto& fields) { format::code(state.events, fields); }, event);
  if (state.events.bytes().size() >= state.full_chunk) flush();
}

// Every event takes at least one of the `size` bytes.
inline Burst Writer::lend(std::size_t size) {
  State& state = *state_;
  Burst burst;
  burst.chunk_ = state.chunk_number;
  burst.next_ = state.events.room_for(size);
  burst.end_ = burst.next_ + size;
  burst.next_time_ = state.times.room_for(size * format::Encoder::longest_number);
  burst.time_ = state.events.previous.time;
  return burst;
}

inline void Writer::take_back(const Burst& burst) {
  State& state = *state_;
  state.events.fill_up_to(burst.next_);
  state.times.fill_up_to(burst.next_time_);
  state.events.previous.time = burst.time_;
}

Burst Writer::start_burst(std::uint32_t thread) {
  constexpr std::size_t longest = 4096;
  return lend(thread == state_->thread ? std::min(longest, state_->full_chunk) : 0);
}

void Writer::end_burst(const Burst& burst) {
  take_back(burst);
  if (state_->events.bytes().size() >= state_->full_chunk) flush();
}

void Writer::write(std::uint32_t thread, Series& series, std::uint64_t time,
                   const std::uint64_t* words, std::span<const Extent> reached) {
  State& state = *state_;
  format::Encoder& events = state.events;
  if (thread != state.thread) [[unlikely]] {
    state.turn_to(thread);
  }
  if (series.chunk_ != state.chunk_number) [[unlikely]] {
    series.chunk_ = state.chunk_number;
    series.tag_ = state.next_tag++;
    for (Series::Word& word : series.words_) word.last = 0;
    events.number(format::form_tag);
    format::code(events, series.form_);
  }
  Burst burst = lend(series.longest_);
  burst.put(series, time, words);
  take_back(burst);
  if (series.form_.has_reached) format::code_list(events, reached);
  if (events.bytes().size() >= state.full_chunk) flush();
}

void Writer::keep_last(std::uint64_t size) {
  flush();
  State& state = *state_;
  state.await_packing();
  state.kept_size = size;
  state.full_chunk = std::min<std::uint64_t>(state.full_chunk, size / 8);
  state.held = &state.stretches.emplace_back().events;
}

void Writer::offer_start(const std::function<void()>& write_open_calls) {
  State& state = *state_;
  if (state.held == nullptr) return;
  // Under a very deep stack, restating it must not become most of the work.
  if (state.held->size() <= std::max(state.kept_size / 8, state.stretches.back().open_calls.size()))
    return;
  flush();
  State::Stretch& stretch = state.stretches.emplace_back();
  state.held = &stretch.open_calls;
  write_open_calls();
  flush();
  state.held = &stretch.events;
  state.drop_oldest();
}

void Writer::flush() {
  State& state = *state_;
  state.put_catalog();
  if (std::exchange(state.thread, 0) == 0) return;
  ++state.chunk_number;
  state.next_tag = format::first_form_tag;
  state.put_events();
}

void Writer::finish(const Ending& ending) {
  flush();
  state_->await_packing();
  state_->drop_oldest();
  if (state_->held != nullptr) state_->put(state_->stretches.front().open_calls);
  for (const State::Stretch& stretch : state_->stretches) state_->put(stretch.events);
  format::code(state_->others, ending);
  state_->put_chunk({.kind = ChunkKind::ending}, state_->others);
}

}  // namespace cairn::trace
