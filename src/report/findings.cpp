// A finding begins as a compiler's message does, so that editors can jump to it:
//
//   sum.s:12: saved-register: `sum` returns with s0 changed from 7 to 15
//     The damage was done at sum.s:7:
//           7 | li s0, 0
//     #0  0x400028  sum at sum.s:12
//     ...
//     Usual fix: save the register on the stack …
#include "report/findings.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "report/json.hpp"
#include "report/output.hpp"
#include "symbols/stack_text.hpp"

namespace cairn::report {
namespace {

using check::Finding;

// Beyond this many, findings are only listed at the end.
constexpr std::size_t most_in_full = 20;

class Writer {
 public:
  explicit Writer(bool colour) : colour_(colour), folder_(get_current_dir_name(), std::free) {}

  Text& text() { return text_; }

  void place(const Frame& frame) {
    std::string_view file = frame.file;
    const std::string_view here = folder();
    if (file.size() > here.size() && file.starts_with(here) && file[here.size()] == '/') {
      file.remove_prefix(here.size() + 1);
    }
    if (frame.line != 0) {
      text_ << Printable{file} << ':' << frame.line;
    } else {
      text_ << "0x" << Hex{frame.address, 8};
    }
  }

  void headline(const Frame& frame, std::string_view kind, std::string_view colour,
                std::string_view message) {
    paint("1");
    place(frame);
    text_ << ": ";
    paint(colour);
    text_ << kind << ':';
    paint("0");
    text_ << ' ' << Printable{message} << '\n';
  }

  void source_line(const Frame& frame) {
    const Result<Bytes> source = map_file(frame.file, arena_);
    if (frame.line == 0 || !source) return;
    constexpr std::size_t longest = 120;
    std::string line(symbols::trimmed_line(as_text(*source), frame.line).substr(0, longest));
    std::ranges::replace(line, '\t', ' ');
    text_ << "      " << frame.line << " | " << Printable{line} << '\n';
  }

  void stack(std::span<const Frame> frames) {
    Text lines(arena_);
    symbols::append_stack(lines, symbols::up_to_main(frames),
                          {.colour = colour_, .source = true, .folder = folder()}, arena_);
    for (std::string_view rest = lines.view(); !rest.empty();) {
      const std::size_t length = std::min(rest.find('\n'), rest.size() - 1) + 1;
      text_ << "  " << rest.substr(0, length);
      rest.remove_prefix(length);
    }
  }

 private:
  std::string_view folder() const { return folder_ ? folder_.get() : ""; }

  void paint(std::string_view code) {
    if (colour_) text_ << "\x1b[" << code << 'm';
  }

  bool colour_;
  std::unique_ptr<char, void (*)(void*)> folder_;
  Arena arena_;
  Text text_{arena_};
};

void append_place(Text& json, std::string_view prefix, const Frame& frame) {
  json << ",\"" << prefix << "file\":" << JsonString{frame.file} << ",\"" << prefix << "line\":";
  (frame.line != 0 ? json << frame.line : json << "null");
  json << ",\"" << prefix << "address\":" << JsonAddress{frame.address};
}

void append_stack(Text& json, std::span<const Frame> frames, std::uint64_t depth) {
  json << R"(,"depth":)" << depth << R"(,"stack":)";
  append_json(json, frames.first(std::min(frames.size(), Finding::kept_frames)));
}

}  // namespace

void FindingPrinter::print(const Finding& finding) {
  if (++printed_ > most_in_full) return;
  const check::RuleInfo& rule = check::info_of(finding.rule);
  Writer writer(wants_colour(STDERR_FILENO));
  writer.headline(finding.place, rule.name, "1;35", finding.message);
  if (finding.damage.address != finding.place.address) {
    writer.text() << "  The damage was done at ";
    writer.place(finding.damage);
    writer.text() << '\n';
    writer.source_line(finding.damage);
  }
  // A value may be copied in one place and used in another.
  if (!finding.stack.empty() && finding.stack.front().address != finding.place.address) {
    writer.text() << "  It was read at ";
    writer.place(finding.place);
    writer.text() << '\n';
    writer.source_line(finding.place);
  }
  writer.stack(finding.stack);
  writer.text() << "  Usual fix: " << rule.fix << ".\n\n";
  write_all(STDERR_FILENO, writer.text().view());
}

void FindingPrinter::print_totals(std::span<const Finding> findings) const {
  if (findings.empty()) return;
  Writer writer(false);
  Text& text = writer.text();
  text << "cairn: " << findings.size() << (findings.size() == 1 ? " finding\n" : " findings\n");
  for (const Finding& finding : findings) {
    text << "  " << finding.count << (finding.count == 1 ? " time at " : " times at ");
    writer.place(finding.place);
    if (&finding >= findings.data() + std::min(most_in_full, findings.size())) {
      text << ": " << check::info_of(finding.rule).name << ": " << Printable{finding.message};
    } else if (!finding.register_name.empty()) {
      text << ", about " << finding.register_name;
    }
    text << '\n';
  }
  write_all(STDERR_FILENO, text.view());
}

std::string describe_stop(const RunSummary& run, bool colour) {
  if (run.cause.empty()) return {};
  Writer writer(colour);
  writer.headline(run.stack.empty() ? Frame{} : run.stack.front(), run.ending, "1;31", run.cause);
  writer.stack(run.stack);
  if (!run.advice.empty()) writer.text() << "  Hint: " << Printable{run.advice} << ".\n";
  return std::string(writer.text().view());
}

std::string report_json(const RunSummary& run, std::span<const Finding> findings) {
  Arena arena;
  Text json(arena);
  json << R"({"ending":)" << JsonString{run.ending} << R"(,"status":)" << run.status;
  json << R"(,"instructions":)" << run.instructions;
  if (!run.cause.empty()) {
    json << R"(,"stop":{"message":)" << JsonString{run.cause};
    json << R"(,"hint":)" << JsonString{run.advice};
    append_place(json, "", run.stack.empty() ? Frame{} : run.stack.front());
    append_stack(json, run.stack, run.stack.size());
    json << '}';
  }
  json << R"(,"findings":[)";
  for (const Finding& finding : findings) {
    const check::RuleInfo& rule = check::info_of(finding.rule);
    json << (&finding == findings.data() ? "" : ",") << R"({"rule":)" << JsonString{rule.name};
    json << R"(,"register":)" << JsonString{finding.register_name};
    append_place(json, "", finding.place);
    append_place(json, "damage_", finding.damage);
    json << R"(,"count":)" << finding.count << R"(,"message":)" << JsonString{finding.message};
    json << R"(,"fix":)" << JsonString{rule.fix};
    append_stack(json, finding.stack, finding.depth);
    json << '}';
  }
  json << "]}\n";
  if (arena.exhausted()) throw Failure(out_of_memory);
  return std::string(json.view());
}

}  // namespace cairn::report
