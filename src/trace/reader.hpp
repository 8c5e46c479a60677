// Reads a trace file, a chunk at a time, in memory that does not grow with its events.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "trace/events.hpp"

namespace cairn::trace {

// Patterns are those of the shell, and match a function's whole name.
bool matches(const std::string& pattern, const std::string& name);

// Which calls a reader shows.
struct CallFilter {
  std::vector<std::string> only = {};  // If there are any: these calls, and those inside them.
  std::vector<std::string> skip = {};  // Neither these nor those inside them.
  std::uint64_t depth = UINT64_MAX;    // Counted among those that are shown.
  std::uint32_t thread = 0;            // 0 for all. Other threads have no events at all.
};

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

  // From the next `rewind`, hidden calls and their ends are left out, as if they were never made.
  void narrow(const CallFilter& filter);

  // It is told, chunk by chunk, what share of the file has been read.
  void on_progress(std::function<void(double)> listener);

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
