// Divides a frame's bytes into slots.

#include <algorithm>
#include <utility>

#include "trace/slots.hpp"

namespace cairn::trace {
namespace {

// A frame with more shows the lowest, which are the newest, and the rest as one slot.
constexpr std::size_t most_temporaries = 48;

SlotKind kind_of(Guarded guarded) {
  switch (guarded) {
    case Guarded::return_address: return SlotKind::return_address;
    case Guarded::saved_register: return SlotKind::saved_register;
    case Guarded::canary: break;
  }
  return SlotKind::canary;
}

class Layout {
 public:
  Layout(const Replay& replay, const Frame& frame, std::vector<Slot>& slots)
      : catalog_(&replay.catalog()), memory_(&replay.memory()), frame_(&frame), slots_(&slots) {
    if (frame.id == global_frame) return;
    bottom_ = replay.bottom_of(frame);
    owns_registers_ = replay.thread(frame.thread).frames.back() == &frame;
  }

  // The first to claim a byte keeps it.
  void make() {
    slots_->clear();
    for (const Guard& guard : frame_->guards) {
      claim({.kind = kind_of(guard.kind),
             .address = guard.address,
             .size = guard.size,
             .holds = guard.holds});
    }
    std::vector<Slot> outside;
    for (const Local& local : frame_->locals) {
      if (local.home == Home::out_of_scope) continue;
      Slot slot = slot_for(local);
      if (is_beyond_bottom(slot) || claim(slot)) continue;
      slot.zone = Zone::off_stack;
      outside.push_back(slot);
    }
    for (const Local& local : frame_->locals) {
      if (local.home != Home::out_of_scope) continue;
      const Slot slot = slot_for(local);
      const bool is_other_use =
          slot.kind == SlotKind::local && has_temporary(slot.address, slot.size);
      if (!is_other_use) claim(slot);
    }
    std::size_t count = 0;
    for (const auto& [address, temporary] : frame_->temporaries) {
      if (++count > most_temporaries) break;
      claim({.kind = address >= frame_->base ? SlotKind::stack_argument : SlotKind::temporary,
             .address = address,
             .size = temporary.size,
             .holds = temporary.copy_of});
    }
    std::ranges::sort(*slots_, std::greater(), &Slot::address);
    fill_gaps();
    for (Slot& slot : *slots_) slot.zone = zone_of(slot);
    slots_->insert(slots_->end(), outside.begin(), outside.end());
  }

 private:
  Slot slot_for(const Local& local) const {
    const Storage storage = catalog_->variables[local.variable].storage;
    SlotKind kind = storage == Storage::global ? SlotKind::global : SlotKind::local;
    if (storage == Storage::parameter) {
      const bool is_passed_here = local.address >= frame_->base && local.address < frame_->top;
      kind = is_passed_here ? SlotKind::stack_argument : SlotKind::parameter;
    }
    if (local.home == Home::out_of_scope && local.has_been_in_scope) kind = SlotKind::reserved;
    return {.kind = kind,
            .address = local.address,
            .size = catalog_->types[local.type].size,
            .variable = local.variable,
            .type = local.type,
            .holds = local.home == Home::elsewhere && owns_registers_ ? local.in_register : none};
  }

  // DWARF places a variable from the function's first instruction, before there is room for it.
  bool is_beyond_bottom(const Slot& slot) const {
    constexpr std::uint64_t nearby = 256 << 20;
    return slot.address != 0 && slot.address < bottom_ && bottom_ - slot.address < nearby;
  }

  bool has_temporary(std::uint64_t address, std::uint64_t size) const {
    const auto found = frame_->temporaries.lower_bound(address);
    return found != frame_->temporaries.end() && found->first - address < size;
  }

  // As when a constructor builds an object that has no name.
  bool is_lent(std::uint64_t address, std::uint64_t size) const {
    const auto found = frame_->taken_addresses.lower_bound(address);
    return found != frame_->taken_addresses.end() && *found - address < size &&
           memory_->has_any(address, size, Shadow::State::set);
  }

  bool claim(const Slot& slot) {
    if (slot.size == 0 || slot.address < bottom_ || !fits(slot.address, slot.size, frame_->top)) {
      return false;
    }
    const bool is_taken = std::ranges::any_of(*slots_, [&](const Slot& other) {
      return slot.address < other.address + other.size && other.address < slot.address + slot.size;
    });
    if (!is_taken) slots_->push_back(slot);
    return !is_taken;
  }

  void fill_gaps() {
    const std::vector<Slot> claimed = std::exchange(*slots_, {});
    std::uint64_t end = frame_->top;
    for (const Slot& slot : claimed) {
      add_gap(slot.address + slot.size, end);
      slots_->push_back(slot);
      end = slot.address;
    }
    add_gap(bottom_, end);
  }

  void add_gap(std::uint64_t start, std::uint64_t end) {
    // Without a list of its variables, nothing says that a frame has no use for some bytes.
    const bool is_typed =
        frame_->function != none && catalog_->functions[frame_->function].is_typed;
    for (const std::uint64_t edge : {frame_->base, frame_->stack_pointer, start}) {
      if (edge < start || edge >= end) continue;
      SlotKind kind = is_typed ? SlotKind::padding : SlotKind::temporary;
      if (has_temporary(edge, end - edge) || is_lent(edge, end - edge)) kind = SlotKind::temporary;
      if (!frame_->is_stepped) kind = SlotKind::library;
      if (edge >= frame_->base) kind = SlotKind::stack_argument;
      slots_->push_back({.kind = kind, .address = edge, .size = end - edge});
      end = edge;
    }
  }

  Zone zone_of(const Slot& slot) const {
    if (slot.address >= frame_->stack_pointer || !frame_->is_stepped) return Zone::stack;
    const bool is_safe = frame_->stack_pointer - slot.address <= catalog_->machine.red_zone;
    return is_safe ? Zone::red_zone : Zone::unprotected;
  }

  const Catalog* catalog_;
  const Shadow* memory_;
  const Frame* frame_;
  std::vector<Slot>* slots_;
  std::uint64_t bottom_ = 0;
  bool owns_registers_ = false;
};

}  // namespace

void lay_out(const Replay& replay, const Frame& frame, std::vector<Slot>& slots) {
  Layout(replay, frame, slots).make();
}

}  // namespace cairn::trace
