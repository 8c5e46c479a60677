// A trace as nothing but calls that begin and end on a clock, which is all that a profile needs.
//
// The clock is the best that the trace has: nanoseconds, or else steps, or else calls. On each
// thread it never runs backwards, and calls that were still open end when the trace does.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "trace/reader.hpp"

namespace cairn::trace {

enum class Clock : std::uint8_t { nanoseconds, steps, calls };

inline Clock clock_of(const Catalog& catalog) {
  if (catalog.has_times) return Clock::nanoseconds;
  return catalog.has_steps ? Clock::steps : Clock::calls;
}

// Calls `enter(thread, call, time, open)` and `leave(thread, call_data, time, open)`. `Data` is the
// visitor's own record of an open call, which `enter` returns. `open` holds those of the thread's
// calls that are around this one.
template <typename Data, typename Enter, typename Leave>
void walk_calls(Reader& reader, Enter enter, Leave leave, std::uint32_t only_thread = 0) {
  struct Walked {
    std::vector<Data> open;
    std::uint64_t time = 0;
  };
  std::vector<Walked> threads(only_thread != 0 ? 1 : reader.thread_count());
  const std::uint32_t first = only_thread != 0 ? only_thread : 1;
  const Clock clock = clock_of(reader.catalog());
  std::uint64_t ticks = 0;

  const auto tick = [&](Walked& walked, std::uint64_t time) {
    return walked.time = clock == Clock::nanoseconds ? std::max(walked.time, time) : ticks;
  };
  const auto close = [&](std::uint32_t thread, std::uint64_t time) {
    Walked& walked = threads[thread - first];
    Data data = std::move(walked.open.back());
    walked.open.pop_back();
    leave(thread, data, tick(walked, time), walked.open);
  };

  reader.rewind(only_thread);
  while (const Event* event = reader.next()) {
    if (const auto* call = std::get_if<Call>(event)) {
      const std::uint32_t thread = reader.thread();
      Walked& walked = threads[thread - first];
      walked.open.push_back(enter(thread, *call, tick(walked, call->time), walked.open));
      if (clock == Clock::calls) ++ticks;
    } else if (const auto* end = std::get_if<Return>(event)) {
      close(reader.thread(), end->time);
    } else if (const auto* unwind = std::get_if<Unwind>(event)) {
      close(reader.thread(), unwind->time);
    } else if (std::holds_alternative<Step>(*event)) {
      ++ticks;
    }
  }

  std::uint64_t end = 0;
  for (const Walked& walked : threads) end = std::max(end, walked.time);
  for (std::uint32_t index = 0; index < threads.size(); ++index) {
    while (!threads[index].open.empty()) close(first + index, end);
  }
}

}  // namespace cairn::trace
