#include "report/stack.hpp"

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
    case Reason::exit: break;
  }
  return "exit";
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
    case Reason::exit: break;
  }
  return concatenate("Exited with status ", stop.exit_status);
}

void append_stacks(Text& text, std::string_view headline, const process::Stacks& stacks,
                   const symbols::StackStyle& style, Arena& arena) {
  const std::string_view bold = style.colour ? "\x1b[1m" : "";
  const std::string_view plain = style.colour ? "\x1b[0m" : "";
  text << bold << headline << plain << '\n';
  for (const process::ThreadStack& thread : stacks.threads) {
    if (stacks.threads.size() > 1) {
      text << '\n' << bold << "Thread " << thread.id << plain;
      text << " (" << Printable{thread.name} << ")\n";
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
