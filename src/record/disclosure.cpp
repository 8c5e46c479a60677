#include "record/disclosure.hpp"

#include <algorithm>

#include "trace/values.hpp"

namespace cairn::record {
namespace {

using State = KnownMemory::State;
using abi::Kind;
using trace::Access;

constexpr std::uint64_t largest_fill = 64 << 10;

// So few bytes between two changes were written too, with what they held.
constexpr std::uint64_t widest_gap = 3;

bool is_aggregate(const abi::Type& type) {
  return type.kind == Kind::array || type.kind == Kind::record || type.kind == Kind::union_type;
}

// Tells, as written, what is read of one object.
class Telling final : public Memory {
 public:
  Telling(KnownMemory& memory, AddressRange object) : memory_(memory), object_(object) {}

  bool read(std::uint64_t address, std::span<std::uint8_t> into) override {
    const AddressRange range{address, address + into.size()};
    if (!object_.contains(address) || range.end > object_.end) return false;
    if (memory_.state_of(range) != State::known) memory_.reveal(range, Access::written);
    return memory_.read(address, into);
  }

 private:
  KnownMemory& memory_;
  AddressRange object_;
};

}  // namespace

void Disclosure::survey() {
  // What a library call takes of a coroutine's stack, whose bounds nobody tells.
  constexpr std::uint64_t usual_depth = 16 << 10;
  regions_.assign({{environment, Zone::closed}});
  frames_.clear();
  for (const OpenCalls* calls : threads) calls->append_user_frames(frames_);
  for (const AddressRange range : frames_) regions_.push_back({range, Zone::user_frames});
  for (const OpenCalls* calls : threads) {
    const AddressRange stack = calls->stack;
    const std::uint64_t top = calls->empty() ? stack.end - 1 : calls->all().back().stack_pointer;
    regions_.push_back(
        {{stack.contains(top) ? stack.begin : top - usual_depth, top}, Zone::closed});
    regions_.push_back({stack, Zone::library_frames});
  }
}

Disclosure::Region Disclosure::region_from(std::uint64_t address) const {
  std::uint64_t end = UINT64_MAX;
  for (const auto& [range, zone] : regions_) {
    if (range.contains(address)) return {{address, std::min(end, range.end)}, zone};
    if (range.begin > address) end = std::min(end, range.begin);
  }
  return {{address, end}, Zone::data};
}

bool Disclosure::is_open(AddressRange range) const {
  for (; !range.empty(); range.begin = region_from(range.begin).range.end) {
    if (region_from(range.begin).zone < Zone::library_frames) return false;
  }
  return true;
}

bool Disclosure::View::read(std::uint64_t address, std::span<std::uint8_t> into) {
  ++reads;
  KnownMemory& memory = owner_.memory_;
  const AddressRange range{address, address + into.size()};
  if (!memory.read(address, into)) return false;
  if (memory.state_of(range) != State::unknown) return true;
  if (!std::exchange(has_surveyed_, true)) owner_.survey();
  if (owner_.is_open(range)) {
    if (purpose_ != Purpose::learn) return true;
    if (learnt_.end != address) {
      finish();
      learnt_.begin = address;
    }
    learnt_.end = range.end;
    return true;
  }
  if (purpose_ == Purpose::learn) return false;
  // A zero gives nothing away, and a library may well have written it over another.
  for (std::uint8_t& byte : into) {
    if (byte != 0 && memory.state_of({address, address + 1}) == State::unknown) {
      if (purpose_ == Purpose::quote) return false;
      byte = 0;
    }
    ++address;
  }
  return true;
}

void Disclosure::View::finish() {
  if (!learnt_.empty()) owner_.memory_.reveal(learnt_, Access::seen);
}

void Disclosure::before_library(const OpenCalls& calls) {
  const std::span<const OpenCall> open = calls.all();
  if (open.size() < 2 || open.back().function != nullptr) return;
  const OpenCall& caller = open[open.size() - 2];
  memory_.watch(
      {caller.stack_pointer, std::min(caller.frame_address, caller.stack_pointer + largest_fill)});
  for (const std::uint64_t pointer : open.back().arguments) {
    if (pointer == 0) continue;
    memory_.watch({pointer, pointer + KnownMemory::page_size});
  }
}

// A byte that was written with what it held shows no change, so a change is widened to what must
// have been written with it: all of a number or pointer, or the end of a string.
AddressRange Disclosure::widened(AddressRange change, const OpenCalls& calls) {
  const trace::Placement* variable = calls.variable_at(change.end - 1, types_);
  AddressRange bounds{0, UINT64_MAX};
  if (variable != nullptr) {
    const abi::Type& type = types_[variable->type];
    bounds = {variable->address, variable->address + type.size};
    if (!is_aggregate(type)) return {std::min(change.begin, bounds.begin), bounds.end};
  }
  const bool is_text = variable != nullptr && types_[variable->type].kind == Kind::array &&
                       types_[types_[variable->type].element].size == 1;
  const std::uint64_t last = (change.end - 1) & -8UL;
  const std::uint64_t first = change.begin & -8UL;
  const auto is_number = [&](std::uint64_t word) {
    return memory_.read_integer(word + 6, 2) == 0U;
  };
  std::uint64_t end = change.end;
  const bool is_unended = memory_.read_integer(end - 1, 1) != 0U;
  if (is_unended && memory_.read_integer(end, 1) == 0U && (is_text || end % 8 != 0)) ++end;
  if (!is_text) {
    while (end % 4 != 0 && memory_.read_integer(end, 1) == 0U) ++end;
    if (is_number(last)) end = last + 8;
    if (is_number(first)) change.begin = std::max(first, std::min(change.begin, bounds.begin));
  }
  return {change.begin, std::min(end, bounds.end)};
}

// As when scanf, std::fill or a constructor writes on the heap. `handed` ends what has been told so
// far. A change belongs to the object when only a few zeros part it from that, or from an argument.
void Disclosure::tell_if_handed(AddressRange change, const OpenCalls& calls,
                                std::uint64_t& handed) {
  if (calls.empty() || calls.all().back().function != nullptr) return;
  const auto leads_to_change = [&](std::uint64_t start) {
    if (start == 0 || start >= change.end || start + 8 <= change.begin) return false;
    while (start < change.begin && memory_.read_integer(start, 1) == 0U) ++start;
    return start + widest_gap >= change.begin;
  };
  const auto& arguments = calls.all().back().arguments;
  const auto pointer = std::ranges::find_if(arguments, leads_to_change);
  if (pointer == arguments.end() && !leads_to_change(handed)) return;
  const std::uint64_t begin = pointer != arguments.end() ? *pointer : handed;
  handed = change.end;
  while (handed % 4 != 0 && memory_.read_integer(handed, 1) == 0U) ++handed;
  memory_.reveal({begin, handed}, Access::written);
}

// calloc's zeros, and as much of what realloc moved as was known.
void Disclosure::tell_new_block(const OpenCall& call, std::uint64_t block) {
  constexpr std::uint64_t most_told = 4096;
  const std::uint64_t first = call.arguments[0];
  const std::uint64_t second = call.arguments[1];
  std::uint64_t size = 0;
  if (call.callee->prototype.starts_with('Z')) {
    size = std::min(first * second, most_told);
  } else if (block != first) {
    while (size < std::min(second, most_told) &&
           memory_.state_of({first + size, first + size + 1}) == State::known) {
      ++size;
    }
  }
  if (block != 0 && size != 0) memory_.reveal({block, block + size}, Access::written);
}

const std::vector<AddressRange>& Disclosure::after_library(const OpenCalls& calls) {
  std::uint64_t handed = 0;
  survey();
  changed_.clear();
  for (AddressRange rest : memory_.compare()) {
    while (!rest.empty()) {
      const auto [region, zone] = region_from(rest.begin);
      const AddressRange part{rest.begin, std::min(rest.end, region.end)};
      rest.begin = part.end;
      if (zone == Zone::data) {
        memory_.update(part);
        tell_if_handed(part, calls, handed);
      } else if (zone != Zone::user_frames) {
        memory_.lose(part);
      } else if (!changed_.empty() && part.begin <= changed_.back().end + widest_gap) {
        changed_.back().end = part.end;
      } else {
        changed_.push_back(part);
      }
    }
  }
  for (const AddressRange change : changed_)
    memory_.reveal(widened(change, calls), Access::written);
  return changed_;
}

AddressRange Disclosure::string_at(std::uint64_t address) {
  std::uint64_t end = address;
  while (end - address < largest_fill && memory_.read_integer(end, 1).value_or(0) != 0) ++end;
  return {address, end + 1};
}

void Disclosure::hand_over(const trace::Placement& variable) {
  const abi::Type& type = types_[variable.type];
  const AddressRange object{variable.address, variable.address + type.size};
  if (is_aggregate(type) && !type.is_non_trivial) return;
  if (memory_.state_of(object) == State::known) return;
  Telling telling(memory_, object);
  reach(types_, trace::Value::at(variable.type, variable.address), telling, 0);
}

void Disclosure::after_return(const OpenCalls& calls, std::uint64_t result) {
  const OpenCall& call = calls.all().back();
  for (const std::uint64_t pointer : call.arguments) {
    const trace::Placement* variable = calls.variable_at(pointer, types_);
    if (variable != nullptr && variable->address == pointer) hand_over(*variable);
  }
  const std::string& prototype = call.callee->prototype;
  if (prototype.empty()) return;
  if (prototype.starts_with('Z') || prototype.starts_with('M')) return tell_new_block(call, result);
  if (prototype.starts_with('s') && environment.contains(result)) {
    memory_.reveal(string_at(result), Access::seen);
  }
  const auto argument = [&](char letter) {
    const std::size_t found = prototype.find(letter, 2);
    return found != std::string::npos ? call.arguments.at(found - 2) : 0;
  };
  const bool has_failed = prototype.starts_with('s') && result == 0;
  if (argument('S') != 0 && !has_failed) memory_.reveal(string_at(argument('S')), Access::written);
  const auto size = static_cast<std::int64_t>(prototype.starts_with('R') ? result : argument('N'));
  if (const std::uint64_t buffer = argument('B'); buffer != 0 && size > 0) {
    memory_.reveal({buffer, buffer + std::min<std::uint64_t>(size, largest_fill)}, Access::written);
  }
}

}  // namespace cairn::record
