#include "report/profile.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "base/integer_map.hpp"
#include "base/path.hpp"
#include "trace/call_text.hpp"
#include "trace/call_walk.hpp"

namespace cairn::report {
namespace {

std::string amount_text(trace::Clock clock, std::uint64_t amount) {
  if (clock != trace::Clock::nanoseconds) return std::to_string(amount);
  std::string text;
  trace::append_duration(text, amount);
  return text;
}

std::string percentage(double share) {
  const long tenths = std::lround(1000 * share);
  return std::to_string(tenths / 10) + '.' + std::to_string(tenths % 10) + '%';
}

void append_cell(std::string& text, std::string_view cell, std::size_t width) {
  text.append(width - std::min(width, cell.size()), ' ').append(cell).append("  ");
}

// For each function, the first that is the same to a reader of the source. A static function of a
// header has a copy in each unit, and printf an entry for each kind of format.
std::vector<trace::FunctionId> find_originals(const trace::Catalog& catalog) {
  using Key = std::tuple<std::string_view, std::string_view, std::string_view, std::uint64_t>;
  std::map<Key, trace::FunctionId> firsts;
  std::vector<trace::FunctionId> originals;
  for (const trace::Function& function : catalog.functions) {
    const auto [source, line] = function.location;
    const Key key = source != trace::none ? Key(function.name, function.module,
                                                base_name(catalog.sources[source].path), line)
                                          : Key(function.name, function.module, {}, 0);
    originals.push_back(firsts.try_emplace(key, originals.size()).first->second);
  }
  return originals;
}

// The stacks seen so far, as a tree. When it is full it is printed and begun again, which readers
// allow: they add up the lines of one stack.
class StackTree {
 public:
  using NodeId = std::uint32_t;
  static constexpr NodeId root = 0;

  StackTree(const trace::Catalog& catalog, Destination& output) : output_(&output) {
    for (trace::FunctionId id = 0; id < catalog.functions.size(); ++id) {
      std::string& name = names_.emplace_back(name_of_function(catalog, id));
      std::ranges::replace(name, ';', ':');
      if (name.empty()) name += '?';
    }
    clear();
  }

  NodeId child(NodeId parent, trace::FunctionId function) {
    return children_->map.find_or(std::uint64_t{parent} << 32 | function, [&] {
      nodes_.push_back({.parent = parent, .function = function});
      return static_cast<NodeId>(nodes_.size() - 1);
    });
  }

  void add(NodeId node, std::uint64_t amount) { nodes_[node].self += amount; }

  bool is_full() const {
    constexpr std::size_t most_nodes = 1 << 18;
    return nodes_.size() >= most_nodes;
  }

  void print_and_clear() {
    std::vector<trace::FunctionId> path;
    for (const Node& node : nodes_) {
      if (node.self == 0) continue;
      for (const Node* link = &node; link != nodes_.data(); link = &nodes_[link->parent]) {
        path.push_back(link->function);
      }
      for (; !path.empty(); path.pop_back()) {
        (output_->text += names_[path.back()]) += path.size() > 1 ? ';' : ' ';
      }
      (output_->text += std::to_string(node.self)) += '\n';
      output_->spill();
    }
    clear();
  }

 private:
  struct Node {
    NodeId parent = root;
    trace::FunctionId function = 0;
    std::uint64_t self = 0;
  };

  struct Children {
    Arena arena;
    IntegerMap<NodeId> map{arena};
  };

  void clear() {
    nodes_.assign(1, {});
    children_ = std::make_unique<Children>();
  }

