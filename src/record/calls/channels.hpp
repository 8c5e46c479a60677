// Cairn's side of the channels (channel.hpp).
//
// They are System V shared memory. Unlike a file, that leaves no descriptor in the program and
// knows no limit on the size of files. It is removed at once, and so lasts only while it is
// attached.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "record/calls/channel.hpp"

namespace cairn::record::calls {

class Channel {
 public:
  Channel() = default;
  Channel(std::shared_ptr<std::uint8_t> bytes, std::uint64_t address)
      : bytes_(std::move(bytes)), address_(address) {}

  // In the program.
  std::uint64_t address() const { return address_; }

  // For a new thread. `depth` is 0 for no limit.
  void reset(std::uint32_t depth) const;

  // From now on the thread reports calls at every depth.
  void lift_depth() const { at<std::uint32_t>(CHANNEL_MOST_DEPTH) = 0; }

  template <typename T>
  T& at(std::size_t offset) const {
    return *reinterpret_cast<T*>(bytes_.get() + offset);
  }

  // Both are inside the ring, unless the program has damaged them.
  std::uint32_t head() const {
    return wrapped(shared(CHANNEL_HEAD).load(std::memory_order_acquire));
  }
  std::uint32_t tail() const { return shared(CHANNEL_TAIL).load(std::memory_order_relaxed); }
  static std::uint32_t wrapped(std::uint32_t offset) {
    return offset >= CHANNEL_RING_END ? CHANNEL_RING : offset;
  }

  // About how many bytes of records there are.
  std::uint32_t backlog() const {
    constexpr std::uint32_t size = CHANNEL_RING_END - CHANNEL_RING;
    return (head() + size - tail()) % size;
  }

  void free_up_to(std::uint32_t tail) const { shared(CHANNEL_TAIL).store(tail); }

  // If the thread waits for room.
  void wake() const;

 private:
  std::atomic_ref<std::uint32_t> shared(std::size_t offset) const {
    return std::atomic_ref(at<std::uint32_t>(offset));
  }

  std::shared_ptr<std::uint8_t> bytes_;
  std::uint64_t address_ = 0;
};

// Makes `count` channels for the process of `thread`. `attach` has that call shmat with an id, and
// returns the address, or 0 if it has died; there are then none.
std::vector<Channel> make_channels(std::size_t count, pid_t thread,
                                   const std::function<std::uint64_t(int id)>& attach);

}  // namespace cairn::record::calls
