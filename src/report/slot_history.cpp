#include "report/slot_history.hpp"

#include <algorithm>
#include <utility>

namespace cairn::report {
namespace {

using trace::Effects;
using trace::Frame;

constexpr std::uint64_t line_size = 64;

// No line of memory has so high a number.
constexpr std::uint64_t end_of(trace::FrameId frame) { return ~std::uint64_t{frame}; }
constexpr std::uint64_t change_to(trace::BlockId block) { return end_of(block) - (1ULL << 32); }

// Frames this far from both ends of a stack show pointers as addresses. If each of them showed what
// they all point to, every write to it would change them all.
constexpr std::uint32_t outermost_unburied = 4;
constexpr std::uint32_t innermost_unburied = 64;

class WatchedMemory final : public Memory {
 public:
  WatchedMemory(Memory& memory, const trace::Slot& slot, bool stays_inside)
      : memory_(&memory), slot_(&slot), stays_inside_(stays_inside) {
    // Any of its bytes can make it set, but a huge array is nearly always filled from its start.
    constexpr std::uint64_t most_watched = 16 << 10;
    if (slot.address != 0) touch(slot.address, std::min(slot.size, most_watched));
  }

  bool read(std::uint64_t address, std::span<std::uint8_t> into) override {
    if (!fits(address - slot_->address, into.size(), slot_->size)) {
      reads_outside = true;
      if (stays_inside_) return false;
    }
    touch(address, into.size());
    return memory_->read(address, into);
  }

  std::vector<AddressRange> touched;
  bool reads_outside = false;

 private:
  void touch(std::uint64_t address, std::uint64_t size) {
    const std::uint64_t end = address + std::min(size, ~address);
    if (!touched.empty() && touched.back().begin <= address && address <= touched.back().end) {
      touched.back().end = std::max(touched.back().end, end);
    } else if (end != address) {
      touched.push_back({address, end});
    }
  }

