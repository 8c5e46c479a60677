// Reading a raw trace, from a log that may have cut it short or escaped it.
#include <charconv>

#include "symbols/raw_trace.hpp"

namespace cairn::symbols {
namespace {

// What cycles may expand to. A crash report keeps no more than this.
constexpr std::size_t most_frames = 1 << 25;

class Parser {
 public:
  Parser(std::string_view& text, Arena& arena)
      : text_(text), arena_(arena), modules_(arena), frames_(arena) {}

  Result<RawTrace> trace() {
    expect(raw_trace_mark);
    if (number(10) != 1 && !failed_) {
      return Error{.cause = "the raw trace has a version that this release cannot read"};
    }
    expect(";");
    list(";", [this] { module(); });
    list(";", [this] { entry(); });
    if (is_too_long_) return Error{.cause = "the raw trace has more than 33,554,432 frames"};
    if (failed_) return Error{.cause = "the raw trace is damaged or cut short"};
    if (arena_.exhausted()) return out_of_memory;
    return RawTrace{modules_.span(), frames_.span(), is_incomplete_};
  }

 private:
  bool take(std::string_view word) {
    if (failed_ || !text_.starts_with(word)) return false;
    text_.remove_prefix(word.size());
    return true;
  }

  void expect(std::string_view word) { failed_ = !take(word); }

  std::uint64_t number(int base, std::size_t most_digits = SIZE_MAX) {
    const std::string_view digits = text_.substr(0, most_digits);
    std::uint64_t value = 0;
    const auto [end, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
    const auto size = static_cast<std::size_t>(end - digits.data());
    if (error != std::errc{} || (most_digits != SIZE_MAX && size != most_digits)) failed_ = true;
    if (!failed_) text_.remove_prefix(size);
    return value;
  }

  template <typename Read>
  void list(std::string_view end, Read read) {
    if (take(end)) return;
    do read();
    while (take(","));
    expect(end);
  }

  void module() {
    Text path(arena_);
    while (!failed_ && !take("=")) {
      if (take("\\")) continue;  // Some writers of JSON put one before each slash.
      if (take("%")) {
        path << static_cast<char>(number(16, 2));
      } else if (text_.empty() || std::string_view(" ,;:").find(text_.front()) != text_.npos) {
        failed_ = true;
      } else {
        path << text_.front();
        text_.remove_prefix(1);
      }
    }
    Vector<std::uint8_t> build_id(arena_);
    while (!failed_ && !text_.starts_with(',') && !text_.starts_with(';')) {
      build_id.push_back(static_cast<std::uint8_t>(number(16, 2)));
    }
    modules_.push_back({.path = path.view(), .build_id = build_id.span()});
  }

  void frame() {
    const bool has_module = !text_.starts_with('+') && !text_.starts_with('@');
    const std::uint64_t module = has_module ? number(10) : RawFrame::no_module;
    if (has_module && module >= modules_.size()) failed_ = true;
    const bool is_exact = take("@");
    if (!is_exact) expect("+");
    const std::uint64_t address = number(16);
    frames_.push_back({.module = static_cast<std::uint32_t>(module),
                       .address = is_exact ? CodeAddress::instruction(address)
                                           : CodeAddress::return_address(address)});
  }

  void entry() {
    if (is_incomplete_) failed_ = true;
    if (take("...")) {
      is_incomplete_ = true;
    } else if (take("(")) {
      cycle();
    } else {
      frame();
    }
  }

  void cycle() {
    const std::size_t first = frames_.size();
    list(")*", [this] { frame(); });
    const std::size_t period = frames_.size() - first;
    const std::uint64_t count = number(10);
    if (period == 0 || count == 0) failed_ = true;
    if (failed_) return;
    failed_ = is_too_long_ = count > most_frames || first + period * count > most_frames;
    if (failed_ || !frames_.reserve(first + period * count)) return;
    for (std::size_t index = first; index < first + period * (count - 1); ++index) {
      frames_.push_back(frames_[index]);
    }
  }

  std::string_view& text_;
  Arena& arena_;
  Vector<RawModule> modules_;
  Vector<RawFrame> frames_;
  bool is_incomplete_ = false;
  bool is_too_long_ = false;
  bool failed_ = false;
};

}  // namespace

Result<RawTrace> parse_raw(std::string_view& text, Arena& arena) {
  return Parser(text, arena).trace();
}

}  // namespace cairn::symbols
