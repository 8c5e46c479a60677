#include "report/flame.hpp"

#include <algorithm>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "trace/call_text.hpp"
#include "trace/call_walk.hpp"

namespace cairn::report {
namespace {

struct Selection {
  std::vector<std::uint64_t> kept;  // Calls by their order of beginning, the last first.
  std::uint64_t longest_run = 0;
};

Selection select_longest(trace::Reader& reader, std::size_t most_calls) {
  struct Open {
    std::uint64_t order;
    std::uint64_t start;
  };

  // Of two equally long calls the earlier wins, as it may be the other's caller.
  using Rank = std::pair<std::uint64_t, std::uint64_t>;
  std::priority_queue<Rank, std::vector<Rank>, std::greater<>> longest;
  std::uint64_t count = 0;
  std::uint64_t everything = 0;
  std::vector<std::uint64_t> ends(reader.thread_count() + std::size_t{1});
  trace::walk_calls<Open>(
      reader,
      [&](std::uint32_t, const trace::Call&, std::uint64_t time, const auto&) {
        return Open{count++, time};
      },
      [&](std::uint32_t thread, const Open& call, std::uint64_t time, const auto& open) {
        if (open.empty()) everything += time - std::exchange(ends[thread], time);
        const Rank rank{time - call.start, ~call.order};
        if (longest.size() == most_calls) {
          if (rank < longest.top()) return;
          longest.pop();
        }
        longest.push(rank);
      });

  // Runs may last longer in a long trace, so that there are not too many of them.
  Selection selection{.longest_run = everything / most_calls * 2 + 2};
  for (; !longest.empty(); longest.pop()) selection.kept.push_back(~longest.top().second);
  std::ranges::sort(selection.kept, std::greater());
  return selection;
}

class Run {
 public:
  // Keeps the function that has a majority of the time, if one has (Boyer and Moore's vote).
  void add(const Span& call, std::uint64_t calls) {
    const std::uint64_t votes = call.end - call.start + 1;
    if (span_.gathered == 0) span_ = call;
    if (call.function == span_.function) {
      lead_ += votes;
    } else if (votes > lead_) {
      span_.function = call.function;
      lead_ = votes - lead_;
    } else {
      lead_ -= votes;
    }
    span_.end = call.end;
    span_.gathered += calls;
  }

  std::uint64_t length_until(std::uint64_t time) const { return time - span_.start; }

  void end(const std::function<void(const Span&)>& found) {
    if (span_.gathered != 0) found(span_);
    span_.gathered = lead_ = 0;
  }

 private:
  Span span_;
  std::uint64_t lead_ = 0;
};

}  // namespace

void find_spans(trace::Reader& reader, std::size_t most_calls,
                const std::function<void(const Span&)>& found) {
  struct Open {
    trace::FunctionId function;
    std::uint64_t start;
    std::uint64_t calls;  // Itself and those inside.
  };
  struct Track {
    std::vector<std::string> arguments;  // Of the open calls that are kept: the outermost ones.
    Run run;
  };
  Selection selection = select_longest(reader, most_calls);
  std::vector<Track> tracks(reader.thread_count() + std::size_t{1});
  std::uint64_t count = 0;
  trace::walk_calls<Open>(
      reader,
      [&](std::uint32_t thread, const trace::Call& call, std::uint64_t time, const auto&) {
        if (!selection.kept.empty() && selection.kept.back() == count) {
          selection.kept.pop_back();
          tracks[thread].run.end(found);
          append_arguments(tracks[thread].arguments.emplace_back(), reader.catalog(), call);
        }
        ++count;
        return Open{call.function, time, 1};
      },
      [&](std::uint32_t thread, const Open& call, std::uint64_t time, std::vector<Open>& open) {
        auto& [arguments, run] = tracks[thread];
        if (!open.empty()) open.back().calls += call.calls;
        if (open.size() > arguments.size()) return;
        Span span{thread, static_cast<std::uint32_t>(open.size()), call.function, call.start, time};
        if (open.size() == arguments.size()) {
          if (run.length_until(time) > selection.longest_run) run.end(found);
          run.add(span, call.calls);
          return;
        }
        run.end(found);
        span.arguments = std::move(arguments.back());
        arguments.pop_back();
        found(span);
      });
  for (Track& track : tracks) track.run.end(found);
}

}  // namespace cairn::report
