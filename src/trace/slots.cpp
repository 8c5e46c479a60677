#include "trace/slots.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <utility>

namespace cairn::trace {
namespace {

template <typename Floating>
std::string floating_text(Floating value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

// A float leaves the upper half clear on x86, and RISC-V fills it with ones. What would be
// subnormal is far more likely to be integers.
std::string floating_register_text(std::uint64_t bits) {
  const auto text = [bits](auto value) {
    return std::fpclassify(value) == FP_SUBNORMAL ? hex_text(bits) : floating_text(value);
  };
  const auto upper = static_cast<std::uint32_t>(bits >> 32);
  if (upper != 0 && upper != UINT32_MAX) return text(std::bit_cast<double>(bits));
  return text(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
}

std::string flags_text(std::uint64_t bits) {
  constexpr auto flags = std::to_array<std::pair<int, std::string_view>>(
      {{0, "CF"}, {2, "PF"}, {6, "ZF"}, {7, "SF"}, {10, "DF"}, {11, "OF"}});
  std::string text;
  for (const auto& [bit, name] : flags) {
    if ((bits >> bit & 1) != 0) (text += text.empty() ? "" : " ") += name;
  }
  return text.empty() ? "none set" : text;
}

// A new block's leftovers are no more a value than a new frame's.
class WithoutLeftovers final : public Memory {
 public:
  WithoutLeftovers(const Heap& heap, Memory& memory) : heap_(&heap), memory_(&memory) {}

  bool read(std::uint64_t address, std::span<std::uint8_t> into) override {
    return memory_->read(address, into) && !heap_->is_unset(address, into.size());
  }

 private:
  const Heap* heap_;
  Memory* memory_;
};

class SlotReader {
 public:
  SlotReader(Replay& replay, const Frame& frame, const Slot& slot, Memory& memory)
      : replay_(&replay), frame_(&frame), slot_(&slot), memory_(&memory) {}

  Reading read() && {
    const auto guard = std::ranges::find(frame_->guards, slot_->address, &Guard::address);
    if (slot_->kind == SlotKind::reserved) {
      reading_ = {.condition = Condition::unset, .value = "not in scope"};
    } else if (slot_->block != none && replay_->heap()[slot_->block].is_freed) {
      reading_ = {.condition = Condition::dangling, .remark = "freed"};
    } else if (slot_->type != abi::void_type) {
      read_variable();
    } else if (guard != frame_->guards.end()) {
      read_guard(*guard);
    } else {
      read_bits();
    }
    return std::move(reading_);
  }

 private:
  // False, with the reason as the value, when no byte of it is set.
  bool check_is_set() {
    const Shadow& shadow = replay_->memory();
    if (replay_->heap().is_unset(slot_->address, slot_->size)) {
      reading_ = {.condition = Condition::unset, .value = "not set yet"};
      return false;
    }
    if (shadow.has_any(slot_->address, slot_->size, Shadow::State::set)) return true;
    const bool is_fresh = frame_->arrival != Arrival::earlier || frame_->function == none;
    const bool is_unknown = !is_fresh || slot_->zone == Zone::off_stack ||
                            slot_->address >= frame_->base ||
                            shadow.has_any(slot_->address, slot_->size, Shadow::State::lost);
    reading_ = {.condition = Condition::unset, .value = is_unknown ? "unknown" : "not set yet"};
    return false;
  }

  void link(std::uint64_t holder, std::uint64_t target, abi::TypeId type,
            const std::string& path = {}) {
    const Frame* owner = replay_->frame_at(target);
    const FrameId now = owner != nullptr ? owner->id : global_frame;
    const FrameId meant = holder != 0 ? replay_->first_target(holder).value_or(now) : now;
    const BlockId block = replay_->heap().block_for(holder, target);
    const bool is_freed = block != none && replay_->heap()[block].is_freed;
    const bool is_dead = replay_->frame(meant) == nullptr;
    reading_.links.push_back({target, meant, type, is_dead || is_freed, block});

    const std::string lead = path.empty() ? "" : printable(path) + ' ';
    if (is_freed) {
      reading_.condition = Condition::dangling;
      reading_.remark = lead + "points to freed memory";
    } else if (is_dead) {
      reading_.condition = Condition::dangling;
      reading_.remark =
          lead + "points into " + replay_->name_of(replay_->function_of(meant)) + "'s dead frame";
    } else if (reading_.remark.empty()) {
      const std::string place = place_at(*replay_, target, size_of(type), frame_).name;
      if (!place.empty()) reading_.remark = lead + "points to " + place;
    }
  }

  std::uint64_t size_of(abi::TypeId type) const {
    const abi::Type& described = replay_->catalog().types[type];
    return described.kind == abi::Kind::character ? 0 : described.size;
  }

  void read_variable() {
    const abi::Types& types = replay_->catalog().types;
    Value value = Value::at(slot_->type, slot_->address);
    if (slot_->address == 0) {
      const auto local = std::ranges::find(frame_->locals, slot_->variable, &Local::variable);
      if (local == frame_->locals.end() || local->home != Home::elsewhere) {
        reading_ = {.condition = Condition::unset, .value = "optimised out"};
        return;
      }
      value = Value::of(slot_->type, local->contents);
    } else if (!check_is_set()) {
      return;
    }
    const std::uint64_t stride = types[slot_->type].size;
    if (slot_->block != none && slot_->size > stride) value.count = slot_->size / stride;
    append_value(reading_.value, types, value, *memory_);
    if (!value.is_in_memory && reading_.value == "?") {
      reading_ = {.condition = Condition::unset, .value = "optimised out"};
      return;
    }
    for (const Pointer& pointer : pointers_in(types, value, *memory_)) {
      // A string or vector is shown as its contents, so its own pointer would only puzzle.
      const bool is_shown = pointer.is_to_contents;
      const bool is_inside = pointer.target - slot_->address < slot_->size;
      if (is_shown && (is_inside || replay_->frame_at(pointer.target) == frame_)) continue;
      link(value.is_in_memory ? value.address + pointer.offset : 0, pointer.target,
           is_shown ? abi::void_type : pointer.target_type, pointer.path);
    }

    name_function(value);

    // A string that is gone has no text.
    if (reading_.condition == Condition::dangling &&
        types[slot_->type].kind == abi::Kind::pointer && value.count == 0) {
      reading_.value = hex_text(reading_.links.front().target);
    }
  }

  void name_function(const Value& value) {
    const Catalog& catalog = replay_->catalog();
    const abi::Type& type = catalog.types[value.type];
    if (type.kind != abi::Kind::pointer || value.count != 0 ||
        catalog.types[type.element].kind != abi::Kind::function) {
      return;
    }
    const std::uint64_t target = value.is_in_memory
                                     ? memory_->read_integer(value.address, type.size).value_or(0)
                                     : first_word(value.contents);
    const auto found = std::ranges::find(catalog.functions, target, &Function::address);
    if (target == 0 || found == catalog.functions.end()) return;
    reading_.remark =
        "points to " + replay_->name_of(static_cast<FunctionId>(found - catalog.functions.begin()));
  }

  void read_guard(const Guard& guard) {
    const Machine& machine = replay_->catalog().machine;
    const std::uint64_t size = std::min<std::uint64_t>(guard.size, 8);
    const std::optional<std::uint64_t> now = memory_->read_integer(guard.address, size);
    if (!now && !guard.original) {
      check_is_set();
      return;
    }
    const std::uint64_t bits = now ? *now : *guard.original;
    const auto text = [&](std::uint64_t word) {
      if (guard.kind != Guarded::saved_register) return hex_text(word);
      const bool is_floating = machine.registers[guard.holds].is_floating;
      return is_floating ? floating_register_text(word) : number_text(word, size);
    };
    reading_.value = text(bits);
    if (bits != guard.original.value_or(bits)) {
      reading_.condition = Condition::overwritten;
      reading_.remark = "overwritten; it was " + text(*guard.original);
    } else if (guard.kind == Guarded::return_address) {
      reading_.remark = way_back();
    } else if (guard.holds == machine.frame_pointer && replay_->frame_at(bits) != nullptr) {
      reading_.links.push_back({.target = bits, .frame = replay_->frame_at(bits)->id});
    }
  }

  std::string way_back() const {
    const Frame* caller = replay_->frame(frame_->caller);
    const std::string& line = replay_->call_sites().line_before(frame_->return_address);
    if (frame_->arrival == Arrival::signal) return "back through the kernel";
    if (!line.empty()) return "back to " + line;
    if (caller->id == global_frame) return "back to start-up code";
    if (frame_->arrival == Arrival::tail_call) return {};
    return "back to " + replay_->name_of(caller->function);
  }

  void read_bits() {
    const Machine& machine = replay_->catalog().machine;
    const bool is_typed =
        frame_->function != none && replay_->catalog().functions[frame_->function].is_typed;
    const bool is_filler =
        slot_->kind == SlotKind::library ||
        (slot_->kind == SlotKind::padding && is_typed &&
         !replay_->memory().has_any(slot_->address, slot_->size, Shadow::State::set));
    if (is_filler) {
      reading_.condition = Condition::unset;
      return;
    }
    if (!check_is_set()) return;
    const std::optional<std::uint64_t> bits = memory_->read_integer(slot_->address, slot_->size);
    if (!bits) {
      reading_.value = byte_list();
    } else if (slot_->holds != none && machine.registers[slot_->holds].is_floating) {
      reading_.value = floating_register_text(*bits);
    } else {
      reading_.value = number_text(*bits, slot_->size);
      const bool is_word = slot_->size == machine.address_size;
      if (is_word && replay_->frame_at(*bits) != nullptr) link(0, *bits, abi::void_type);
    }
    if (slot_->kind == SlotKind::padding && is_typed) reading_.remark = "written from outside";
    if (slot_->holds != none && reading_.remark.empty()) {
      reading_.remark = "from " + printable(machine.registers[slot_->holds].name);
    }
  }

  std::string byte_list() const {
    constexpr std::uint64_t most = 16;
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text;
    for (std::uint64_t index = 0; index < std::min(slot_->size, most); ++index) {
      const std::optional<std::uint64_t> byte = memory_->read_integer(slot_->address + index, 1);
      if (index > 0) text += ' ';
      text += byte ? std::string{digits[*byte >> 4], digits[*byte & 15]} : "??";
    }
    return slot_->size > most ? text + " ..." : text;
  }

  Replay* replay_;
  const Frame* frame_;
  const Slot* slot_;
  Memory* memory_;
  Reading reading_;
};

// Follows members and elements while one of them holds all of the bytes.
void narrow(const abi::Types& types, Place& place, std::uint64_t offset, std::uint64_t size) {
  constexpr int deepest = 16;
  for (int depth = 0; depth < deepest; ++depth) {
    const abi::Type& type = types[place.type];
    if (offset == 0 && (size == 0 || size == type.size)) return;
    const std::uint64_t stride = type.kind == abi::Kind::array ? types[type.element].size : 0;
    if (stride != 0 && fits(offset % stride, size, stride)) {
      place.name += '[' + std::to_string(offset / stride) + ']';
      place.type = type.element;
      offset %= stride;
      continue;
    }
    const auto member = std::ranges::find_if(type.members, [&](const abi::Member& candidate) {
      return !candidate.is_bit_field && !candidate.name.starts_with("_M_") &&
             fits(offset - candidate.bit_offset / 8, std::max<std::uint64_t>(size, 1),
                  types[candidate.type].size);
    });
    if (member == type.members.end() || type.kind != abi::Kind::record) break;
    if (!member->name.empty()) place.name += '.' + printable(member->name);
    place.type = member->type;
    offset -= member->bit_offset / 8;
  }
  place = {.name = place.name + "'s bytes"};
}

}  // namespace

std::string_view label_of(SlotKind kind) {
  constexpr auto labels = std::to_array<std::string_view>(
      {"parameter", "local", "saved register", "return address", "stack argument", "canary",
       "temporary", "padding", "reserved", "library's own", "global", "pointed to", "heap"});
  return labels[static_cast<std::size_t>(kind)];
}

std::string_view label_of(Zone zone) {
  constexpr auto labels =
      std::to_array<std::string_view>({"", "red zone", "below the stack pointer", ""});
  return labels[static_cast<std::size_t>(zone)];
}

std::string name_of(const Catalog& catalog, const Slot& slot) {
  if (slot.variable != none) return printable(catalog.variables[slot.variable].name);
  const bool is_saved = slot.kind == SlotKind::saved_register;
  return is_saved ? printable(catalog.machine.registers[slot.holds].name) : "";
}

std::string where_is(const Catalog& catalog, const Slot& slot) {
  if (slot.address != 0) return hex_text(slot.address);
  return slot.holds != none ? "in " + printable(catalog.machine.registers[slot.holds].name) : "-";
}

std::string name_of(const Catalog& catalog, const Guard& guard) {
  if (guard.kind == Guarded::canary) return "canary";
  if (guard.kind == Guarded::return_address) return "return address";
  return "saved " + printable(catalog.machine.registers[guard.holds].name);
}

Reading read_slot(Replay& replay, const Frame& frame, const Slot& slot, Memory& memory) {
  WithoutLeftovers meaningful(replay.heap(), memory);
  return SlotReader(replay, frame, slot, meaningful).read();
}

std::optional<Slot> object_behind(const Replay& replay, const Link& link) {
  const abi::Types& types = replay.catalog().types;
  const abi::Type& type = types[link.type];
  if (link.frame != global_frame || type.size == 0 || type.kind == abi::Kind::opaque) return {};
  Slot slot{SlotKind::pointee, Zone::off_stack, link.target, type.size, none, link.type};
  if (link.block == none) {
    const bool is_shown = type.kind == abi::Kind::character ||
                          !place_at(replay, link.target, 0, nullptr).name.empty();
    return is_shown ? std::nullopt : std::optional(slot);
  }
  slot.kind = SlotKind::heap;
  slot.block = link.block;

  // Counted from the pointer, as new[] may keep the length before the first element.
  const Heap::Block& block = replay.heap()[link.block];
  const std::uint64_t offset = link.target - block.address;
  const bool is_flexible = !type.members.empty() && types[type.members.back().type].size == 0;
  if (block.is_one_object || is_flexible || offset >= block.size) return slot;
  if ((block.size - offset) % type.size == 0) slot.size = block.size - offset;
  return slot;
}

Place place_at(const Replay& replay, std::uint64_t address, std::uint64_t size, const Frame* from) {
  const Catalog& catalog = replay.catalog();
  const Frame* owner = replay.frame_at(address);
  const Frame& frame = owner != nullptr ? *owner : *replay.frame(global_frame);
  Place place;
  for (const Local& local : frame.locals) {
    const std::uint64_t offset = address - local.address;
    if (local.address == 0 || offset >= catalog.types[local.type].size) continue;
    place = {printable(catalog.variables[local.variable].name), local.type};
    narrow(catalog.types, place, offset, size);
    if (local.home == Home::memory) break;
  }
  const std::string whose =
      owner != nullptr && owner != from ? replay.name_of(owner->function) + "'s " : "";
  for (const Guard& guard : frame.guards) {
    if (address - guard.address >= guard.size) continue;
    return {.name = (whose.empty() ? "the " : whose) + name_of(catalog, guard)};
  }
  if (!place.name.empty()) place.name.insert(0, whose);
  return place;
}

Place place_behind(Replay& replay, std::uint64_t address, std::uint64_t size, const Frame& frame) {
  constexpr std::uint64_t most_elements = 4096;
  const Catalog& catalog = replay.catalog();
  Place place;
  std::uint64_t nearest = UINT64_MAX;
  for (const Local& local : frame.locals) {
    const abi::Type& type = catalog.types[local.type];
    if (local.home < Home::memory || type.kind != abi::Kind::pointer) continue;
    const abi::Type& target = catalog.types[type.element];
    const std::uint64_t start =
        local.home == Home::elsewhere
            ? first_word(local.contents)
            : replay.memory().read_integer(local.address, type.size).value_or(0);
    const std::uint64_t offset = address - start;
    const bool is_record = target.kind == abi::Kind::record;
    if (start == 0 || target.size == 0 || offset >= nearest ||
        offset / target.size >= (is_record ? 1 : most_elements)) {
      continue;
    }
    const BlockId block = replay.heap().live_block_at(address);
    if (block != none && block != replay.heap().live_block_at(start)) continue;
    nearest = offset;
    place = {.type = type.element};
    narrow(catalog.types, place, offset % target.size, size);
    const std::string name = printable(catalog.variables[local.variable].name);
    if (place.name.starts_with('.')) {
      place.name = name + "->" + place.name.substr(1);
    } else {
      place.name = name + '[' + std::to_string(offset / target.size) + ']' + place.name;
    }
  }
  return place;
}

std::string number_text(std::uint64_t bits, std::uint64_t size) {
  constexpr std::int64_t small = 1 << 22;  // Where programs are loaded, on x86-64 and in RARS.
  const std::uint64_t unused = size >= 8 || size < 4 ? 0 : 64 - 8 * size;
  const std::int64_t value = static_cast<std::int64_t>(bits << unused) >> unused;
  if (-small < value && value < small) return std::to_string(value);
  return hex_text(bits << unused >> unused);
}

std::string register_text(const Machine& machine, RegisterId id, const RegisterValue& value) {
  const Register& described = machine.registers[id];
  const std::uint64_t bits = value.words[0];
  if (!value.is_known) return "unknown";
  if (id == machine.flags && machine.name.starts_with("x86")) return flags_text(bits);
  if (id == machine.stack_pointer || id == machine.flags) return hex_text(bits);
  if (!described.is_floating) {
    // What fits in 32 bits may be an int or an address, so it is given both ways.
    std::string text = number_text(bits, described.size);
    const bool is_address = id == machine.frame_pointer || id == machine.return_address;
    if (!text.starts_with("0x") || bits >> 32 != 0 || is_address) return text;
    return text + " (" + std::to_string(static_cast<std::int32_t>(bits)) + ')';
  }
  constexpr std::uint32_t x87_size = 10;
  if (described.size == x87_size) return floating_text(load<long double>(value.words.data()));
  return floating_register_text(bits);
}

}  // namespace cairn::trace
