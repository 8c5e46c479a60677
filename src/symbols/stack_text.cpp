// Each frame is a line, and under it its line of source:
//
//   #0  0x401139  fact at fact.c:4:12
//             4 | return 1;
//   #1  0x40114d  fact at fact.c:5:14
//             5 | return n * fact(n - 1);
//       ... recursion: #1 occurs 4 times, through #4
//
// Two things are folded, and neither hides a call site that is not shown somewhere above: a cycle
// of any length that repeats, and a long stretch of recursion with no regular cycle.
#include "symbols/stack_text.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/file.hpp"
#include "base/integer_map.hpp"

namespace cairn::symbols {
namespace {

constexpr std::size_t least_frames_to_hide = 3;
constexpr std::size_t periods_to_try = 64;
constexpr std::size_t longest_irregular_stretch = 200;  // In frames shown.
constexpr std::size_t longest_detailed_stack = 50;
constexpr std::size_t longest_source_line = 120;

// SGR sequences (ECMA-48, 8.3.117).
constexpr std::string_view plain = "\x1b[0m";
constexpr std::string_view faint = "\x1b[2m";
constexpr std::string_view name_colour = "\x1b[1;33m";
constexpr std::string_view place_colour = "\x1b[32m";
constexpr std::string_view note_colour = "\x1b[36m";

std::size_t decimal_width(std::uint64_t number) {
  std::size_t width = 1;
  while ((number /= 10) != 0) ++width;
  return width;
}

std::size_t hex_width(std::uint64_t number) { return (std::bit_width(number | 1) + 3) / 4; }

bool same_call(const Frame& left, const Frame& right) {
  return left.address == right.address && left.line == right.line &&
         left.inlined == right.inlined && left.function == right.function;
}

bool is_folded(std::span<const Frame> frames, const StackStyle& style) {
  return style.details.empty() || frames.size() > longest_detailed_stack;
}

// `period` frames that occur `count` times in a row.
struct Cycle {
  std::size_t period = 1;
  std::size_t count = 1;

  std::size_t frames() const { return period * count; }
};

class StackWriter {
 public:
  StackWriter(Text& text, std::span<const Frame> frames, const StackStyle& style, Arena& arena)
      : text_(text),
        frames_(frames),
        style_(style),
        arena_(arena),
        links_(arena.array<Link>(is_folded(frames, style) ? frames.size() : 0)),
        sources_(arena),
        number_width_(decimal_width(number(frames.size() - 1))) {
    IntegerMap<std::size_t> latest(arena);
    for (std::size_t index = 0; index < frames.size(); ++index) {
      const std::uint64_t address = frames[index].address;
      address_width_ = std::max(address_width_, hex_width(address));
      const std::size_t* previous = latest.find(address);
      if (previous != nullptr && !links_.empty()) {
        links_[*previous].next = index;
        links_[index].seen = !frames[index - 1].inlined || links_[index - 1].seen;
      }
      latest.insert(address, index);
    }
  }

  // Recursive, but a cycle's period is at most half of its range.
  void write_range(std::size_t begin, std::size_t end) {  // NOLINT(misc-no-recursion)
    std::size_t stretch = 0;
    while (begin < end) {
      stretch = is_seen(begin) ? stretch + 1 : 0;
      if (stretch > longest_irregular_stretch) {
        begin = skip_seen(begin, end);
        stretch = 0;
        continue;
      }
      const Cycle cycle = cycle_at(begin, end);
      if (cycle.count == 1) {
        write_frame(begin);
      } else {
        write_range(begin, begin + cycle.period);
        write_cycle_note(begin, cycle);
        if (stretch != 0) stretch += cycle.period;
      }
      begin += cycle.frames();
    }
  }

 private:
  struct Link {
    std::size_t next;  // The nearest outer frame at the same address, or 0.
    bool seen;         // An inner call has the same address.
  };

  std::size_t number(std::size_t index) const { return style_.first_number + index; }

  // Without the links, nothing is folded.
  std::size_t next_like(std::size_t index) const { return links_.empty() ? 0 : links_[index].next; }
  bool is_seen(std::size_t index) const { return !links_.empty() && links_[index].seen; }

  // The cycle from `begin` that covers most. A period can only be the distance to an equal frame.
  Cycle cycle_at(std::size_t begin, std::size_t end) const {
    Cycle best;
    std::size_t tries = 0;
    for (std::size_t again = next_like(begin); again != 0 && tries < periods_to_try;
         again = next_like(again)) {
      const std::size_t period = again - begin;
      if (2 * period > end - begin) break;
      // Inside the best cycle, a period is only a multiple of that one's (Fine and Wilf).
      if (period + best.period < best.frames()) continue;
      ++tries;
      std::size_t last = again;
      while (last < end && same_call(frames_[last], frames_[last - period])) ++last;
      const Cycle cycle{.period = period, .count = (last - begin) / period};
      if (cycle.frames() - period >= least_frames_to_hide && cycle.frames() > best.frames()) {
        best = cycle;
      }
    }
    return best;
  }

  std::size_t skip_seen(std::size_t begin, std::size_t end) {
    std::size_t next = begin;
    while (next < end && is_seen(next)) ++next;
    if (next - begin < least_frames_to_hide) return begin;
    begin_note() << next - begin << " more frames at the call sites above";
    end_note(next - 1);
    return next;
  }

  void write_cycle_note(std::size_t begin, Cycle cycle) {
    begin_note() << '#' << number(begin);
    if (cycle.period > 1) text_ << " to #" << number(begin + cycle.period - 1);
    text_ << (cycle.period > 1 ? " occur " : " occurs ") << cycle.count << " times";
    end_note(begin + cycle.frames() - 1);
  }

