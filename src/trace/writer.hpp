// Writes a trace file, as docs/trace-format.md describes it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "trace/events.hpp"

namespace cairn::trace {

// Throws a Failure that names the file when it cannot be written.
class Writer {
 public:
  // `descriptor` and `catalog` must outlive the writer. `name` is for messages.
  Writer(int descriptor, std::string name, const Catalog& catalog);
  ~Writer();

  // Threads count from 1. What the event refers to must be in the catalog by now.
  void write(std::uint32_t thread, const Event& event);

  // Makes all events so far safe from the recorder's death. It also happens as they pile up.
  void flush();

  void finish(const Ending& ending);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cairn::trace
