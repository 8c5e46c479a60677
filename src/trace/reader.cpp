#include "trace/reader.hpp"

#include <algorithm>

#include "trace/chunk_file.hpp"
#include "trace/decoder.hpp"

namespace cairn::trace {

using format::ChunkKind;

struct Reader::State {
  State(int descriptor, std::string name) : file(descriptor, std::move(name)) {}

  void read_all_but_events() {
    for (std::uint64_t offset = format::file_header_size;; offset = chunk.end()) {
      const std::optional<ChunkFile::Chunk> found = file.chunk_at(offset);
      if (!found) return;
      chunk = *found;
      const format::ChunkHeader& header = chunk.header;
      decoder.require((header.kind == ChunkKind::start) == (offset == format::file_header_size));
      decoder.require(header.highest_thread <= format::most_threads);
      check();
      if (header.kind == ChunkKind::events) {
        step_count += header.steps;
        thread_count = std::max(thread_count, header.highest_thread);
        continue;
      }
      decoder.start_chunk(file.contents(chunk));
      switch (header.kind) {
        case ChunkKind::start: format::code_start(decoder, catalog); break;
        case ChunkKind::catalog: format::code_additions(decoder, catalog); break;
        case ChunkKind::ending: format::code(decoder, ending); break;
        default: decoder.require(false);
      }
      check();
    }
  }

  bool start_next_chunk() {
    while (const std::optional<ChunkFile::Chunk> found = file.chunk_at(next_chunk)) {
      chunk = *found;
      next_chunk = chunk.end();
      const format::ChunkHeader& header = chunk.header;
      const bool is_wanted = only_thread == 0 || (header.lowest_thread <= only_thread &&
                                                  only_thread <= header.highest_thread);
      if (header.kind != ChunkKind::events || !is_wanted) continue;
      decoder.start_chunk(file.contents(chunk));
      thread = 0;
      return true;
    }
    return false;
  }

  template <std::size_t... Indexes>
  void decode(std::size_t tag, std::index_sequence<Indexes...>) {
    decoder.require(
        ((tag == Indexes && (format::code(decoder, event.emplace<Indexes>()), true)) || ...));
  }

  void follow_calls() {
    std::vector<FunctionId>& calls = open_calls[thread];
    if (const auto* call = std::get_if<Call>(&event)) calls.push_back(call->function);
    depth = static_cast<std::uint32_t>(calls.size());
    function = calls.empty() ? none : calls.back();
    if (std::holds_alternative<Return>(event) || std::holds_alternative<Unwind>(event)) {
      if (calls.empty()) throw file.damage_at(chunk.offset);
      calls.pop_back();
    }
  }

  void check() const {
    if (decoder.cursor.failed()) throw file.damage_at(chunk.offset);
  }

  ChunkFile file;
  Catalog catalog;
  Ending ending;
  std::uint64_t step_count = 0;
  std::uint32_t thread_count = 0;

  format::Decoder decoder{catalog};
  ChunkFile::Chunk chunk;
  std::uint64_t next_chunk = 0;
  std::uint32_t only_thread = 0;
  std::vector<std::vector<FunctionId>> open_calls;  // By thread.

  Event event;
  std::uint32_t thread = 0;
  std::uint32_t depth = 0;
  FunctionId function = none;
};

Reader::Reader(int descriptor, std::string name)
    : state_(std::make_unique<State>(descriptor, std::move(name))) {
  state_->read_all_but_events();
  state_->open_calls.resize(state_->thread_count + std::size_t{1});
  rewind();
}

Reader::~Reader() = default;

const Catalog& Reader::catalog() const { return state_->catalog; }
const Ending& Reader::ending() const { return state_->ending; }
std::uint64_t Reader::step_count() const { return state_->step_count; }
std::uint32_t Reader::thread_count() const { return state_->thread_count; }
std::uint32_t Reader::thread() const { return state_->thread; }
std::uint32_t Reader::depth() const { return state_->depth; }
FunctionId Reader::function() const { return state_->function; }

void Reader::rewind(std::uint32_t only_thread) {
  state_->only_thread = only_thread;
  state_->next_chunk = format::file_header_size;
  state_->decoder.start_chunk({});
  for (std::vector<FunctionId>& calls : state_->open_calls) calls.clear();
}

const Event* Reader::next() {
  State& state = *state_;
  format::Decoder& decoder = state.decoder;
  for (;;) {
    if (decoder.cursor.at_end()) {
      if (state.start_next_chunk()) continue;
      return nullptr;
    }
    const std::uint8_t tag = decoder.cursor.u8();
    if (tag == format::thread_tag) {
      decoder.at_most(state.thread, state.thread_count);
    } else {
      state.decode(tag, std::make_index_sequence<std::variant_size_v<Event>>());
    }
    decoder.require(state.thread != 0);
    state.check();
    if (tag == format::thread_tag) continue;
    if (state.only_thread != 0 && state.thread != state.only_thread) continue;
    state.follow_calls();
    return &state.event;
  }
}

}  // namespace cairn::trace
