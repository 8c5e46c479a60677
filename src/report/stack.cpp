#include "report/stack.hpp"

#include <map>

#include "base/failure.hpp"
#include "process/signals.hpp"
#include "report/json.hpp"
#include "report/locals.hpp"

namespace cairn::report {
namespace {

using Reason = process::Stop::Reason;

std::string_view name_of(Reason reason) {
  switch (reason) {
    case Reason::place: return "place";
    case Reason::signal: return "signal";
    case Reason::interrupt: return "interrupt";
    case Reason::snapshot: return "snapshot";
    case Reason::exit: break;
  }
  return "exit";
}

using Group = std::vector<const process::ThreadStack*>;

// Threads at the same addresses, in the order of each group's first. One that made the program
// stop stands alone, as does one whose variables are shown.
std::vector<Group> groups_of(const process::Stop& stop) {
  std::vector<Group> groups;
  std::map<std::vector<std::uint64_t>, std::size_t> known;
  for (const process::ThreadStack& thread : stop.stacks.threads) {
    std::vector<std::uint64_t> key;
    for (const Frame& frame : thread.frames) key.push_back(frame.address);
    const bool made_stop = stop.reason == Reason::place || stop.reason == Reason::signal;
    key.push_back((groups.empty() && made_stop) || !thread.locals.empty() ? thread.id : 0);
    const auto [entry, is_new] = known.try_emplace(std::move(key), groups.size());
    (is_new ? groups.emplace_back() : groups[entry->second]).push_back(&thread);
  }
  return groups;
}

// "101-140 (worker), 152 (timer)".
void append_members(Text& text, const Group& group) {
  for (std::size_t first = 0, last = 0; first < group.size(); first = ++last) {
    while (last + 1 < group.size() && group[last + 1]->id == group[last]->id + 1 &&
           group[last + 1]->name == group[last]->name) {
      ++last;
    }
    text << (first > 0 ? ", " : "") << group[first]->id;
    if (last > first) text << '-' << group[last]->id;
    if (last + 1 == group.size() || group[last + 1]->name != group[last]->name) {
      text << " (" << Printable{group[last]->name} << ')';
    }
  }
}

}  // namespace

std::string headline(const process::Stop& stop, const std::optional<process::Goal>& goal) {
  switch (stop.reason) {
    case Reason::place:
      return concatenate("Stopped at ", Printable{goal->where.text()},
                         goal->hit > 1 ? concatenate(", hit ", goal->hit) : "");
    case Reason::signal:
      return concatenate("Killed by ", process::signal_name(stop.signal),
                         stop.cause.empty() ? "" : ": ", stop.cause);
    case Reason::interrupt: return "Interrupted";
    case Reason::snapshot: return concatenate("Process ", stop.process);
    case Reason::exit: break;
  }
  return concatenate("Exited with status ", stop.exit_status);
}

void append_stacks(Text& text, std::string_view headline, const process::Stop& stop,
                   const symbols::StackStyle& style, Arena& arena) {
  const std::string_view bold = style.colour ? "\x1b[1m" : "";
  const std::string_view plain = style.colour ? "\x1b[0m" : "";
  text << bold << headline << plain << '\n';
  for (const Group& group : groups_of(stop)) {
    const process::ThreadStack& thread = *group.front();
    if (stop.stacks.threads.size() > 1) {
      text << '\n'
           << bold << (group.size() > 1 ? concatenate(group.size(), " threads: ") : "Thread ");
      append_members(text, group);
      text << plain << '\n';
    }
    const std::vector<std::string_view> details = lines_of_locals(thread, style.colour, arena);
    symbols::StackStyle detailed = style;
    detailed.details = details;
    symbols::append_stack(text, thread.frames, detailed, arena);
    if (!thread.ends_early.empty()) text << "The stack ends early: " << thread.ends_early << '\n';
  }
}

void append_json(Text& json, const process::Stop& stop) {
  json << R"({"stop":{"reason":)" << JsonString{name_of(stop.reason)};
  if (stop.reason == Reason::exit) json << R"(,"status":)" << stop.exit_status;
  if (stop.signal != 0) json << R"(,"signal":)" << JsonString{process::signal_name(stop.signal)};
  if (stop.reason == Reason::signal) json << R"(,"cause":)" << JsonString{stop.cause};
  json << R"(},"threads":[)";
  for (const process::ThreadStack& thread : stop.stacks.threads) {
    if (&thread != stop.stacks.threads.data()) json << ',';
    json << R"({"id":)" << thread.id << R"(,"name":)" << JsonString{thread.name};
    json << R"(,"ends_early":)" << JsonString{thread.ends_early} << R"(,"frames":[)";
    for (std::size_t index = 0; index < thread.frames.size(); ++index) {
      append_json_members(json << (index > 0 ? ",{" : "{"), thread.frames[index]);
      if (const auto found = thread.locals.find(index); found != thread.locals.end()) {
        append_json(json << R"(,"locals":)", found->second);
      }
      json << '}';
    }
    json << "]}";
  }
  json << "]}\n";
}

}  // namespace cairn::report
