#include "report/call_tree.hpp"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "base/failure.hpp"
#include "trace/call_text.hpp"

namespace cairn::report {
namespace {

using trace::Arrival;

class TreePrinter {
 public:
  TreePrinter(trace::Reader& reader, Destination& output, const TreeStyle& style)
      : reader_(&reader),
        catalog_(&reader.catalog()),
        output_(&output),
        style_(style),
        colour_(output.wants_colour()),
        call_sites_(*catalog_) {
    for (trace::FunctionId id = 0; id < catalog_->functions.size(); ++id) {
      const std::string& name = catalog_->functions[id].name;
      const bool is_brief = style.folds && (name.starts_with("std::") || name.starts_with("__gnu"));
      names_.push_back(
          painted("1", is_brief ? brief_name_of(*catalog_, id) : trace::printable(name)));
    }
  }

  void print_thread(std::uint32_t thread) {
    open_counts_.assign(names_.size(), 0);
    levels_.assign(1, {});
    reader_->rewind(thread);
    const trace::Event* event = reader_->next();
    if (event != nullptr && reader_->thread_count() > 1) {
      output_->text += std::exchange(heading_, "\nThread ") + std::to_string(thread) + '\n';
    }
    for (; event != nullptr; event = reader_->next()) {
      std::visit([this](const auto& fields) { take(fields); }, *event);
      output_->spill();
    }
    end_fold();
    end_line();
  }

 private:
  // Calls that are counted and not shown.
  struct Fold {
    std::uint32_t from = 0;  // A depth, or 0 outside a fold.
    std::uint32_t deepest = 0;
    std::uint64_t calls = 0;
    std::uint64_t siblings = 0;                     // Those of the calls that are at `from`,
    std::vector<trace::FunctionId> functions = {};  // and their first few functions.
    bool is_recursion = false;
  };

  struct Site {
    std::uint64_t return_address = 0;
    trace::FunctionId function = 0;
    std::uint64_t calls = 0;
  };

  // An open call that is shown.
  struct Level {
    std::uint64_t start = 0;
    bool is_top_level = false;  // Nothing called it, so it need not return.
    std::vector<Site> sites;
  };

  std::string painted(std::string_view code, const std::string& text) const {
    return colour_ ? "\x1b[" + std::string(code) + 'm' + text + "\x1b[0m" : text;
  }

  // Deep trees keep their lines short, and give the depth as a number.
  void start_line(std::uint32_t depth, std::string_view branch) {
    constexpr std::uint32_t deepest_drawn = 24;
    static const std::string rails = [] {
      std::string all;
      for (std::uint32_t level = 0; level < deepest_drawn; ++level) all += "│  ";
      return all;
    }();
    end_line();
    if (depth < 2) return;
    std::string& text = output_->text;
    text.append(rails, 0, std::min(depth - 2, deepest_drawn) * (rails.size() / deepest_drawn));
    text += branch;
    if (depth - 2 > deepest_drawn) text += '[' + std::to_string(depth) + "] ";
  }

  // A call's line stays open for its result, in case it calls nothing.
  void end_line() {
    if (line_end_ != nullptr) output_->text += *std::exchange(line_end_, nullptr);
  }

  const std::string& line_end_for(std::uint64_t return_address) {
    const auto [known, is_new] = line_ends_.try_emplace(return_address);
    if (!is_new) return known->second;
    std::string note;
    if (return_address != 0) note = "  returns to " + trace::hex_text(return_address);
    const std::string& line = call_sites_.line_before(return_address);
    if (!line.empty()) note += " (" + line + ')';
    return known->second = painted("2", note) + '\n';
  }

  // Counts the call among those of its caller.
  bool is_repeat(const trace::Call& call, std::uint32_t depth) {
    constexpr std::uint64_t most_repeats = 32;
    if (levels_.size() <= depth) levels_.resize(depth + std::size_t{1});
    std::vector<Site>& sites = levels_[depth - 1].sites;
    const auto site = std::find_if(sites.rbegin(), sites.rend(), [&](const Site& candidate) {
      return candidate.return_address == call.return_address && candidate.function == call.function;
    });
    if (site != sites.rend()) return ++site->calls > most_repeats;
    sites.push_back({.return_address = call.return_address, .function = call.function, .calls = 1});
    return false;
  }

  // False for a call that is shown.
  bool fold(const trace::Call& call, std::uint32_t depth) {
    constexpr std::uint32_t deepest_recursion = 64;
    constexpr std::size_t most_named = 4;
    const bool is_too_deep = ++open_counts_[call.function] > deepest_recursion;
    if (fold_.from == 0 || depth == fold_.from) {
      const bool repeats = is_repeat(call, depth);
      if (!style_.folds || (!is_too_deep && !repeats)) return false;
      fold_.from = depth;
      fold_.is_recursion |= is_too_deep;
      ++fold_.siblings;
      std::vector<trace::FunctionId>& named = fold_.functions;
      if (named.size() <= most_named && std::ranges::count(named, call.function) == 0) {
        named.push_back(named.size() < most_named ? call.function : trace::none);
      }
    }
    ++fold_.calls;
    fold_.deepest = std::max(fold_.deepest, depth);
    return true;
  }

