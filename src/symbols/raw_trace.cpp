// Writing a raw trace. Reading one is in a file of its own, which a program does not link.
#include "symbols/raw_trace.hpp"

#include <algorithm>
#include <array>

namespace cairn::symbols {
namespace {

// Logs cut long lines short, and this many make about 4 KB.
constexpr std::size_t most_frames_written = 400;
constexpr std::size_t longest_period = 64;

// Nothing that a shell, JSON or a terminal would treat specially is left.
void append_path(Text& text, std::string_view path) {
  constexpr std::string_view punctuation = "/._+-";
  for (const char character : path) {
    const bool is_plain = (character >= '0' && character <= '9') ||
                          ((character | 0x20) >= 'a' && (character | 0x20) <= 'z') ||
                          punctuation.find(character) != std::string_view::npos;
    if (is_plain) {
      text << character;
    } else {
      text << '%' << Hex{.value = static_cast<std::uint8_t>(character), .width = 2};
    }
  }
}

void append_frames(Text& text, std::span<const RawFrame> frames) {
  for (const RawFrame& frame : frames) {
    if (&frame != frames.data()) text << ',';
    if (frame.module != RawFrame::no_module) text << frame.module;
    text << (frame.address.is_return_address() ? '+' : '@') << Hex{frame.address.value()};
  }
}

struct Cycle {
  std::size_t period = 1;
  std::size_t count = 1;
};

// The cycle at the start of `frames` that covers most of them.
Cycle first_cycle(std::span<const RawFrame> frames) {
  Cycle best;
  for (std::size_t period = 1; period <= longest_period && 2 * period <= frames.size(); ++period) {
    // Inside the best cycle, a period is only a multiple of that one's (Fine and Wilf).
    if (period + best.period < best.period * best.count) continue;
    const auto end = std::mismatch(frames.begin() + period, frames.end(), frames.begin()).first;
    const std::size_t count = (end - frames.begin()) / period;
    if (count > 1 && period * count > best.period * best.count) best = {period, count};
  }
  return best;
}

}  // namespace

void append_raw(Text& text, const RawTrace& trace) {
  text << raw_trace_mark << "1;";
  for (const RawModule& module : trace.modules) {
    if (&module != trace.modules.data()) text << ',';
    append_path(text, module.path);
    text << '=';
    for (const std::uint8_t byte : module.build_id) text << Hex{.value = byte, .width = 2};
  }
  text << ';';
  std::span<const RawFrame> rest = trace.frames;
  std::string_view comma;
  for (std::size_t written = 0; !rest.empty() && written < most_frames_written; comma = ",") {
    const auto [period, count] = first_cycle(rest);
    text << comma << (count > 1 ? "(" : "");
    append_frames(text, rest.first(period));
    if (count > 1) text << ")*" << count;
    rest = rest.subspan(period * count);
    written += period;
  }
  if (trace.is_incomplete || !rest.empty()) text << comma << "...";
  text << ';';
}

std::uint64_t stable_hash(Bytes bytes, std::uint64_t hash) {
  constexpr std::uint64_t prime = 0x100000001b3;
  for (const std::uint8_t byte : bytes) hash = (hash ^ byte) * prime;
  return hash;
}

std::uint64_t hash_frame(std::uint64_t hash, std::uint64_t build_key, std::uint64_t file_address) {
  const std::array words = {build_key, file_address};
  return stable_hash({reinterpret_cast<const std::uint8_t*>(words.data()), sizeof words}, hash);
}

}  // namespace cairn::symbols
