#include "runtime/resolve.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "base/file.hpp"
#include "runtime/keep.hpp"
#include "runtime/origin.hpp"
#include "runtime/pool.hpp"
#include "runtime/resolver.hpp"

namespace cairn {
namespace runtime {
namespace {

// A Frame is seven times the size of an address, and a stack may have been given gigabytes.
constexpr std::size_t most_addresses_shown = 1 << 20;
constexpr std::size_t shown_at_each_end = 1 << 12;

std::span<const Frame> known_frames(const Trace& trace, std::size_t index, Arena& spill) {
  const Origin& origin = Origin::of(trace, index);
  if (origin.module() == nullptr) return {};
  return frames_at(*origin.module(), origin.code_address(trace[index]), spill);
}

// The frames of `count` addresses from `first`, in the memory that `make_room(size)` gives.
template <typename MakeRoom>
std::span<Frame> frames_of(const Trace& trace, std::size_t first, std::size_t count, bool has_names,
                           MakeRoom make_room) {
  Arena spill;
  const Scratch<std::span<const Frame>> known(count);
  std::size_t total = 0;
  for (std::size_t index = 0; index < known.size(); ++index) {
    known[index] = has_names ? known_frames(trace, first + index, spill) : std::span<const Frame>();
    total += std::max<std::size_t>(known[index].size(), 1);
  }
  const std::span<Frame> frames = make_room(total);
  Frame* next = frames.data();
  for (std::size_t index = 0; index < known.size() && !frames.empty(); ++index) {
    static constexpr Frame unknown{
        .function = "", .signature = "", .symbol = "", .module = "", .file = ""};
    const LoadedModule* module = Origin::of(trace, first + index).module();
    for (const Frame& frame : known[index].empty() ? std::span(&unknown, 1) : known[index]) {
      Frame& copy = *new (next++) Frame(frame);
      copy.address = trace[first + index];
      if (module == nullptr) continue;
      copy.file_address = copy.address - module->bias;
      copy.module = module->path;
    }
  }
  return frames;
}

// Only the C library's start-up code and `_start` are outside `main`. Reading that library's debug
// information, where it is installed, would take far longer than all the rest.
std::size_t count_through_main(const Trace& trace, Arena& spill) {
  for (std::size_t count = trace.empty() ? 0 : trace.size() - 1; count > 0; --count) {
    const LoadedModule* module = Origin::of(trace, count - 1).module();
    if (module == nullptr || module->kind != LoadedModule::Kind::program) continue;
    const std::span<const Frame> frames = known_frames(trace, count - 1, spill);
    const bool is_main = !frames.empty() && frames.back().function == "main";
    return is_main && trace.why_incomplete().empty() ? count : trace.size();
  }
  return trace.size();
}

}  // namespace

Look Look::of(const Style& style, bool is_terminal) {
  const auto applies = [](When when, bool is_on_terminal) {
    return when == When::always || (when == When::on_terminal && is_on_terminal);
  };
  const char* no_colour = is_terminal ? std::getenv("NO_COLOR") : nullptr;
  const bool takes_colour = is_terminal && (no_colour == nullptr || *no_colour == '\0');
  return {.stack = {.colour = applies(style.colour, takes_colour),
                    .source = applies(style.source, is_terminal)},
          .keep = style.keep};
}

bool append_trace(Text& text, const Trace& trace, const Look& look, Arena& arena) {
  symbols::StackStyle style = look.stack;
  bool has_lines = true;
  bool reached_main = false;
  const auto append = [&](std::size_t first, std::size_t count) {
    std::span<Frame> frames = frames_of(trace, first, count, look.has_names,
                                        [&](std::size_t size) { return arena.array<Frame>(size); });
    frames = frames.first(symbols::up_to_main(frames).size());
    reached_main = !frames.empty() && frames.back().function == "main";
    if (look.keep != nullptr && look.has_names) {
      const auto end = std::remove_if(frames.begin(), frames.end(), std::not_fn(look.keep));
      frames = frames.first(end - frames.begin());
    }
    for (const Frame& frame : frames) has_lines &= frame.line != 0 || frame.module.empty();
    symbols::append_stack(text, frames, style, arena);
    style.first_number += frames.size();
  };

  const std::size_t count = look.has_names ? count_through_main(trace, arena) : trace.size();
  if (count <= most_addresses_shown) {
    append(0, count);
  } else {
    const std::size_t left_out = count - 2 * shown_at_each_end;
    append(0, shown_at_each_end);
    text << "... " << left_out << " calls are left out\n";
    style.first_number += left_out;
    append(count - shown_at_each_end, shown_at_each_end);
  }
  if (!trace.why_incomplete().empty() && !reached_main) {
    text << (trace.empty() ? "There is no stack: " : "The stack ends early: ")
         << trace.why_incomplete() << ".\n";
  }
  return has_lines;
}

}  // namespace runtime

using namespace runtime;

Frames Trace::resolve() const noexcept {
  Frames frames;
  detail::SharedBytes& bytes = detail::Access::bytes(frames);
  frames_of(*this, 0, size(), true, [&](std::size_t size) {
    bytes = detail::SharedBytes(size * sizeof(Frame));
    return std::span(static_cast<Frame*>(bytes.data()), frames.size());
  });
  return frames;
}

String Trace::text(const Style& style) const noexcept {
  const KeepUncancelled uncancelled;
  const KeepErrno keep;
  Arena arena;
  Text text(arena);
  append_trace(text, *this, Look::of(style, false), arena);
  return string_of(text.view());
}

bool Trace::print(int descriptor, const Style& style) const noexcept {
  const KeepErrno keep;
  const KeepUncancelled uncancelled;
  Arena arena;
  Text text(arena);
  append_trace(text, *this, Look::of(style, isatty(descriptor) != 0), arena);
  return write_all(descriptor, text.view()) && !arena.exhausted();
}

}  // namespace cairn
