// Empties the channels into the trace, in a thread of its own, so that signals need not wait for
// it.
//
// While it works it uses the catalog, the writer, the modules and the routines. Whoever else wants
// those, or calls any function here but `stop`, holds a Pause.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "record/calls/call_log.hpp"
#include "record/calls/channels.hpp"

namespace cairn::record::calls {

class Drain {
 public:
  struct Stream {
    Channel channel;
    ThreadLog log;            // Numbered 0 when its records are to be dropped.
    bool has_ended = false;   // Its open calls are then unwound, and it is forgotten.
    bool is_reusable = true;  // Not once the process has executed another program.
  };

  class Pause {
   public:
    explicit Pause(Drain& drain);
    ~Pause();

   private:
    Drain& drain_;
    std::unique_lock<std::mutex> lock_;
  };

  // The arguments must outlive it. Time counts from now.
  Drain(trace::Writer& writer, Routines& routines, std::uint64_t most_depth);
  ~Drain() { join(); }

  Stream& add(Channel channel, std::uint32_t number);

  // The channels of streams that have been forgotten.
  std::vector<Channel> spare;

  // For a process that has executed another program.
  void end_all();

  // Takes every record that there is.
  void catch_up();

  // The same, for the last time.
  void stop();

  // After a failure to write, records are dropped and the program runs on. This then throws it.
  void check() const;

 private:
  using Steady = std::chrono::steady_clock;

  struct Reading {
    std::uint64_t ticks = 0;
    Steady::time_point time;
  };

  static Reading read_clocks();
  void run();
  void join();
  void set_clock();
  bool visit_all(std::uint32_t least, std::unique_lock<std::mutex>* lock);
  void visit(Stream& stream, std::unique_lock<std::mutex>* lock);
  template <typename Action>
  void guarded(Action action);

  trace::Writer& writer_;
  CallLog log_;
  Reading start_ = read_clocks();
  std::list<Stream> streams_;
  std::exception_ptr failure_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> is_wanted_ = false;  // By one who waits to pause it.
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace cairn::record::calls
