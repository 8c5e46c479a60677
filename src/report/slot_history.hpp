// Tells a page how slots come, change and go, step by step.
//
// A slot is read again only when memory that its last reading touched is written. That covers its
// own bytes, and also a string's characters or a vector's elements.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "base/address.hpp"
#include "report/page_data.hpp"
#include "trace/slots.hpp"

namespace cairn::report {

class SlotHistory {
 public:
  SlotHistory(trace::Replay& replay, PageData& data) : replay_(&replay), data_(&data) {}

  // Call it after each of the replay's steps.
  void follow_step();

 private:
  using SlotId = std::uint32_t;

  struct Tracked {
    trace::FrameId frame = trace::global_frame;
    trace::Slot slot;
    trace::Reading reading = {};
    std::vector<SlotId> objects = {};  // That its links lead to.
    std::vector<AddressRange> touched = {};
    std::vector<std::uint64_t> topics = {};
    bool is_read = false;
    bool reads_outside = false;
  };

  void follow_transfer(const trace::Effects::Transfer& transfer);
  void wake(const trace::Effects::Store& store);
  void wake(std::uint64_t topic);
  void follow_block(trace::BlockId block);
  void reshape(const trace::Frame& frame);
  SlotId begin_slot(trace::FrameId frame, const trace::Slot& slot);
  void forget(SlotId id);
  void read_again(SlotId id);
  void watch(SlotId id, Tracked& tracked, std::vector<std::uint64_t> topics);
  SlotId object_at(const trace::Link& link);
  bool is_buried(const trace::Frame& frame) const;

  trace::Replay* replay_;
  PageData* data_;
  SlotId count_ = 0;
  std::unordered_map<SlotId, Tracked> slots_;
  std::unordered_map<trace::FrameId, std::vector<SlotId>> frames_;
  std::map<std::pair<std::uint64_t, abi::TypeId>, SlotId> pointees_;
  std::unordered_map<trace::BlockId, SlotId> blocks_;

  // A topic is a line of memory, the end of a frame, or a change to a block.
  std::set<std::pair<std::uint64_t, SlotId>> watchers_;
  std::vector<SlotId> stale_;
  std::vector<trace::Slot> layout_;
};

}  // namespace cairn::report
