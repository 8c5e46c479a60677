#include "record/calls/capture.hpp"

#include <algorithm>

#include "trace/values_library.hpp"

namespace cairn::record::calls {
namespace {

using abi::Kind;

constexpr std::uint16_t longest_string = 99;  // uftrace's 98 characters, and the zero.
constexpr std::uint16_t longest_format = 256;
constexpr std::uint16_t largest_value = 128;
constexpr std::uint32_t most_words_size = 2048;
constexpr std::size_t most_fetches = 16;
constexpr unsigned deepest_member = 8;

static_assert(sizeof(Fetch) == 10);
static_assert(most_words_size + largest_value + most_fetches * (longest_format + 32) <
              CHANNEL_LARGEST_RECORD);

std::uint16_t kept_size(std::uint64_t size) {
  return static_cast<std::uint16_t>(std::min<std::uint64_t>(size, largest_value));
}

// Finds the pointers in a value that showing it follows, as trace/values.hpp lists them.
class FetchPlanner {
 public:
  FetchPlanner(const abi::Types& types, std::vector<Fetch>& fetches)
      : types_(types), fetches_(fetches) {}

  // Of a value whose bytes from `begin` to `end` are in the record, or in the latest object.
  struct Holder {
    bool is_object;
    std::uint64_t begin;
    std::uint64_t end;
  };

  void add_object(abi::TypeId type, std::uint64_t pointer) {
    const std::uint16_t size = kept_size(types_[type].size);
    if (size > 0 && add(FETCH_OBJECT, {false, 0, pointer + 8}, pointer, pointer, size)) {
      visit(type, {true, 0, size}, 0);
    }
  }

  void visit(abi::TypeId id, Holder holder, unsigned depth) {
    const abi::Type& type = types_[id];
    const abi::Type& element = types_[type.element];
    if (holder.begin + 8 > holder.end || depth > deepest_member) return;
    if (type.kind == Kind::pointer && element.kind == Kind::character && element.size == 1) {
      add(FETCH_STRING, holder, holder.begin, holder.begin, longest_string);
    } else if (type.kind == Kind::reference && !holder.is_object) {
      add_object(type.element, holder.begin);
    } else if (type.kind == Kind::array && element.size >= 8) {
      for (std::uint64_t index = 0; index < type.count && holder.begin < holder.end; ++index) {
        visit(type.element, holder, depth + 1);
        holder.begin += element.size;
      }
    } else if (type.kind == Kind::record) {
      visit_record(type, holder, depth);
    }
  }

 private:
  void visit_record(const abi::Type& type, Holder holder, unsigned depth) {
    using enum trace::Container::Form;
    const auto at = [&](std::uint64_t offset) {
      return Holder{holder.is_object, holder.begin + offset, holder.end};
    };
    const std::optional<trace::Container> container = trace::as_container(types_, type);
    if (!container) {
      for (const abi::Member& member : type.members) {
        visit(member.type, at(member.bit_offset / 8), depth + 1);
      }
      return;
    }
    const auto [form, is_text, first, second, third] = *container;
    if (form == wrapper) return visit(first.type, at(first.offset), depth + 1);
    if (add(form == bounded || form == bits ? FETCH_BOUNDED : FETCH_COUNTED, holder,
            holder.begin + first.offset, holder.begin + second.offset,
            is_text ? longest_string - 1 : largest_value)) {
      fetches_.back().element = kept_size(types_[types_[first.type].element].size);
    }
  }

  bool add(std::uint8_t kind, Holder holder, std::uint64_t pointer, std::uint64_t second,
           std::uint16_t limit) {
    if (fetches_.size() == most_fetches || std::max(pointer, second) + 8 > holder.end) return false;
    fetches_.push_back({.kind = kind,
                        .is_in_object = holder.is_object,
                        .pointer = static_cast<std::uint16_t>(pointer),
                        .second = static_cast<std::uint16_t>(second),
                        .limit = limit});
    return true;
  }

