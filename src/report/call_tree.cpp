#include "report/call_tree.hpp"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "trace/values.hpp"

namespace cairn::report {
namespace {

using trace::Arrival;

// Each line of `text`, made safe for a terminal, after `margin`.
std::string indented(std::string_view text, std::string_view margin) {
  std::string lines;
  while (!text.empty()) {
    const std::size_t size = std::min(text.find('\n'), text.size());
    lines += concatenate(margin, Printable{text.substr(0, size)}, '\n');
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return lines;
}

class TreePrinter {
 public:
  TreePrinter(trace::Reader& reader, Destination& output, const TreeStyle& style)
      : reader_(&reader),
        catalog_(&reader.catalog()),
        output_(&output),
        style_(style),
        colour_(output.wants_colour()) {
    for (const trace::Function& function : catalog_->functions) {
      names_.push_back(painted("1", concatenate(Printable{function.name})));
    }
    for (const trace::Instruction& instruction : catalog_->instructions) {
      if (instruction.action != trace::Action::call) continue;
      call_sites_[instruction.address + instruction.size] = instruction.location;
    }
  }

  void print_thread(std::uint32_t thread) {
    open_counts_.assign(names_.size(), 0);
    reader_->rewind(thread);
    while (const trace::Event* event = reader_->next()) {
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
    if (return_address != 0) note = concatenate("  returns to 0x", Hex{return_address});
    const auto site = call_sites_.find(return_address);
    if (site != call_sites_.end() && site->second.source != trace::none) {
      const std::string_view file = base_name(catalog_->sources[site->second.source].path);
      note += concatenate(" (", Printable{file}, ':', site->second.line, ')');
    }
    return known->second = painted("2", note) + '\n';
  }

  void take(const trace::Call& call) {
    constexpr std::uint32_t deepest_recursion = 64;
    const std::uint32_t depth = reader_->depth();
    const bool is_too_deep = ++open_counts_[call.function] > deepest_recursion;
    if (fold_.from == 0 && is_too_deep && style_.folds_recursion) fold_.from = depth;
    if (fold_.from != 0) {
      ++fold_.calls;
      fold_.deepest = std::max(fold_.deepest, depth);
      return;
    }

    start_line(depth, "├─ ");
    std::string& text = output_->text;
    if (call.arrival == Arrival::tail_call) text += "tail call ";
    if (call.arrival == Arrival::signal) text += "handler ";
    if (call.arrival == Arrival::earlier) text += "already in ";
    text += names_[call.function];
    text += '(';
    const trace::Function& function = catalog_->functions[call.function];
    for (std::size_t index = 0; index < function.parameters.size(); ++index) {
      const trace::Parameter& parameter = function.parameters[index];
      if (index > 0) text += ", ";
      if (!parameter.name.empty() && is_printable(parameter.name)) (text += parameter.name) += '=';
      append_value(text, catalog_->types, parameter.type, call.arguments, index);
    }
    text += function.is_typed ? ")" : function.parameters.empty() ? "...)" : ", ...)";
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
    const abi::TypeId type = catalog_->functions[reader_->function()].result;
    if (catalog_->types[type].kind != abi::Kind::nothing) {
      output_->text += " = ";
      append_value(output_->text, catalog_->types, type, event.result, 0);
    } else if (!is_leaf) {
      output_->text += " returned";
    }
    end_line();
  }

  void take(const trace::Unwind& /*event*/) {
    if (!start_ending()) return;
    output_->text += " left without returning";
    end_line();
  }

  void take(const trace::Note& note) {
    if (note.remark == trace::Remark::explanation) return;
    const std::uint32_t fold_from = fold_.from;
    end_fold();
    fold_.from = fold_from;
    const bool is_finding = note.remark == trace::Remark::finding;
    start_line(reader_->depth() + 1, "├─ ");
    std::string lines = indented(note.text, "");
    if (!lines.empty()) lines.pop_back();
    output_->text += painted(is_finding ? "31" : "33", (is_finding ? "! " : "* ") + lines) + '\n';
  }

  template <typename Other>
  void take(const Other& /*event*/) {}

  void end_fold() {
    const Fold fold = std::exchange(fold_, {});
    if (fold.calls == 0) return;
    start_line(fold.from, "├─ ");
    output_->text += concatenate("... ", fold.calls, fold.calls == 1 ? " more call" : " more calls",
                                 ", down to depth ", fold.deepest, '\n');
  }

  trace::Reader* reader_;
  const trace::Catalog* catalog_;
  Destination* output_;
  TreeStyle style_;
  bool colour_;
  std::vector<std::string> names_;
  std::unordered_map<std::uint64_t, trace::Location> call_sites_;  // By return address.
  std::unordered_map<std::uint64_t, std::string> line_ends_;       // The same.
  std::vector<std::uint32_t> open_counts_;                         // By function.
  const std::string* line_end_ = nullptr;
  Fold fold_;
};

}  // namespace

void print_tree(trace::Reader& reader, Destination& output, const TreeStyle& style) {
  TreePrinter printer(reader, output, style);
  for (std::uint32_t thread = 1; thread <= reader.thread_count(); ++thread) {
    if (reader.thread_count() > 1) {
      output.text += concatenate(thread > 1 ? "\n" : "", "Thread ", thread, '\n');
    }
    printer.print_thread(thread);
  }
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
