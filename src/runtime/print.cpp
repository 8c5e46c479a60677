// Printing a Trace: the one file of the library that needs the standard streams.
#include <cairn/trace.hpp>

#include <ostream>

#include "symbols/stack_text.hpp"

namespace cairn {

std::ostream& operator<<(std::ostream& stream, const Trace& trace) {
  const Frames frames = trace.resolve_first(trace.count_through_main());
  const std::span<const Frame> shown = symbols::up_to_main(frames);
  Arena arena;
  Text text(arena);
  symbols::append_stack(text, shown, {}, arena);
  if (!trace.why_incomplete().empty() && (shown.empty() || shown.back().function != "main")) {
    text << "The stack ends early: " << trace.why_incomplete() << ".\n";
  }
  return stream.write(text.view().data(), static_cast<std::streamsize>(text.size()));
}

}  // namespace cairn