  const abi::Types& types_;
  std::vector<Fetch>& fetches_;
};

// Wider vector registers would take instructions that the processor may not have.
bool can_be_copied(const abi::Location& location) {
  return !location.pieces.empty() && std::ranges::all_of(location.pieces, [](const abi::Piece& it) {
    return !it.in_register || it.size <= 16;
  });
}

std::vector<abi::Register> joined(abi::RegisterList front, abi::RegisterList back) {
  std::vector<abi::Register> all(front.begin(), front.end());
  all.insert(all.end(), back.begin(), back.end());
  return all;
}

}  // namespace

abi::RegisterList argument_registers() {
  static const auto all = joined(abi::sysv64().integer_arguments, abi::sysv64().floating_arguments);
  return all;
}

abi::RegisterList result_registers() {
  static const auto all = joined(abi::sysv64().integer_results, abi::sysv64().floating_results);
  return all;
}

void Capture::add(const abi::Types& types, abi::TypeId type, const abi::Location& location) {
  if (!can_be_copied(location) || size > most_words_size ||
      (location.is_indirect && (fetches.size() == most_fetches || types[type].size == 0))) {
    return value_sizes.push_back(0);
  }
  const std::uint32_t offset = size;
  const std::uint32_t kept = kept_size(location.is_indirect ? types[type].size : location.size);
  value_sizes.push_back(kept);
  size += static_cast<std::uint32_t>(round_up(kept, 8));
  for (const abi::Piece& piece : location.pieces) {
    if (piece.offset >= kept) continue;
    stores.push_back({.in_register = piece.in_register,
                      .stack_offset = static_cast<std::uint32_t>(piece.stack_offset + 8),
                      .offset = static_cast<std::uint32_t>(offset + piece.offset),
                      .size = kept_size(std::min(piece.size, kept - piece.offset))});
  }
  FetchPlanner planner(types, fetches);
  if (location.is_indirect) {
    indirect.push_back({offset, fetches.size()});
    planner.add_object(type, offset);
  } else {
    planner.visit(type, {false, offset, offset + kept}, 0);
  }
}

bool Capture::is_served_by(const Capture& other) const {
  return stores.size() <= other.stores.size() && value_sizes[0] <= other.value_sizes[0] &&
         indirect.size() == other.indirect.size() &&
         std::equal(stores.begin(), stores.end(), other.stores.begin(),
                    [](const Store& ours, const Store& theirs) {
                      return ours.in_register == theirs.in_register && ours.offset == theirs.offset;
                    });
}

void Capture::read_fetched(const Record& record, std::vector<trace::Extent>& extents) const {
  extents.clear();
  const auto* start = reinterpret_cast<const std::uint8_t*>(&record);
  std::uint64_t next = size;
  for (const Fetch& fetch : fetches) {
    const auto address = load<std::uint64_t>(start + next);
    const auto length = std::min<std::uint64_t>(load<std::uint64_t>(start + next + 8), fetch.limit);
    Bytes bytes(start + next + 16 + address % 8, length);
    next += 16 + (length > 0 ? round_up(address % 8 + length, 8) : 0);
    if (fetch.kind == FETCH_STRING) {
      const auto zero = std::ranges::find(bytes, 0);
      if (zero != bytes.end()) bytes = {bytes.begin(), zero + 1};
    }
    extents.push_back({address, bytes});
  }
}

Capture capture_registers(std::span<const abi::Register> registers, std::uint32_t words_before) {
  Capture capture;
  capture.size += 8 * words_before;
  for (const abi::Register number : registers) {
    capture.stores.push_back({.in_register = number, .offset = capture.size, .size = 8});
    capture.add_word();
  }
  return capture;
}

Capture capture_formatted() {
  Capture capture = capture_registers(argument_registers(), 1);
  for (const Store& store : capture.stores) {
    if (store.in_register >= abi::x86_64::xmm0) continue;
    capture.fetches.push_back({.kind = FETCH_STRING,
                               .pointer = static_cast<std::uint16_t>(store.offset),
                               .limit = longest_format});
  }
  capture.fetches.push_back(
      {.kind = FETCH_OBJECT, .pointer = offsetof(Record, slot), .limit = largest_value});
  return capture;
}

Bytes CapturedRegisters::contents(abi::Register number) {
  const auto found = std::ranges::find(registers_, number);
  if (found == registers_.end()) return {};
  return {reinterpret_cast<const std::uint8_t*>(words_ + (found - registers_.begin())), 8};
}

}  // namespace cairn::record::calls
