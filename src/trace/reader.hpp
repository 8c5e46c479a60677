// Reads a trace file, a chunk at a time, in memory that does not grow with its events.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "trace/events.hpp"

namespace cairn::trace {

// Throws a Failure that names the file when it is no trace, a newer one, or damaged. Every number
// in what it returns is checked: ids are in the catalog, and no call ends that did not begin.
class Reader {
 public:
  // Reads the catalog and the ending. `descriptor` must be seekable, and outlive the reader.
  Reader(int descriptor, std::string name);
  ~Reader();

  const Catalog& catalog() const;
  const Ending& ending() const;
  std::uint64_t step_count() const;
  std::uint32_t thread_count() const;

  // Starts again: for one thread's events alone, or with 0 for all.
  void rewind(std::uint32_t only_thread = 0);

  // Null after the last.
  const Event* next();

  // Of the latest event: its thread, and how many of that thread's calls are open. A Call, and
  // the Return or Unwind that ends it, count that call.
  std::uint32_t thread() const;
  std::uint32_t depth() const;

  // The innermost of those calls' function, or `none`.
  FunctionId function() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cairn::trace
