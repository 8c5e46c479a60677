// Writes a trace file, as docs/trace-format.md describes it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "trace/events.hpp"

namespace cairn::trace {

class Burst;
class Series;

// Throws a Failure that names the file when it cannot be written. The file then ends by saying so.
class Writer {
 public:
  // `descriptor` and `catalog` must outlive the writer. `name` is for messages.
  Writer(int descriptor, std::string name, const Catalog& catalog);
  ~Writer();

  // Threads count from 1. What the event refers to must be in the catalog by now.
  void write(std::uint32_t thread, const Event& event);

  // A Call or Return of the series' form, in a trace that has times. `words` are as trace/forms.hpp
  // lays them out, and may hold anything between the values.
  void write(std::uint32_t thread, Series& series, std::uint64_t time, const std::uint64_t* words,
             std::span<const Extent> reached = {});

  // Nothing else may be written between these two.
  Burst start_burst(std::uint32_t thread);
  void end_burst(const Burst& burst);

  // From now on events stay in memory until `finish`, and only about the last `size` bytes of them.
  void keep_last(std::uint64_t size);

  // Offers a place for such a trace to start at. If that is taken, it calls `write_open_calls`,
  // which writes a Call for every open call of every thread.
  void offer_start(const std::function<void()>& write_open_calls);

  // Makes all events so far safe from the recorder's death. It also happens as they pile up.
  void flush();

  void finish(const Ending& ending);

 private:
  struct State;

  Burst lend(std::size_t size);
  void take_back(const Burst& burst);

  std::unique_ptr<State> state_;
};

}  // namespace cairn::trace