  Text& begin_note() {
    return text_.repeat(' ', number_width_ + 3) << ink(note_colour) << "... recursion: ";
  }

  void end_note(std::size_t last) { text_ << ", through #" << number(last) << ink(plain) << '\n'; }

  void write_frame(std::size_t index) {
    const Frame& frame = frames_[index];
    text_ << '#' << number(index);
    text_.repeat(' ', number_width_ - decimal_width(number(index)) + 2);
    text_ << ink(faint) << "0x" << Hex{frame.address, address_width_} << ink(plain) << "  ";
    text_ << ink(name_colour) << Printable{frame.function.empty() ? "??" : frame.function}
          << ink(plain);
    if (frame.inlined) text_ << ink(note_colour) << " [inlined]" << ink(plain);
    write_place(frame);
    text_ << '\n';
    if (style_.source && frame.line != 0) write_source(frame);
    if (index < style_.details.size()) write_details(style_.details[index]);
  }

  void write_details(std::string_view lines) {
    while (!lines.empty()) {
      const std::size_t length = std::min(lines.find('\n'), lines.size() - 1) + 1;
      text_.repeat(' ', number_width_ + address_width_ + 7) << lines.substr(0, length);
      lines.remove_prefix(length);
    }
  }

  void write_place(const Frame& frame) {
    if (!frame.file.empty()) {
      text_ << " at " << ink(place_colour) << Printable{shortened(frame.file)};
      if (frame.line != 0) text_ << ':' << frame.line;
      if (frame.line != 0 && frame.column != 0) text_ << ':' << frame.column;
      text_ << ink(plain);
    } else if (!frame.module.empty()) {
      text_ << " in " << ink(place_colour) << Printable{shortened(frame.module)} << "+0x"
            << Hex{frame.file_address} << ink(plain);
    }
  }

  void write_source(const Frame& frame) {
    const std::string_view whole = trimmed_line(source_of(frame), frame.line);
    if (whole.empty()) return;
    std::size_t length = std::min(whole.size(), longest_source_line);
    while (length < whole.size() && (whole[length] & 0xc0) == 0x80) ++length;  // Inside a letter.

    const std::size_t gutter = number_width_ + address_width_ + 4;
    text_.repeat(' ', gutter - std::min(gutter, decimal_width(frame.line)));
    text_ << ink(faint) << frame.line << " | " << ink(plain);
    for (std::string_view rest = whole.substr(0, length);;) {
      const std::size_t tab = rest.find('\t');
      text_ << Printable{rest.substr(0, tab)};
      if (tab == std::string_view::npos) break;
      text_ << ' ';
      rest.remove_prefix(tab + 1);
    }
    text_ << (length < whole.size() ? " ..." : "");
    if (is_edited(frame)) text_ << ink(note_colour) << "  [edited since the build]" << ink(plain);
    text_ << '\n';
  }

  bool is_edited(const Frame& frame) {
    struct stat source{};
    struct stat built{};
    return stat(arena_.copy(frame.file).data(), &source) == 0 &&
           stat(arena_.copy(frame.module).data(), &built) == 0 && source.st_mtime > built.st_mtime;
  }

  // A symbolizer gives each path once, so where the name is stored serves as its key.
  std::string_view source_of(const Frame& frame) {
    return sources_.find_or(reinterpret_cast<std::uintptr_t>(frame.file.data()), [&] {
      Result<Bytes> contents = map_file(frame.file, arena_);
      if (!contents && style_.find_source) contents = map_file(style_.find_source(frame), arena_);
      return contents ? as_text(*contents) : std::string_view{};
    });
  }

  std::string_view shortened(std::string_view path) const {
    const std::string_view folder = style_.folder;
    if (folder.empty() || !path.starts_with(folder)) return path;
    const std::string_view rest = path.substr(folder.size());
    return rest.starts_with('/') ? rest.substr(1) : path;
  }

  std::string_view ink(std::string_view colour) const { return style_.colour ? colour : ""; }

  Text& text_;
  std::span<const Frame> frames_;
  const StackStyle& style_;
  Arena& arena_;
  std::span<Link> links_;
  IntegerMap<std::string_view> sources_;
  std::size_t number_width_;
  std::size_t address_width_ = 0;
};

}  // namespace

std::string_view trimmed_line(std::string_view source, std::uint32_t number) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  constexpr std::string_view space = " \t\r\f\v";
  if (source.starts_with(byte_order_mark)) source.remove_prefix(byte_order_mark.size());
  for (; number > 1; --number) {
    const std::size_t newline = source.find('\n');
    if (newline == std::string_view::npos) return {};
    source.remove_prefix(newline + 1);
  }
  std::string_view line = source.substr(0, source.find('\n'));
  line = line.substr(0, line.find_last_not_of(space) + 1);
  return line.substr(std::min(line.find_first_not_of(space), line.size()));
}

std::span<const Frame> up_to_main(std::span<const Frame> frames) {
  // The outermost, as C lets `main` call itself.
  for (std::size_t count = frames.size(); count > 0; --count) {
    if (frames[count - 1].function == "main") return frames.first(count);
  }
  return frames;
}

void append_stack(Text& text, std::span<const Frame> frames, const StackStyle& style,
                  Arena& arena) {
  if (!frames.empty()) StackWriter(text, frames, style, arena).write_range(0, frames.size());
}

}  // namespace cairn::symbols
