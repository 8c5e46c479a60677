#include "record/calls/drain.hpp"

#include <x86intrin.h>

#include <algorithm>
#include <cmath>

namespace cairn::record::calls {
namespace {

using namespace std::chrono_literals;

// A busy thread's records are taken this many bytes at a time, which keeps its chunks to itself and
// lets a view of one thread pass over the others'.
constexpr std::uint32_t worth_a_visit = CHANNEL_SIZE / 8;
constexpr std::uint32_t slice = 16 << 10;

// How long a record may wait in a quiet thread's channel, and be lost if Cairn is killed.
constexpr auto longest_wait = 100ms;
constexpr auto shortest_nap = 250us;
constexpr auto longest_nap = 4000us;

}  // namespace

Drain::Pause::Pause(Drain& drain) : drain_(drain) {
  drain.is_wanted_ = true;
  lock_ = std::unique_lock(drain.mutex_);
}

Drain::Pause::~Pause() {
  drain_.is_wanted_ = false;
  lock_.unlock();
  drain_.changed_.notify_one();
}

Drain::Drain(trace::Writer& writer, Routines& routines, std::uint64_t most_depth)
    : writer_(writer), log_(writer, routines, most_depth) {
  thread_ = std::thread([this] { run(); });
}

Drain::Stream& Drain::add(Channel channel, std::uint32_t number) {
  return streams_.emplace_back(Stream{.channel = std::move(channel), .log = {.number = number}});
}

// Being preempted between the two readings would spoil them, so the closest pair of several is
// taken.
Drain::Reading Drain::read_clocks() {
  Reading best;
  for (std::uint64_t attempt = 0, closest = UINT64_MAX; attempt < 8; ++attempt) {
    const Reading reading{.ticks = __rdtsc(), .time = Steady::now()};
    const std::uint64_t apart = __rdtsc() - reading.ticks;
    if (apart < closest) std::tie(closest, best) = std::pair(apart, reading);
  }
  return best;
}

// The counter's rate is constant, so it is measured once, when the first record needs it.
void Drain::set_clock() {
  std::this_thread::sleep_until(start_.time + 2ms);
  const Reading now = read_clocks();
  const double nanoseconds =
      std::chrono::duration<double, std::nano>(now.time - start_.time).count();
  const double rate = nanoseconds / static_cast<double>(now.ticks - start_.ticks);
  log_.clock = {.start = start_.ticks,
                .rate = std::llround(std::ldexp(rate, CallLog::Clock::fraction_bits))};
}

void Drain::run() {
  std::unique_lock lock(mutex_);
  Steady::time_point flushed = Steady::now();
  for (auto nap = shortest_nap; !is_stopping_;) {
    const bool is_due = Steady::now() - flushed > longest_wait;
    const bool was_busy = visit_all(is_due ? 0 : worth_a_visit, &lock);
    if (is_due) {
      guarded([&] { writer_.flush(); });
      flushed = Steady::now();
    }
    nap = was_busy ? shortest_nap : std::min(nap + shortest_nap, longest_nap);
    if (!was_busy && !is_stopping_) changed_.wait_for(lock, nap);
  }
}

template <typename Action>
void Drain::guarded(Action action) {
  try {
    if (!failure_) action();
  } catch (...) {
    failure_ = std::current_exception();
  }
}

// True when some stream was busy. With `lock`, it gives way to whoever wants a pause, who may add
// streams or mark them, but must remove none.
bool Drain::visit_all(std::uint32_t least, std::unique_lock<std::mutex>* lock) {
  bool was_busy = false;
  for (auto stream = streams_.begin(); stream != streams_.end();) {
    const bool has_ended = stream->has_ended;
    const std::uint32_t backlog = stream->channel.backlog();
    if (has_ended || (backlog > 0 && backlog >= least)) visit(*stream, lock);
    if (backlog >= worth_a_visit) {
      was_busy = true;
      if (streams_.size() > 1) guarded([&] { writer_.flush(); });
    }
    if (has_ended) guarded([&] { log_.unwind_all(stream->log); });
    if (has_ended && lock != nullptr) {
      if (stream->is_reusable) spare.push_back(std::move(stream->channel));
      stream = streams_.erase(stream);
    } else {
      ++stream;
    }
  }
  return was_busy;
}

void Drain::visit(Stream& stream, std::unique_lock<std::mutex>* lock) {
  const Channel& channel = stream.channel;
  const std::uint8_t* start = &channel.at<std::uint8_t>(0);
  const std::uint32_t end = channel.head();
  for (std::uint32_t tail = channel.tail(), slices = 0; tail != end;) {
    std::uint32_t next = end;
    if (stream.log.number != 0) {
      guarded([&] {
        if (log_.clock.rate == 0) set_clock();
        const std::uint32_t last = std::min(tail < end ? end : CHANNEL_RING_END, tail + slice);
        next =
            static_cast<std::uint32_t>(log_.take(stream.log, start + tail, start + last) - start);
        writer_.offer_start([&] {
          for (const Stream& each : streams_) log_.restate(each.log);
        });
      });
    }
    channel.free_up_to(tail = Channel::wrapped(next));
    if (lock != nullptr && is_wanted_) {
      changed_.wait(*lock, [&] { return !is_wanted_; });
      if (channel.tail() != tail) break;  // It has caught up meanwhile.
    }
    // Waking the thread for every slice would only have it wait again.
    if (++slices % (worth_a_visit / slice) == 0) channel.wake();
  }
  channel.wake();
}

void Drain::catch_up() { visit_all(0, nullptr); }

void Drain::end_all() {
  for (Stream& stream : streams_) {
    stream.has_ended = true;
    stream.is_reusable = false;
  }
  spare.clear();
  catch_up();
}

void Drain::join() {
  if (!thread_.joinable()) return;
  {
    const Pause pause(*this);
    is_stopping_ = true;
  }
  thread_.join();
}

void Drain::stop() {
  join();
  catch_up();
}

void Drain::check() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace cairn::record::calls