  Destination* output_;
  std::vector<std::string> names_;
  std::vector<Node> nodes_;
  std::unique_ptr<Children> children_;
};

}  // namespace

std::vector<FunctionTotals> total_by_function(trace::Reader& reader) {
  struct Open {
    trace::FunctionId function;
    std::uint64_t start;
    std::uint64_t in_callees;
  };
  const std::vector<trace::FunctionId> originals = find_originals(reader.catalog());
  std::vector<FunctionTotals> totals(originals.size());

  // How many calls of each function each thread has open. A thread gives its counts up when it has
  // none open, so that many short threads share a few.
  std::vector<std::vector<std::uint32_t>> nesting(reader.thread_count() + std::size_t{1});
  std::vector<std::vector<std::uint32_t>> spare;

  trace::walk_calls<Open>(
      reader,
      [&](std::uint32_t thread, const trace::Call& call, std::uint64_t time, const auto& open) {
        if (open.empty()) {
          if (spare.empty()) spare.emplace_back(totals.size());
          nesting[thread] = std::move(spare.back());
          spare.pop_back();
        }
        const trace::FunctionId function = originals[call.function];
        ++nesting[thread][function];

        // One that was running already was counted when it began, if that is in the trace.
        totals[function].function = function;
        if (call.arrival != trace::Arrival::earlier) ++totals[function].calls;
        return Open{function, time, 0};
      },
      [&](std::uint32_t thread, const Open& call, std::uint64_t time, std::vector<Open>& open) {
        const std::uint64_t duration = time - call.start;
        FunctionTotals& sums = totals[call.function];
        sums.self += duration - call.in_callees;
        if (--nesting[thread][call.function] == 0) sums.total += duration;
        if (open.empty()) {
          spare.push_back(std::move(nesting[thread]));
        } else {
          open.back().in_callees += duration;
        }
      });
  std::erase_if(totals, [](const FunctionTotals& sums) { return sums.function == trace::none; });
  std::ranges::sort(totals, [](const FunctionTotals& left, const FunctionTotals& right) {
    return std::pair(right.total, left.function) < std::pair(left.total, right.function);
  });
  return totals;
}

void print_summary(trace::Reader& reader, Destination& output) {
  constexpr std::size_t width = 11;
  constexpr std::size_t share_width = 6;
  const trace::Clock clock = trace::clock_of(reader.catalog());
  const std::vector<FunctionTotals> totals = total_by_function(reader);
  double everything = 0;
  for (const FunctionTotals& sums : totals) everything += static_cast<double>(sums.self);

  constexpr auto units = std::to_array<std::string_view>({"time", "steps", "calls"});
  const std::string unit(units[static_cast<std::size_t>(clock)]);
  std::string& text = output.text;
  append_cell(text, "Total " + unit, width);
  append_cell(text, "Self " + unit, width);
  append_cell(text, "Self", share_width);
  append_cell(text, "Calls", width);
  text += "Function\n";
  for (const FunctionTotals& sums : totals) {
    const double share = static_cast<double>(sums.self) / std::max(everything, 1.0);
    append_cell(text, amount_text(clock, sums.total), width);
    append_cell(text, amount_text(clock, sums.self), width);
    append_cell(text, percentage(share), share_width);
    append_cell(text, std::to_string(sums.calls), width);
    (text += name_of_function(reader.catalog(), sums.function)) += '\n';
    output.spill();
  }
}

void print_folded(trace::Reader& reader, Destination& output) {
  // A line repeats its whole stack, so endless recursion would give the square of its depth.
  constexpr std::size_t deepest = 1024;
  struct Open {
    trace::FunctionId function;
    StackTree::NodeId node;
    std::uint64_t start;
    std::uint64_t in_callees;
  };
  StackTree tree(reader.catalog(), output);
  std::uint32_t generation = 0;
  std::vector<std::uint32_t> generations(reader.thread_count() + std::size_t{1});

  // The node of the innermost open call, made again if the tree has been cleared.
  const auto node_of = [&](std::uint32_t thread, std::vector<Open>& open) {
    if (std::exchange(generations[thread], generation) != generation) {
      StackTree::NodeId node = StackTree::root;
      for (std::size_t depth = 0; depth < open.size(); ++depth) {
        open[depth].node = node = depth < deepest ? tree.child(node, open[depth].function) : node;
      }
    }
    return open.empty() ? StackTree::root : open.back().node;
  };
  const auto node_for = [&](std::uint32_t thread, trace::FunctionId function, auto& open) {
    const StackTree::NodeId parent = node_of(thread, open);
    return open.size() < deepest ? tree.child(parent, function) : parent;
  };

  trace::walk_calls<Open>(
      reader,
      [&](std::uint32_t thread, const trace::Call& call, std::uint64_t time, auto& open) {
        if (tree.is_full()) {
          tree.print_and_clear();
          ++generation;
        }
        return Open{call.function, node_for(thread, call.function, open), time, 0};
      },
      [&](std::uint32_t thread, const Open& call, std::uint64_t time, auto& open) {
        const bool is_current = generations[thread] == generation;
        const StackTree::NodeId node =
            is_current ? call.node : node_for(thread, call.function, open);
        tree.add(node, time - call.start - call.in_callees);
        if (!open.empty()) open.back().in_callees += time - call.start;
      });
  tree.print_and_clear();
}

}  // namespace cairn::report
