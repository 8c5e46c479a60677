#include "recognize/state.hpp"

#include <algorithm>

namespace cairn::recognize {
namespace {

constexpr std::size_t most_slots = 48;

void merge_into(Value& value, const Value& other) {
  if (!value.is_same(other)) value = {.origins = value.origins | other.origins};
}

}  // namespace

State State::at_entry() {
  State state;
  for_each_register(followed, [&](Register which) {
    state[which] = {.origins = static_cast<std::uint32_t>(set_of(which)),
                    .kind = Value::Kind::entry};
  });
  state.top() = {.kind = Value::Kind::stack};
  return state;
}

RegisterSet State::untouched() const {
  std::uint32_t set = 0;
  for (unsigned index = 0; index < followed_count; ++index) {
    if (registers[index].kind == Value::Kind::entry)
      set |= registers[index].origins & (1U << index);
  }
  return set;
}

RegisterSet State::maybe_untouched() const {
  std::uint32_t set = 0;
  for (unsigned index = 0; index < followed_count; ++index) {
    set |= registers[index].origins & (1U << index);
  }
  return set;
}

const Slot* State::slot_at(const Value& address) const {
  const auto found = std::ranges::find_if(slots, [&](const Slot& slot) {
    return slot.offset == address.number && slot.frame == address.frame;
  });
  return found != slots.end() ? &*found : nullptr;
}

void State::store(const Value& address, unsigned size, const Value& value, bool is_pushed) {
  const std::int64_t begin = address.number;
  std::erase_if(slots, [&](const Slot& slot) {
    return slot.offset < begin + size && begin - slot.size < slot.offset &&
           slot.frame == address.frame;
  });
  // Constants matter only as the arguments of helpers.
  const bool is_dull = value.kind == Value::Kind::constant
                           ? !is_pushed
                           : value.kind == Value::Kind::unknown && value.origins == 0;
  if (is_dull || slots.size() == most_slots) return;
  slots.push_back(
      {value, address.number, address.frame, static_cast<std::uint8_t>(size), is_pushed});
}

void State::move_top(const Value& address, unsigned word) {
  const std::int64_t words = (std::int64_t{address.number} - top().number) / word;
  if (address.frame != top().frame || std::abs(words) >= 64) {
    pushed = written = 0;
  } else if (words < 0) {
    pushed <<= -words;
    written <<= -words;
  } else {
    pushed >>= words;
    written >>= words;
  }
  if (address.frame != top().frame || words > 0) {
    std::erase_if(slots, [&](const Slot& slot) {
      return slot.offset < address.number && slot.frame == address.frame;
    });
  }
  top() = address;
}

void State::merge(const State& other) {
  const Value stack_pointer = top();
  for (unsigned index = 0; index < followed_count; ++index) {
    merge_into(registers[index], other.registers[index]);
  }
  top() = stack_pointer;
  std::size_t count = 0;
  for (Slot& slot : slots) {
    const Slot* twin = other.slot_at({.number = slot.offset, .frame = slot.frame});
    if (twin == nullptr) continue;
    merge_into(slot.value, twin->value);
    slots[count++] = slot;
  }
  slots.resize(count);

  prepared &= other.prepared;
  unread |= other.unread;
  garbage &= other.garbage;
  if (returned == 0) {
    returned = other.returned;
    last_site = other.last_site;
  }
  for_each_register(other.carried & ~carried, [&](Register it) {
    carried_from[unsigned(it)] = other.carried_from[unsigned(it)];
  });
  carried |= other.carried;
  pushed &= other.pushed;
  written &= other.written;
  x87_depth = std::max(x87_depth, other.x87_depth);
  arrival = std::min(arrival, other.arrival);
}

}  // namespace cairn::recognize