  Memory* memory_;
  const trace::Slot* slot_;
  bool stays_inside_;
};

template <typename T>
void sort_uniquely(std::vector<T>& list) {
  std::ranges::sort(list);
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

}  // namespace

void SlotHistory::follow_step() {
  const Effects& effects = replay_->effects();
  for (const Effects::Transfer& transfer : effects.transfers) follow_transfer(transfer);
  for (const Effects::Store& store : effects.stores) wake(store);
  for (const trace::BlockId block : replay_->heap().changed) follow_block(block);
  std::vector<trace::FrameId> reshaped = effects.reshaped;
  sort_uniquely(reshaped);
  for (const trace::FrameId id : reshaped) {
    if (const Frame* frame = replay_->frame(id)) reshape(*frame);
  }

  // Reading a pointer may add the object that it leads to.
  sort_uniquely(stale_);
  for (std::size_t index = 0; index < stale_.size(); ++index) {  // NOLINT(modernize-loop-convert)
    read_again(stale_[index]);
  }
  stale_.clear();
}

void SlotHistory::follow_transfer(const Effects::Transfer& transfer) {
  const Frame& frame = *transfer.frame;
  if (transfer.way != Effects::Way::begins) {
    for (const SlotId id : frames_[frame.id]) forget(id);
    frames_.erase(frame.id);
    wake(end_of(frame.id));
  }

  // One frame has been buried, or has come to light.
  const std::vector<Frame*>& open = replay_->thread(frame.thread).frames;
  const std::size_t depth = frame.depth - std::size_t{innermost_unburied};
  if (frame.depth < innermost_unburied || depth >= open.size()) return;
  for (const SlotId id : frames_[open[depth]->id]) {
    if (slots_.at(id).reads_outside) stale_.push_back(id);
  }
}

// A block that has a new size gets a new slot, from the pointers that lead to it.
void SlotHistory::follow_block(trace::BlockId block) {
  wake(change_to(block));
  const auto object = blocks_.find(block);
  const auto tracked = object != blocks_.end() ? slots_.find(object->second) : slots_.end();
  if (tracked == slots_.end()) return;
  const trace::Slot& slot = tracked->second.slot;
  if (object_behind(*replay_, {.target = slot.address, .type = slot.type, .block = block}) ==
      slot) {
    stale_.push_back(object->second);
    return;
  }
  forget(object->second);
  blocks_.erase(object);
}

void SlotHistory::wake(std::uint64_t topic) {
  for (auto watcher = watchers_.lower_bound({topic, 0});
       watcher != watchers_.end() && watcher->first == topic; ++watcher) {
    stale_.push_back(watcher->second);
  }
}

bool SlotHistory::is_buried(const Frame& frame) const {
  return frame.depth >= outermost_unburied &&
         frame.depth + innermost_unburied < replay_->thread(frame.thread).frames.size();
}

void SlotHistory::wake(const Effects::Store& store) {
  const std::uint64_t end = store.address + store.size;
  for (auto watcher = watchers_.lower_bound({store.address / line_size, 0});
       watcher != watchers_.end() && watcher->first <= end / line_size; ++watcher) {
    const auto overlaps = [&](AddressRange range) {
      return range.begin < end && store.address < range.end;
    };
    if (std::ranges::any_of(slots_.at(watcher->second).touched, overlaps)) {
      stale_.push_back(watcher->second);
    }
  }
}

void SlotHistory::reshape(const Frame& frame) {
  lay_out(*replay_, frame, layout_);
  std::vector<SlotId>& ids = frames_[frame.id];
  std::vector<SlotId> old = std::exchange(ids, {});
  for (const trace::Slot& slot : layout_) {
    const auto same =
        std::ranges::find_if(old, [&](SlotId id) { return slots_.at(id).slot == slot; });
    if (same == old.end()) {
      ids.push_back(begin_slot(frame.id, slot));
      continue;
    }
    if (slot.address == 0) stale_.push_back(*same);
    ids.push_back(*same);
    old.erase(same);
  }
  for (const SlotId id : old) {
    data_->record(Record::slot_ends, count_ - id);
    forget(id);
  }
}

SlotHistory::SlotId SlotHistory::begin_slot(trace::FrameId frame, const trace::Slot& slot) {
  const trace::Catalog& catalog = replay_->catalog();
  std::string type =
      slot.type != abi::void_type ? trace::abridged(catalog.types[slot.type].name) : "";
  if (const std::uint64_t stride = catalog.types[slot.type].size;
      slot.block != trace::none && slot.size > stride) {
    type += '[' + std::to_string(slot.size / stride) + ']';
  }

  // The page can write an address itself, and the text would take as much room again.
  data_->record(Record::slot_begins, slot.kind >= trace::SlotKind::pointee ? 0 : frame + 1,
                slot.kind, slot.zone, slot.address, slot.size,
                slot.address == 0 ? where_is(catalog, slot) : "", name_of(catalog, slot), type);
  slots_.emplace(count_, Tracked{.frame = frame, .slot = slot});
  stale_.push_back(count_);
  return count_++;
}

void SlotHistory::forget(SlotId id) {
  watch(id, slots_.at(id), {});
  slots_.erase(id);
}

void SlotHistory::watch(SlotId id, Tracked& tracked, std::vector<std::uint64_t> topics) {
  if (topics == tracked.topics) return;
  for (const std::uint64_t topic : tracked.topics) watchers_.erase({topic, id});
  for (const std::uint64_t topic : topics) watchers_.emplace(topic, id);
  tracked.topics = std::move(topics);
}

void SlotHistory::read_again(SlotId id) {
  const auto found = slots_.find(id);
  if (found == slots_.end()) return;
  Tracked& tracked = found->second;
  const Frame& frame = *replay_->frame(tracked.frame);
  WatchedMemory memory(replay_->memory(), tracked.slot, is_buried(frame));
  trace::Reading reading = read_slot(*replay_, frame, tracked.slot, memory);

  std::vector<std::uint64_t> topics;
  for (const auto [begin, end] : memory.touched) {
    for (std::uint64_t line = begin / line_size; line <= (end - 1) / line_size; ++line) {
      topics.push_back(line);
    }
  }
  for (const trace::Link& link : reading.links) {
    if (link.frame != trace::global_frame && !link.is_dead) topics.push_back(end_of(link.frame));
    if (link.block != trace::none) topics.push_back(change_to(link.block));
  }
  watch(id, tracked, std::move(topics));
  tracked.touched = std::move(memory.touched);
  tracked.reads_outside = memory.reads_outside;
  std::vector<SlotId> objects;
  for (const trace::Link& link : reading.links) objects.push_back(object_at(link));
  if (std::exchange(tracked.is_read, true) && reading == tracked.reading &&
      objects == tracked.objects) {
    return;
  }
  data_->record(Record::slot_reading, count_ - id, reading.condition, reading.value, reading.remark,
                reading.links.size());
  for (std::size_t index = 0; index < objects.size(); ++index) {
    const trace::Link& link = reading.links[index];
    data_->more(link.target, link.frame, link.is_dead, objects[index] + 1);
  }
  tracked.reading = std::move(reading);
  tracked.objects = std::move(objects);

  // It will never change again, and its memory will soon be another block's.
  const trace::BlockId block = tracked.slot.block;
  if (block != trace::none && replay_->heap()[block].is_freed) forget(id);
}

// A block is shown as the first pointer to it has it.
SlotHistory::SlotId SlotHistory::object_at(const trace::Link& link) {
  if (const auto known = blocks_.find(link.block); known != blocks_.end()) return known->second;
  const std::optional<trace::Slot> slot = object_behind(*replay_, link);
  if (!slot) return trace::none;
  if (link.block != trace::none)
    return blocks_[link.block] = begin_slot(trace::global_frame, *slot);
  const auto [object, is_new] = pointees_.try_emplace({link.target, link.type}, count_);
  if (is_new) begin_slot(trace::global_frame, *slot);
  return object->second;
}

}  // namespace cairn::report
