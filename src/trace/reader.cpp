#include "trace/reader.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "trace/chunk_file.hpp"
#include "trace/decoder.hpp"
#include "trace/form_reader.hpp"

namespace cairn::trace {

using format::ChunkKind;

namespace {

enum class Choice : std::uint8_t { inherited, chosen, skipped };

struct OpenCalls {
  std::vector<FunctionId> shown;
  std::size_t hidden_outside = 0;  // Around those that are shown.
  std::size_t hidden_inside = 0;   // In a call that is skipped or too deep.
};

bool matches_any(const std::vector<std::string>& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const std::string& it) { return matches(it, name); });
}

}  // namespace

bool matches(const std::string& pattern, const std::string& name) {
  return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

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
        event_chunks.push_back(chunk);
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
    while (next_chunk < event_chunks.size()) {
      chunk = event_chunks[next_chunk++];
      const format::ChunkHeader& header = chunk.header;
      const bool is_wanted = only_thread == 0 || (header.lowest_thread <= only_thread &&
                                                  only_thread <= header.highest_thread);
      if (!is_wanted) continue;
      if (listener) {
        const std::size_t read = chunks_read++ % event_chunks.size();
        listener(static_cast<double>(read) / static_cast<double>(event_chunks.size()));
      }
      decoder.start_chunk(file.contents(chunk));
      forms.start_chunk();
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

  // False for the call or end of one that is hidden.
  bool follow_calls() {
    OpenCalls& calls = open_calls[thread];
    if (const auto* call = std::get_if<Call>(&event)) {
      const Choice choice = choices[call->function];
      if (calls.hidden_inside > 0 || choice == Choice::skipped ||
          calls.shown.size() >= filter.depth) {
        ++calls.hidden_inside;
        return false;
      }
      if (choice == Choice::inherited && calls.shown.empty()) {
        ++calls.hidden_outside;
        return false;
      }
      calls.shown.push_back(call->function);
    }
    depth = static_cast<std::uint32_t>(calls.shown.size());
    function = calls.shown.empty() ? none : calls.shown.back();
    if (!std::holds_alternative<Return>(event) && !std::holds_alternative<Unwind>(event)) {
      return true;
    }
    if (calls.hidden_inside == 0 && !calls.shown.empty()) {
      calls.shown.pop_back();
      return true;
    }
    std::size_t& hidden = calls.hidden_inside > 0 ? calls.hidden_inside : calls.hidden_outside;
    if (hidden-- == 0) throw file.damage_at(chunk.offset);
    return false;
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
  format::FormReader forms;
  ChunkFile::Chunk chunk;
  std::vector<ChunkFile::Chunk> event_chunks;
  std::size_t next_chunk = 0;
  std::size_t chunks_read = 0;
  std::function<void(double)> listener;

  CallFilter filter;
  std::vector<Choice> choices;  // By function.
  std::uint32_t only_thread = 0;
  std::vector<OpenCalls> open_calls;  // By thread.

  Event event;
  std::uint32_t thread = 0;
  std::uint32_t depth = 0;
  FunctionId function = none;
};

Reader::Reader(int descriptor, std::string name)
    : state_(std::make_unique<State>(descriptor, std::move(name))) {
  state_->read_all_but_events();
  state_->open_calls.resize(state_->thread_count + std::size_t{1});
  narrow({});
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

void Reader::narrow(const CallFilter& filter) {
  state_->filter = filter;
  state_->choices.clear();
  for (const Function& function : state_->catalog.functions) {
    Choice choice = Choice::inherited;
    if (filter.only.empty() || matches_any(filter.only, function.name)) choice = Choice::chosen;
    if (matches_any(filter.skip, function.name)) choice = Choice::skipped;
    state_->choices.push_back(choice);
  }
}

void Reader::on_progress(std::function<void(double)> listener) {
  state_->listener = std::move(listener);
}

void Reader::rewind(std::uint32_t only_thread) {
  State& state = *state_;
  state.only_thread = only_thread != 0 ? only_thread : state.filter.thread;
  const bool is_hidden = state.filter.thread != 0 && state.filter.thread != state.only_thread;
  state.next_chunk = is_hidden ? state.event_chunks.size() : 0;
  state.decoder.start_chunk({});

  // Reading thread by thread must not cost the square of their number.
  if (only_thread == 0) std::ranges::fill(state.open_calls, OpenCalls{});
  if (only_thread < state.open_calls.size()) state.open_calls[only_thread] = {};
}

const Event* Reader::next() {
  State& state = *state_;
  format::Decoder& decoder = state.decoder;
  for (;;) {
    if (decoder.cursor.at_end()) {
      if (state.start_next_chunk()) continue;
      return nullptr;
    }
    const std::uint64_t tag = decoder.cursor.uleb();
    if (tag >= format::first_form_tag) {
      state.forms.read(decoder, tag, state.event);
    } else if (tag == format::form_tag) {
      state.forms.define(decoder);
    } else if (tag == format::times_tag) {
      state.forms.read_times(decoder);
    } else if (tag == format::thread_tag) {
      decoder.at_most(state.thread, state.thread_count);
    } else {
      state.decode(tag, std::make_index_sequence<std::variant_size_v<Event>>());
    }
    const bool is_event = tag < format::times_tag || tag >= format::first_form_tag;
    decoder.require(state.thread != 0 || !is_event);
    state.check();
    if (!is_event) continue;
    if (state.only_thread != 0 && state.thread != state.only_thread) continue;
    if (state.follow_calls()) return &state.event;
  }
}

}  // namespace cairn::trace