  void take(const trace::Call& call) {
    const std::uint32_t depth = reader_->depth();
    if (fold(call, depth)) return;
    end_fold();
    levels_[depth].sites.clear();
    levels_[depth].start = call.time;
    levels_[depth].is_top_level = depth == 1 && call.return_address == 0;

    start_line(depth, "├─ ");
    std::string& text = output_->text;
    if (call.arrival == Arrival::tail_call) text += "tail call ";
    if (call.arrival == Arrival::signal) text += "handler ";
    if (call.arrival == Arrival::earlier) text += "already in ";
    text += names_[call.function];
    append_arguments(text, *catalog_, call);
    line_end_ = &line_end_for(call.return_address);
  }

  // False for a call that is folded away.
  bool start_ending() {
    const std::uint32_t depth = reader_->depth();
    --open_counts_[reader_->function()];
    if (fold_.from != 0 && depth >= fold_.from) return false;
    end_fold();
    if (line_end_ == nullptr) {
      start_line(depth + 1, "└─ ");
      output_->text += names_[reader_->function()];
      line_end_ = &line_end_for(0);
    }
    return true;
  }

  void take(const trace::Return& event) {
    const bool is_leaf = line_end_ != nullptr && fold_.from == 0;
    if (!start_ending()) return;
    std::string& text = output_->text;
    const std::size_t size = text.size();
    if (!append_result(text += " = ", *catalog_, reader_->function(), event)) {
      text.resize(size);
      if (!is_leaf) text += " returned";
    }
    finish_ending(event.time);
  }

  void take(const trace::Unwind& event) {
    if (!start_ending()) return;
    output_->text += levels_[reader_->depth()].is_top_level ? " ended" : " left without returning";
    finish_ending(event.time);
  }

  void finish_ending(std::uint64_t time) {
    if (catalog_->has_times) {
      const std::uint64_t start = levels_[reader_->depth()].start;
      trace::append_duration(output_->text += "  [", time - std::min(start, time));
      output_->text += ']';
    }
    end_line();
  }

  void take(const trace::Note& note) {
    if (note.remark == trace::Remark::explanation) return;
    const std::uint32_t fold_from = fold_.from;
    end_fold();
    if (reader_->depth() >= fold_from) fold_.from = fold_from;
    const bool is_finding = note.remark == trace::Remark::finding;
    start_line(reader_->depth() + 1, "├─ ");
    std::string lines = indented(note.text.substr(0, note.text.find('\n')), "");
    if (!lines.empty()) lines.pop_back();
    output_->text += painted(is_finding ? "31" : "33", (is_finding ? "! " : "* ") + lines) + '\n';
  }

  template <typename Other>
  void take(const Other& /*event*/) {}

  void end_fold() {
    if (fold_.from == 0) return;
    const Fold folded = std::exchange(fold_, {});
    if (folded.calls == 0) return;
    start_line(folded.from, "├─ ");
    std::string& text = output_->text;
    const bool is_named = !folded.is_recursion && folded.siblings > 0;
    const std::uint64_t count = is_named ? folded.siblings : folded.calls;
    text += "... " + std::to_string(count) + (count == 1 ? " more call" : " more calls");
    if (!is_named) {
      text += ", down to depth " + std::to_string(folded.deepest) + '\n';
      return;
    }
    for (const trace::FunctionId function : folded.functions) {
      text += function == folded.functions.front() ? " of " : ", ";
      text += function != trace::none ? std::string_view(names_[function]) : "others";
    }
    if (folded.calls > count) text += ", with " + std::to_string(folded.calls - count) + " inside";
    text += '\n';
  }

  trace::Reader* reader_;
  const trace::Catalog* catalog_;
  Destination* output_;
  TreeStyle style_;
  bool colour_;
  std::vector<std::string> names_;
  trace::CallSites call_sites_;
  std::unordered_map<std::uint64_t, std::string> line_ends_;  // By return address.
  std::vector<Level> levels_;                                 // By depth.
  std::vector<std::uint32_t> open_counts_;                    // By function.
  const std::string* line_end_ = nullptr;
  const char* heading_ = "Thread ";
  Fold fold_;
};

}  // namespace

void print_tree(trace::Reader& reader, Destination& output, const TreeStyle& style) {
  TreePrinter printer(reader, output, style);
  for (std::uint32_t thread = 1; thread <= reader.thread_count(); ++thread) {
    printer.print_thread(thread);
  }
}

std::string indented(std::string_view text, std::string_view margin) {
  std::string lines;
  while (!text.empty()) {
    const std::size_t size = std::min(text.find('\n'), text.size());
    lines += std::string(margin) + trace::printable(text.substr(0, size)) + '\n';
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return lines;
}

std::string describe_ending(const trace::Ending& ending) {
  if (!ending.explanation.empty()) return indented(ending.explanation, "");
  switch (ending.cause) {
    case trace::Cause::cut_short: return "The trace ends here: its recording was cut short.\n";
    case trace::Cause::signal: return concatenate("Killed by signal ", ending.status, ".\n");
    case trace::Cause::fault: return "Ended by a fault.\n";
    case trace::Cause::interrupt: return "Interrupted.\n";
    case trace::Cause::limit: return "Stopped at the limit on steps.\n";
    case trace::Cause::exit: break;
  }
  return ending.status == 0 ? "" : concatenate("Exited with status ", ending.status, ".\n");
}

}  // namespace cairn::report
