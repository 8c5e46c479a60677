#include "record/calls/call_log.hpp"

#include <algorithm>

#include "base/failure.hpp"
#include "trace/values.hpp"

namespace cairn::record::calls {
namespace {

using trace::Arrival;
using Kind = Site::Kind;

// An interpreter may go on by tail calls for ever. Past this, each one ends the one before.
constexpr std::uint32_t most_tail_calls = 1 << 16;
constexpr std::size_t most_parked_frames = 1 << 20;

// Slots further apart than this are taken to be on different stacks.
constexpr std::uint64_t largest_frame = 8 << 20;

// A string that was cut short seems to end there.
class PaddedMemory final : public Memory {
 public:
  explicit PaddedMemory(std::span<const trace::Extent> extents) : extents_(extents) {}

  bool read(std::uint64_t address, std::span<std::uint8_t> into) override {
    for (const auto& [start, bytes] : extents_) {
      if (address - start >= bytes.size()) continue;
      const Bytes known = bytes.subspan(address - start);
      std::fill(std::copy_n(known.begin(), std::min(known.size(), into.size()), into.begin()),
                into.end(), 0);
      return true;
    }
    return false;
  }

 private:
  std::span<const trace::Extent> extents_;
};

// An exit may be in another function than the one that was called, as assembly shares code.
bool is_ended_by(const OpenFrame& frame, const Site& site, std::uint64_t slot) {
  return frame.slot == slot && (site.kind == Kind::exit || frame.return_address == site.address);
}

bool is_sound(const Record& record, std::size_t site_count) {
  return record.site < site_count && record.size >= sizeof record &&
         record.size <= CHANNEL_LARGEST_RECORD;
}

// Null unless the site's usual event is just its words.
trace::Series* plain_series_of(const Site& site) {
  Routine* routine = site.routine;
  if (routine == nullptr || !routine->calls || !routine->returns || routine->switches_stacks) {
    return nullptr;
  }
  if (site.kind == Kind::enter || site.kind == Kind::library_call) {
    return routine->arguments.fetches.empty() ? &*routine->calls : nullptr;
  }
  const bool ends = site.kind == Kind::exit || site.kind == Kind::library_returned;
  return ends && routine->result.fetches.empty() ? &*routine->returns : nullptr;
}

}  // namespace

const std::uint8_t* CallLog::take(ThreadLog& thread, const std::uint8_t* first,
                                  const std::uint8_t* last) {
  thread_ = &thread;
  while ((first = take_plain(first, last)) < last) {
    const auto& record = *reinterpret_cast<const Record*>(first);
    if (!is_sound(record, routines_.sites.size())) {
      throw Failure("the program overwrote the memory in which its calls were recorded");
    }
    thread.time = clock.time_after(thread.time, record.ticks);
    take(routines_.sites[record.site], record);
    first += record.size;
  }
  return first;
}

// The short way for nearly all records: a call inside the innermost one, or that one's return, from
// a site that has been the long way before. Stops at any other.
const std::uint8_t* CallLog::take_plain(const std::uint8_t* first, const std::uint8_t* last) {
  ThreadLog& thread = *thread_;
  std::vector<OpenFrame>& frames = thread.frames;
  const std::span<const Site> sites = routines_.sites;
  const Clock steady = clock;
  std::uint64_t time = thread.time;
  trace::Burst burst = writer_.start_burst(thread.number);
  while (first < last && !frames.empty()) {
    __builtin_prefetch(first + 1024);
    const Record record = *reinterpret_cast<const Record*>(first);
    const std::uint64_t* words = reinterpret_cast<const Record*>(first)->words();
    if (!is_sound(record, sites.size())) break;
    const Site& site = sites[record.site];
    if (site.series == nullptr || !burst.takes(*site.series)) break;
    const OpenFrame& top = frames.back();
    if (site.kind == Kind::enter || site.kind == Kind::library_call) {
      if (record.slot >= top.slot || thread.shown_depth >= most_depth_ || is_handler(words[0]))
        break;
      frames.emplace_back(site.routine, record.slot, words[0], 0, true, false);
      ++thread.shown_depth;
    } else {
      if (!is_ended_by(top, site, record.slot) || top.routine != site.routine ||
          top.tail_calls > 0 || !top.is_shown) {
        break;
      }
      frames.pop_back();
      --thread.shown_depth;
    }
    time = steady.time_after(time, record.ticks);
    burst.put(*site.series, time, words);
    first += record.size;
  }
  thread.time = time;
  writer_.end_burst(trace::Burst(burst));  // A copy, so that its own address is never taken.
  return first;
}

inline bool CallLog::is_handler(std::uint64_t return_address) const {
  bool is_found = false;
  for (const std::uint64_t each : routines_.signal_returns) is_found |= each == return_address;
  return is_found;
}

inline void CallLog::take(Site& site, const Record& record) {
  if (site.series == nullptr) site.series = plain_series_of(site);
  switch (site.kind) {
    case Kind::enter:
    case Kind::library_call: return enter(*site.routine, record, false);
    case Kind::library_jump: enter(*site.routine, record, true); return leave(record.slot);
    case Kind::exit:
    case Kind::library_returned:
    case Kind::returned: return exit(site, record);
    case Kind::unknown_call:
    case Kind::unknown_jump: return enter_unknown(site, record);
    case Kind::leave: return leave(record.slot);
    case Kind::landed: return resume_in(site, record.slot);
  }
}

inline void CallLog::enter(Routine& routine, const Record& record, bool is_jump) {
  const Arrival arrival = settle_for(record, is_jump);
  if (!push(routine, record, arrival)) return;
  if (routine.is_formatted) return enter_formatted(routine, record, arrival);
  if (arrival != Arrival::signal) {
    return write(arrival == Arrival::call ? *routine.calls : *routine.tail_calls, routine.arguments,
                 record);
  }
  writer_.write(thread_->number,
                trace::Call{routine.callee->id, arrival, record.words()[0], thread_->time,
                            values_of(routine.arguments, record, 1)});
}

// Ends the calls that cannot be open any longer, as a new one has a slot at or above theirs.
inline Arrival CallLog::settle_for(const Record& record, bool is_jump) {
  std::vector<OpenFrame>& frames = thread_->frames;
  const std::uint64_t return_address = record.words()[0];
  const std::uint64_t slot = record.slot;
  if (!frames.empty() && frames.back().slot == slot &&
      frames.back().return_address == return_address &&
      (is_jump || frames.back().routine->may_jump)) {
    return Arrival::tail_call;
  }
  const bool is_signal = is_handler(return_address);

  // A handler may be on a stack of its own.
  const std::uint64_t reach = is_signal ? 0 : largest_frame;
  std::size_t depth = frames.size();
  while (depth > 0 && slot - frames[depth - 1].slot <= reach && !frames[depth - 1].has_switched) {
    --depth;
  }
  if (depth < frames.size()) unwind_to(depth, true);
  return is_signal ? Arrival::signal : Arrival::call;
}

// False when the call is not to be shown.
inline bool CallLog::push(Routine& routine, const Record& record, Arrival arrival) {
  ThreadLog& thread = *thread_;
  std::uint32_t tail_calls = 0;
  if (arrival == Arrival::tail_call) {
    tail_calls = std::min(thread.frames.back().tail_calls + 1, most_tail_calls);
    if (thread.frames.back().tail_calls == most_tail_calls && pop()) {
      writer_.write(thread.number, trace::Return{thread.time});
    }
  }
  const bool is_shown = routine.is_wanted && thread.shown_depth < most_depth_;
  // Copying a frame that has just been filled would stall the processor.
  thread.frames.emplace_back(&routine, record.slot, record.words()[0], tail_calls, is_shown,
                             routine.switches_stacks);
  if (!is_shown) return false;
  ++thread.shown_depth;
  if (routine.callee == nullptr) [[unlikely]] {
    routines_.enter_in_catalog(routine);
  }
  return true;
}

// True when the call was shown.
inline bool CallLog::pop() {
  const bool is_shown = thread_->frames.back().is_shown;
  thread_->frames.pop_back();
  if (is_shown) --thread_->shown_depth;
  return is_shown;
}

void CallLog::enter_formatted(Routine& routine, const Record& record, Arrival arrival) {
  routine.arguments.read_fetched(record, reached_);
  CapturedRegisters registers(argument_registers(), record.words() + 1);
  PaddedMemory padded(reached_);
  trace::ExtentMemory memory(reached_);
  const Callee& callee = *routines_.catalog.with_format(*routine.callee, registers, padded);
  writer_.write(thread_->number, trace::Call{callee.id, arrival, record.words()[0], thread_->time,
                                             values_.arguments(callee, {registers, memory, memory},
                                                               record.slot + 8)});
}

void CallLog::enter_unknown(const Site& site, const Record& record) {
  const bool is_jump = site.kind == Kind::unknown_jump;
  std::vector<OpenFrame>& frames = thread_->frames;
  if (is_jump && (frames.empty() || frames.back().slot != record.slot)) {
    // That is no tail call, but a longjmp or a switch of stacks.
    if (!frames.empty() && frames.back().routine == site.owner) frames.back().has_switched = true;
    return;
  }
  Routine* routine = routines_.for_target(site, record.words()[1]);
  if (routine == nullptr) return;
  const Arrival arrival = settle_for(record, is_jump);
  if (push(*routine, record, arrival)) {
    CapturedRegisters registers(argument_registers(), record.words() + 2);
    trace::ExtentMemory none({});
    writer_.write(thread_->number,
                  trace::Call{routine->callee->id, arrival, record.words()[0], thread_->time,
                              values_.arguments(*routine->callee, {registers, none, none}, 0)});
  }
  if (is_jump) leave(record.slot);
}

// The call goes on in code that reports nothing. If it also returns to such code, as a comparison
// for qsort that ends by jumping to strcmp does, this is the last that will be heard of it.
void CallLog::leave(std::uint64_t slot) {
  std::vector<OpenFrame>& frames = thread_->frames;
  if (frames.empty() || frames.back().slot != slot ||
      routines_.is_moved(frames.back().return_address)) {
    return;
  }
  while (!frames.empty() && frames.back().slot == slot) {
    if (pop()) writer_.write(thread_->number, trace::Return{thread_->time});
  }
}

inline void CallLog::exit(const Site& site, const Record& record) {
  std::vector<OpenFrame>& frames = thread_->frames;
  if (frames.empty() || !is_ended_by(frames.back(), site, record.slot)) [[unlikely]] {
    if (!surface(site, record.slot)) return;
  }
  for (bool goes_on = true; goes_on;) {
    Routine& routine = *frames.back().routine;
    goes_on = frames.back().tail_calls > 0;
    if (!pop()) continue;
    if (&routine == site.routine) [[likely]] {
      write(*routine.returns, routine.result, record);
    } else {
      write_result(routine, site, record);
    }
  }
}

// Makes the call that `site` ends the innermost. False when there is none.
bool CallLog::surface(const Site& site, std::uint64_t slot) {
  ThreadLog& thread = *thread_;
  std::vector<OpenFrame>& frames = thread.frames;
  const auto parked = parked_.find(slot);
  if (parked != parked_.end() && is_ended_by(parked->second.back(), site, slot) &&
      (site.kind != Kind::exit || parked->second.back().routine == site.routine)) {
    for (OpenFrame frame : parked->second) {
      frame.is_shown = frame.is_shown && thread.shown_depth < most_depth_;
      frames.push_back(frame);
      if (!frame.is_shown) continue;
      ++thread.shown_depth;
      writer_.write(thread.number, trace::Call{frame.routine->callee->id, Arrival::earlier,
                                               frame.return_address, thread.time});
    }
    parked_frames_ -= parked->second.size();
    parked_.erase(parked);
    return true;
  }
  // As after most calls to functions that are not recorded.
  const bool is_in_step = site.kind != Kind::exit && !frames.empty() && frames.back().slot > slot &&
                          !frames.back().has_switched &&
                          (site.owner == nullptr || frames.back().routine == site.owner);
  if (is_in_step) return false;

  for (std::size_t depth = frames.size(); depth > 0; --depth) {
    if (!is_ended_by(frames[depth - 1], site, slot)) continue;
    unwind_to(depth, true);
    return true;
  }
  if (site.kind != Kind::exit) {
    resume_in(site, slot);
  } else if (!frames.empty() && frames.back().routine == site.routine) {
    frames.back().has_switched = true;  // It returns into a new coroutine.
  }
  return false;
}

// The site's own function is running, with its stack pointer just above `slot`.
void CallLog::resume_in(const Site& site, std::uint64_t slot) {
  const std::vector<OpenFrame>& frames = thread_->frames;
  const auto owner = std::find_if(frames.rbegin(), frames.rend(), [&](const OpenFrame& frame) {
    return frame.slot > slot && (site.owner == nullptr || frame.routine == site.owner);
  });
  if (owner == frames.rend() && site.owner != nullptr) return;
  unwind_to(frames.rend() - owner, site.kind != Kind::landed);
}

void CallLog::unwind_to(std::size_t depth, bool may_resume) {
  std::vector<OpenFrame>& frames = thread_->frames;
  if (may_resume && depth < frames.size()) {
    if (parked_frames_ > most_parked_frames) {
      parked_.clear();
      parked_frames_ = 0;
    }
    std::vector<OpenFrame>& parked = parked_[frames.back().slot];
    parked_frames_ += frames.size() - depth - parked.size();
    parked.assign(frames.begin() + static_cast<std::ptrdiff_t>(depth), frames.end());
    // Their chain of tail calls must not reach outside them.
    for (std::uint32_t index = 0; index < parked.size(); ++index) {
      parked[index].tail_calls = std::min(parked[index].tail_calls, index);
    }
  }
  while (frames.size() > depth) {
    if (pop()) writer_.write(thread_->number, trace::Unwind{thread_->time});
  }
}

void CallLog::unwind_all(ThreadLog& thread) {
  thread_ = &thread;
  unwind_to(0, false);
}

void CallLog::restate(const ThreadLog& thread) {
  for (const OpenFrame& frame : thread.frames) {
    if (!frame.is_shown) continue;
    writer_.write(thread.number, trace::Call{frame.routine->callee->id, Arrival::earlier,
                                             frame.return_address, thread.time});
  }
}

// For a call that ends in another function than its own, after a tail call.
void CallLog::write_result(Routine& routine, const Site& site, const Record& record) {
  trace::Return event{thread_->time};
  if (routine.has_result() && site.kind == Kind::returned) {
    CapturedRegisters registers(result_registers(), record.words());
    trace::ExtentMemory none({});
    event.result = values_.result(*routine.callee, {registers, none, none});
  } else if (routine.has_result() && site.routine->has_result()) {
    const Capture& ours = routine.result;
    const Capture& theirs = site.routine->result;
    if (ours.is_served_by(theirs)) return write(*routine.returns, theirs, record);
  } else if (routine.result.value_sizes.empty()) {
    return writer_.write(thread_->number, *routine.returns, thread_->time, nullptr);
  }
  writer_.write(thread_->number, event);
}

inline void CallLog::write(trace::Series& series, const Capture& capture, const Record& record) {
  if (capture.fetches.empty()) [[likely]] {
    return writer_.write(thread_->number, series, thread_->time, record.words());
  }
  if (const std::uint64_t* words = complete(capture, record)) {
    return writer_.write(thread_->number, series, thread_->time, words, reached_);
  }
  const OpenFrame* top = thread_->frames.empty() ? nullptr : &thread_->frames.back();
  if (top == nullptr || &capture != &top->routine->arguments) {
    return writer_.write(thread_->number, trace::Return{thread_->time});
  }
  writer_.write(thread_->number,
                trace::Call{top->routine->callee->id,
                            top->tail_calls > 0 ? Arrival::tail_call : Arrival::call,
                            top->return_address, thread_->time});
}

// Fills `reached_`, and returns the record's words with the values that were passed by address.
// Null when one of those could not be read.
const std::uint64_t* CallLog::complete(const Capture& capture, const Record& record) {
  capture.read_fetched(record, reached_);
  const std::uint64_t* words = record.words();
  if (!capture.indirect.empty()) {
    words_.assign(words, words + (capture.size - sizeof record) / 8);
    words = words_.data();
  }
  for (const auto& [offset, fetch] : capture.indirect) {
    const Bytes value = std::exchange(reached_[fetch].bytes, {});
    if (value.size() < capture.fetches[fetch].limit) return nullptr;
    std::memcpy(&words_[(offset - sizeof record) / 8], value.data(), value.size());
  }
  std::erase_if(reached_, [](const trace::Extent& extent) { return extent.bytes.empty(); });
  return words;
}

trace::Values CallLog::values_of(const Capture& capture, const Record& record,
                                 std::size_t first_word) {
  const std::uint64_t* words = complete(capture, record);
  if (words == nullptr) return {};
  contents_.clear();
  words += first_word;
  for (const std::uint32_t size : capture.value_sizes) {
    contents_.emplace_back(reinterpret_cast<const std::uint8_t*>(words), size);
    words += (size + 7) / 8;
  }
  return {contents_, reached_};
}

}  // namespace cairn::record::calls
