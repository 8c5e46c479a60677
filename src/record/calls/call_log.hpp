// Turns a thread's records into balanced calls and returns, and writes them.
//
// A call is known by its slot: the place of its return address. An exit ends the open call with the
// same slot, and an entry that reuses the innermost call's slot is a tail call. Calls inside the
// one that ends were left by an exception, a longjmp or a switch of stacks. They are unwound, and
// also parked: if the innermost of them ends after all, its coroutine has been resumed, and they
// reopen.
#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "record/calls/routines.hpp"
#include "record/value_capture.hpp"
#include "trace/writer.hpp"

namespace cairn::record::calls {

struct OpenFrame {
  OpenFrame(Routine* of, std::uint64_t at, std::uint64_t returns_to, std::uint32_t earlier,
            bool shown, bool switched)
      : routine(of),
        slot(at),
        return_address(returns_to),
        tail_calls(earlier),
        is_shown(shown),
        has_switched(switched) {}

  Routine* routine;
  std::uint64_t slot;
  std::uint64_t return_address;
  std::uint32_t tail_calls;  // How many calls before it share its slot.
  bool is_shown;
  bool has_switched;  // What it calls may be on another stack.
};

struct ThreadLog {
  std::uint32_t number = 0;
  std::uint64_t time = 0;
  std::uint64_t shown_depth = 0;
  std::vector<OpenFrame> frames = {};
};

class CallLog {
 public:
  struct Clock {
    static constexpr int fraction_bits = 59;

    // In nanoseconds. Two processors' counters may differ a little.
    std::uint64_t time_after(std::uint64_t earlier, std::uint64_t ticks) const {
      __extension__ using Wide = __int128;
      const auto scaled = static_cast<std::int64_t>((ticks - start) << (64 - fraction_bits));
      return std::max(static_cast<std::int64_t>(earlier),
                      static_cast<std::int64_t>(Wide{scaled} * rate >> 64));
    }

    std::uint64_t start = 0;
    std::int64_t rate = 0;  // Nanoseconds a tick, with `fraction_bits`.
  };

  // The arguments must outlive it.
  CallLog(trace::Writer& writer, Routines& routines, std::uint64_t most_depth)
      : writer_(writer),
        routines_(routines),
        most_depth_(most_depth),
        values_(routines.catalog.types().types()) {}

  // Takes the records that start from `first` up to `last`, and returns the end of the last one.
  const std::uint8_t* take(ThreadLog& thread, const std::uint8_t* first, const std::uint8_t* last);

  void unwind_all(ThreadLog& thread);

  // Writes the open calls again, for a trace that starts here.
  void restate(const ThreadLog& thread);

  Clock clock;

 private:
  const std::uint8_t* take_plain(const std::uint8_t* first, const std::uint8_t* last);
  bool is_handler(std::uint64_t return_address) const;
  void take(Site& site, const Record& record);
  void enter(Routine& routine, const Record& record, bool is_jump);
  trace::Arrival settle_for(const Record& record, bool is_jump);
  bool push(Routine& routine, const Record& record, trace::Arrival arrival);
  void enter_formatted(Routine& routine, const Record& record, trace::Arrival arrival);
  void enter_unknown(const Site& site, const Record& record);
  void leave(std::uint64_t slot);
  void exit(const Site& site, const Record& record);
  bool surface(const Site& site, std::uint64_t slot);
  void resume_in(const Site& site, std::uint64_t slot);
  void write_result(Routine& routine, const Site& site, const Record& record);
  void write(trace::Series& series, const Capture& capture, const Record& record);
  const std::uint64_t* complete(const Capture& capture, const Record& record);
  trace::Values values_of(const Capture& capture, const Record& record, std::size_t first_word);
  void unwind_to(std::size_t depth, bool may_resume);
  bool pop();

  trace::Writer& writer_;
  Routines& routines_;
  std::uint64_t most_depth_;
  ThreadLog* thread_ = nullptr;

  // By the slot of the innermost. A coroutine may be resumed by another thread.
  std::unordered_map<std::uint64_t, std::vector<OpenFrame>> parked_;
  std::size_t parked_frames_ = 0;

  ValueCapture values_;
  std::vector<std::uint64_t> words_;
  std::vector<trace::Extent> reached_;
  std::vector<Bytes> contents_;
};

}  // namespace cairn::record::calls
