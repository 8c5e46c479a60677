#include "cli/symbolize_traces.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/failure.hpp"
#include "cli/command.hpp"
#include "report/debug_files.hpp"
#include "report/json.hpp"
#include "report/output.hpp"
#include "symbols/stack_text.hpp"

namespace cairn::cli {
namespace {

using symbols::RawFrame;
using symbols::RawTrace;

// A cycle is a few bytes of text, but each frame of it is a hundred here.
constexpr std::size_t most_addresses = 1 << 20;

std::uint64_t hash_of(const RawTrace& trace) {
  std::uint64_t hash = symbols::hash_of_nothing;
  for (const RawFrame& frame : trace.frames) {
    const bool has_module = frame.module != RawFrame::no_module;
    hash = symbols::hash_frame(
        hash, has_module ? symbols::stable_hash(trace.modules[frame.module].build_id) : 0,
        has_module ? frame.address.value() : 0);
  }
  return hash;
}

// A line of any length. A raw trace is ASCII, so without its NULs UTF-16 reads as well as UTF-8.
class Line {
 public:
  Line() = default;
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  ~Line() { std::free(bytes_); }

  bool read(FILE* file) {
    const ssize_t size = getline(&bytes_, &capacity_, file);
    if (size > 0) text_ = {bytes_, std::remove(bytes_, bytes_ + size, '\0')};
    return size > 0;
  }

  std::string_view text() const { return text_; }

 private:
  char* bytes_ = nullptr;
  std::size_t capacity_ = 0;
  std::string_view text_;
};

class Resolver {
 public:
  Resolver(const std::vector<std::string>& folders, bool json)
      : files_(folders), json_(json), colour_(report::wants_colour(STDOUT_FILENO)) {}

  void print(const RawTrace& trace, std::uint64_t line, Arena& arena) {
    const std::span<const Frame> all = frames_of(trace, arena);
    const std::span<const Frame> frames = symbols::up_to_main(all);
    const bool reaches_main = !frames.empty() && frames.back().function == "main";
    const bool is_cut =
        (trace.is_incomplete || trace.frames.size() > most_addresses) && !reaches_main;
    const Hex hash{.value = hash_of(trace), .width = 16};
    Text text(arena);
    if (json_) {
      text << R"({"line":)" << line << R"(,"hash":")" << hash << R"(","complete":)"
           << (is_cut ? "false" : "true") << R"(,"frames":)";
      report::append_json(text, frames);
      text << "}\n";
    } else {
      text << (std::exchange(is_first_, false) ? "" : "\n") << "Trace " << hash << ", on line "
           << line << '\n';
      symbols::append_stack(text, frames, {.colour = colour_}, arena);
      if (is_cut) text << "The stack ends early.\n";
    }
    if (arena.exhausted()) throw Failure(out_of_memory);
    report::print(text.view());
  }

  std::optional<Error> damage() const { return files_.damage(); }

 private:
  std::span<const Frame> frames_of(const RawTrace& trace, Arena& arena) {
    Vector<Frame> frames(arena);
    const std::span<const RawFrame> raw =
        trace.frames.first(std::min(trace.frames.size(), most_addresses));
    frames.reserve(raw.size());
    for (std::size_t index = 0; index < raw.size(); ++index) {
      const auto [number, address] = raw[index];
      const symbols::RawModule* module =
          number != RawFrame::no_module ? &trace.modules[number] : nullptr;
      const std::size_t first = frames.size();
      if (auto* symbolizer = module != nullptr ? files_.symbolizer_for(*module) : nullptr) {
        symbolizer->append_frames(address, 0, frames);
      } else {
        frames.push_back({.address = address.value(), .file_address = address.value()});
      }
      if (module == nullptr) continue;
      for (Frame& frame : frames.span().subspan(first)) frame.module = module->path;
      // Only the C library's start-up code is left, and no one needs telling that it has no lines.
      constexpr std::size_t most_outside_main = 3;
      const bool is_main = !frames.empty() && frames.back().function == "main";
      if (is_main && raw.size() - index - 1 <= most_outside_main) break;
    }
    return frames.span();
  }

  report::DebugFiles files_;
  bool json_;
  bool colour_;
  bool is_first_ = true;
};

}  // namespace

int symbolize_traces(const std::string& log, const std::vector<std::string>& debug_folders,
                     bool json) {
  Resolver resolver(debug_folders, json);
  const std::string name = log == "-" ? "stdin" : log;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(
      log == "-" ? stdin : std::fopen(log.c_str(), "re"), std::fclose);
  if (file == nullptr) throw system_failure("cannot open", name);

  int status = 0;
  bool has_found = false;
  Line line;
  for (std::uint64_t number = 1; line.read(file.get()); ++number) {
    std::string_view rest = line.text();
    for (std::size_t mark = 0; (mark = rest.find(symbols::raw_trace_mark)) != rest.npos;) {
      rest.remove_prefix(mark);
      // The words alone, in a sentence, are no trace.
      const std::string_view next = rest.substr(symbols::raw_trace_mark.size());
      if (next.empty() || next.front() < '0' || next.front() > '9') {
        rest = next;
        continue;
      }
      has_found = true;
      Arena arena;
      if (const Result<RawTrace> trace = symbols::parse_raw(rest, arena)) {
        resolver.print(*trace, number, arena);
      } else {
        report::say(concatenate(Printable{name}, ':', number, ": ", trace.error()));
        status = status_bad_input;
        rest = next;
      }
    }
  }
  if (std::ferror(file.get()) != 0) throw system_failure("cannot read", name);
  if (!has_found) {
    throw Failure(
        Error{.cause = "has no raw trace; one starts with \"cairn-trace:\"", .file = name});
  }
  if (const std::optional<Error> damage = resolver.damage()) throw Failure(*damage);
  return status;
}

}  // namespace cairn::cli
