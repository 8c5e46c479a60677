#include "trace/replay.hpp"

#include <algorithm>
#include <utility>

namespace cairn::trace {
namespace {

// A stack pointer further from its frame than this has moved to another stack.
constexpr std::uint64_t largest_frame = 256 << 20;

// A store this near a frame's edge belongs to it: a push may be told before its stack pointer is,
// and hand-written code stores below the stack pointer whether it may or not.
constexpr std::uint64_t reach = 256;

constexpr bool overlap(std::uint64_t first, std::uint64_t first_size, std::uint64_t second,
                       std::uint64_t second_size) {
  return first - second < second_size || second - first < first_size;
}

// Keeps the vectors' room, as there are many steps.
void clear(Effects& effects) {
  effects.next = none;
  effects.restored = none;
  effects.assignments.clear();
  effects.stores.clear();
  effects.stored_bytes.clear();
  effects.transfers.clear();
  effects.messages.clear();
  effects.damage.clear();
  effects.reshaped.clear();
  effects.output.clear();
}

void erase_temporaries(Frame& frame, std::uint64_t from, std::uint64_t to) {
  auto& temporaries = frame.temporaries;
  auto first = temporaries.lower_bound(from);
  if (first != temporaries.begin()) {
    const auto& [address, before] = *std::prev(first);
    if (address + before.size > from) --first;
  }
  while (first != temporaries.end() && first->first < to) first = temporaries.erase(first);
}

void shrink(Frame& frame, std::uint64_t low) {
  frame.low = std::min(low, frame.top);
  erase_temporaries(frame, 0, frame.low);
  std::erase_if(frame.guards, [&](const Guard& guard) { return guard.address < frame.low; });
}

}  // namespace

Replay::Replay(Reader& reader)
    : reader_(&reader),
      catalog_(&reader.catalog()),
      call_sites_(*catalog_),
      heap_(*catalog_),
      threads_(std::max(reader.thread_count(), 1U) + std::size_t{1}) {
  frames_.push_back(std::make_unique<Frame>());
  functions_.push_back(none);
  for (FunctionId id = 0; id < catalog_->functions.size(); ++id) {
    names_.push_back(brief_name_of(*catalog_, id));
  }
  names_.push_back(brief_name_of(*catalog_, none));
  find_reservations();
  reader.rewind();
}

void Replay::find_reservations() {
  reservations_.resize(catalog_->functions.size());
  std::vector<std::vector<std::uint64_t>> bases(threads_.size());
  reader_->rewind();
  while (const Event* event = reader_->next()) {
    std::vector<std::uint64_t>& open = bases[reader_->thread()];
    if (const auto* call = std::get_if<Call>(event)) {
      open.resize(reader_->depth());
      open.back() = call->frame_address;
    }
    const auto* placed = std::get_if<Placement>(event);
    if (placed == nullptr || placed->home != Home::memory || reader_->depth() == 0) continue;
    if (catalog_->variables[placed->variable].storage == Storage::global) continue;
    const std::uint64_t offset = open[reader_->depth() - 1] - placed->address;
    std::vector<Reservation>& all = reservations_[reader_->function()];
    const auto known = std::ranges::find(all, placed->variable, &Reservation::variable);
    if (known == all.end()) {
      all.push_back({.variable = placed->variable, .type = placed->type, .offset = offset});
    } else if (known->offset != offset || known->type != placed->type) {
      known->offset.reset();
    }
  }
}

bool Replay::advance() {
  if (is_started_ && !pending_) return false;
  clear(effects_);
  just_ended_.clear();
  heap_.changed.clear();
  if (std::exchange(is_started_, true)) take(*std::exchange(pending_, {}));
  while (const Event* event = reader_->next()) {
    thread_ = reader_->thread();
    current().registers.resize(catalog_->machine.registers.size());
    if (const auto* step = std::get_if<Step>(event)) {
      pending_ = *step;
      if (position_ == 0) effects_.thread = thread_;
      if (thread_ == effects_.thread) effects_.next = step->instruction;
      innermost();
      follow_stack_pointer();
      cover_red_zone(thread_, catalog_->instructions[step->instruction]);
      break;
    }
    std::visit([this](const auto& fields) { take(fields); }, *event);
  }
  const Cause cause = reader_->ending().cause;
  const bool ran_on =
      std::ranges::count(effects_.messages, Remark::recording, &Effects::Message::remark) > 0;
  effects_.is_fatal = !pending_ && !ran_on && (cause == Cause::signal || cause == Cause::fault) &&
                      effects_.assignments.empty() && effects_.stores.empty() &&
                      effects_.transfers.empty();
  return true;
}

void Replay::take(const Step& step) {
  ++position_;
  effects_.thread = thread_;
  effects_.instruction = step.instruction;
  Frame& frame = innermost();
  effects_.frame = &frame;
  frame.may_be_written_unseen |=
      catalog_->instructions[step.instruction].action == Action::system_call;
}

const Instruction* Replay::acting() const {
  const bool has_moved_on = !effects_.transfers.empty() || thread_ != effects_.thread;
  if (has_moved_on || effects_.instruction == none) return nullptr;
  return &catalog_->instructions[effects_.instruction];
}

Frame& Replay::open_frame(FunctionId function, std::uint64_t base) {
  std::vector<Frame*>& open = current().frames;
  if (open.empty()) busy_threads_.push_back(thread_);
  frames_.push_back(std::make_unique<Frame>(Frame{
      .id = static_cast<FrameId>(frames_.size()),
      .caller = open.empty() ? global_frame : open.back()->id,
      .thread = thread_,
      .depth = static_cast<std::uint32_t>(open.size()),
      .function = function,
      .call = name_of(function),
      .low = base,
      .base = base,
      .top = base,
      .stack_pointer = base,
  }));
  functions_.push_back(function);
  Frame& frame = *open.emplace_back(frames_.back().get());
  effects_.transfers.push_back({.way = Effects::Way::begins, .frame = &frame});
  effects_.reshaped.push_back(frame.id);
  return frame;
}

Frame& Replay::innermost() {
  if (!current().frames.empty()) return *current().frames.back();
  const RegisterId id = catalog_->machine.stack_pointer;
  return open_frame(none, id == none ? 0 : current().registers[id].words[0]);
}

void Replay::take(const Call& call) {
  const Machine& machine = catalog_->machine;
  Frame* caller = current().frames.empty() ? nullptr : current().frames.back();
  Frame& frame = open_frame(call.function, call.frame_address);
  frame.arrival = call.arrival;
  frame.is_stepped = catalog_->functions[call.function].instruction_count != 0;
  frame.may_be_written_unseen = call.arrival == Arrival::earlier;
  frame.return_address = call.return_address;
  frame.top = frame.base + std::min<std::uint64_t>(call.stack_bytes, ~frame.base);
  if (call.arrival != Arrival::earlier) append_arguments(frame.call, *catalog_, call);
  heap_.begin_call(thread_, call);
  if (!frame.is_stepped && !heap_.is_allocator(call.function)) {
    for (const RegisterValue& value : current().registers) heap_.hand_over(value.words[0]);
  }

  if (machine.return_address == none && frame.base >= machine.address_size) {
    frame.low = frame.stack_pointer = frame.base - machine.address_size;
    Guard& guard = frame.guards.emplace_back(Guard{.address = frame.low});
    guard.size = machine.address_size;
    if (call.return_address != 0) guard.original = call.return_address;
  }
  for (const auto& [variable, type, offset] : reservations_[call.function]) {
    if (!offset || *offset + call.stack_bytes > largest_frame) continue;
    frame.locals.push_back({.variable = variable, .type = type, .address = frame.base - *offset});
  }
  if (caller == nullptr) return;
  effects_.reshaped.push_back(caller->id);
  if (caller->top - frame.base <= largest_frame && call.arrival != Arrival::signal) {
    shrink(*caller, frame.base);
    caller->stack_pointer = frame.base;
  }
  note_dangling_arguments(frame, call);
}

void Replay::note_dangling_arguments(Frame& frame, const Call& call) {
  const Frame& caller = *frames_[frame.caller];
  for (const Bytes argument : call.arguments.contents) {
    if (argument.size() != catalog_->machine.address_size) continue;
    const std::uint64_t target = first_word(argument);
    const auto known = std::ranges::find(caller.dangling, target, [](auto it) { return it.first; });
    if (known != caller.dangling.end()) {
      frame.dangling.push_back(*known);
    } else if (const auto grave = target < frame.base ? grave_at(target) : std::nullopt) {
      frame.dangling.emplace_back(target, *grave);
    }
  }
}

void Replay::take(const Return& event) {
  std::string result;
  append_result(result, *catalog_, reader_->function(), event);
  heap_.end_call(thread_, reader_->function(), event);
  close_frame(Effects::Way::returns, std::move(result));
}

void Replay::take(const Unwind& /*event*/) { close_frame(Effects::Way::unwinds, {}); }

void Replay::close_frame(Effects::Way way, std::string result) {
  std::vector<Frame*>& open = current().frames;
  const Frame& frame = *open.back();
  open.pop_back();
  effects_.transfers.push_back({.way = way, .frame = &frame, .result = std::move(result)});
  just_ended_.push_back(std::move(frames_[frame.id]));
  if (open.empty()) {
    std::erase(busy_threads_, thread_);
    return;
  }
  open.back()->may_be_written_unseen |= !frame.is_stepped || frame.may_be_written_unseen;
  effects_.reshaped.push_back(open.back()->id);
}

// The bytes that a frame takes in hold nothing of its own yet.
void Replay::grow(Frame& frame, std::uint64_t low) {
  if (low >= frame.low || frame.top - low > largest_frame) return;
  if (frame.is_stepped && (frame.arrival != Arrival::earlier || acting() != nullptr)) {
    memory_.forget(low, frame.low - low, Shadow::State::unset);
  }
  frame.low = low;
  effects_.reshaped.push_back(frame.id);
  if (!frame.is_stepped) return;
  std::vector<Thread::Grave>& graves = threads_[frame.thread].graves;
  if (graves.size() <= frame.depth) graves.resize(frame.depth + std::size_t{1});
  Thread::Grave& grave = graves[frame.depth];
  grave = {frame.id, grave.id == frame.id ? std::min(grave.low, low) : low, frame.base};
}

void Replay::follow_stack_pointer() {
  const RegisterId id = catalog_->machine.stack_pointer;
  if (id == none || current().frames.empty() || !current().registers[id].is_known) return;
  Frame& frame = *current().frames.back();
  const std::uint64_t now = current().registers[id].words[0];
  if (frame.top == 0) frame.low = frame.base = frame.top = frame.stack_pointer = now;
  const std::uint64_t before = std::exchange(frame.stack_pointer, now);
  if (now == before) return;
  if (now > before && now > frame.low) shrink(frame, now);
  grow(frame, now);
  effects_.reshaped.push_back(frame.id);
}

// A function that calls nothing may keep its variables below the stack pointer.
void Replay::cover_red_zone(std::uint32_t thread, const Instruction& next) {
  if (next.part != Part::body) return;
  Frame& frame = *threads_[thread].frames.back();
  for (const Local& local : frame.locals) {
    const bool is_in_zone = frame.stack_pointer - local.address <= catalog_->machine.red_zone;
    if (local.home == Home::memory && is_in_zone) grow(frame, local.address);
  }
}

void Replay::take(const RegisterChange& change) {
  RegisterValue& value = current().registers[change.id];
  const bool is_repeat = std::ranges::any_of(effects_.assignments, [&](const auto& earlier) {
    return earlier.thread == thread_ && earlier.id == change.id;
  });
  if (!is_repeat) effects_.assignments.push_back({thread_, change.id, value});
  value = {.is_known = !change.value.empty()};
  std::ranges::copy(change.value, reinterpret_cast<std::uint8_t*>(value.words.data()));

  if (acting() == nullptr) return heap_.receive(value.words[0]);
  Frame& frame = innermost();
  if (change.id < frame.changed_registers.size()) frame.changed_registers.set(change.id);
  note_restoring(frame, change.id);

  // No placement says so in an epilogue.
  for (Local& local : frame.locals) {
    if (local.in_register != change.id) continue;
    if (as_text(change.value).starts_with(as_text(local.contents))) continue;
    local.in_register = none;
    effects_.reshaped.push_back(frame.id);
  }
  if (change.id == catalog_->machine.stack_pointer) return follow_stack_pointer();
  note_taken_address(value.words[0]);
}

void Replay::note_taken_address(std::uint64_t address) {
  Frame* owner = owner_of(address);
  if (owner == nullptr) return;
  bool is_variable = false;
  for (Local& local : owner->locals) {
    if (address - local.address >= catalog_->types[local.type].size) continue;
    is_variable = local.is_address_taken = true;
  }
  if (!is_variable) owner->taken_addresses.insert(address);
}

// A library's write leaves no event when it changes nothing, but it needs the address.
bool Replay::may_have_been_set(const Extent& extent) const {
  const auto& [address, bytes] = extent;
  const Frame* owner = owner_of(address);
  if (owner == nullptr || !owner->is_stepped || owner->arrival == Arrival::earlier ||
      address + bytes.size() > owner->base - catalog_->machine.address_size) {
    return true;
  }
  const auto is_out_of_reach = [&](const Local& local) {
    return local.home == Home::memory && !local.is_address_taken &&
           fits(extent.address - local.address, extent.bytes.size(),
                catalog_->types[local.type].size);
  };
  return owner->may_be_written_unseen &&
         (std::ranges::none_of(owner->locals, is_out_of_reach) ||
          memory_.has_any(address, bytes.size(), Shadow::State::lost));
}

// A pop is known by the slot that it gives up, as the register may well hold that value already.
void Replay::note_restoring(Frame& frame, RegisterId id) {
  const Action action = acting()->action;
  const bool is_pop = (action == Action::pop || action == Action::leave_frame) &&
                      id == catalog_->machine.stack_pointer;
  const std::uint64_t word = current().registers[id].words[0];
  for (Guard& guard : frame.guards) {
    if (is_pop ? guard.address + guard.size == word && guard.holds != none &&
                     guard.original == memory_.read_integer(guard.address, guard.size)
               : action == Action::copy && guard.holds == id && guard.original == word) {
      guard.is_restored = true;
      effects_.restored = guard.holds;
    }
  }
}

void Replay::take(const MemoryChange& change) {
  const auto& [address, bytes] = change.extent;
  const bool is_written = change.access == Access::written;
  const bool is_own = is_written && acting() != nullptr;
  effects_.stores.push_back({
      .kind = is_written ? Effects::StoreKind::written : Effects::StoreKind::seen,
      .address = address,
      .size = bytes.size(),
      .offset = effects_.stored_bytes.size(),
      .is_own = is_own,
  });
  effects_.stored_bytes.insert(effects_.stored_bytes.end(), bytes.begin(), bytes.end());

  // Looking at a variable does not set it.
  if (!is_written && !may_have_been_set(change.extent)) return;
  if (is_own) label_store(innermost(), change.extent);
  if (is_written) {
    check_guards(change.extent);
    heap_.note_write(address, bytes.size());
  }
  memory_.write(address, bytes);
  note_pointers(change.extent, is_own);
}

void Replay::label_store(Frame& frame, const Extent& extent) {
  const Machine& machine = catalog_->machine;
  const Instruction& instruction = *acting();
  const std::uint64_t address = extent.address;
  const std::uint64_t size = extent.bytes.size();
  if (frame.low - address <= reach || frame.stack_pointer - address <= reach) grow(frame, address);

  // RARS promises the top level a word at its stack pointer.
  if (frame.return_address == 0 && frame.depth == 0 && address - frame.top < reach) {
    frame.base = frame.top = address + size;
  }
  if (size == 0 || address < frame.low || address + size > frame.top) return;

  const RegisterId stored = instruction.stores;
  const std::uint64_t word = first_word(extent.bytes);
  std::optional<Guarded> kind;
  if (instruction.stores_canary) {
    kind = Guarded::canary;
  } else if (stored != none && stored == machine.return_address) {
    if (word == frame.return_address) kind = Guarded::return_address;
  } else if (stored < frame.changed_registers.size() && !frame.changed_registers[stored] &&
             stored != machine.stack_pointer && machine.registers[stored].saver == Saver::callee) {
    kind = Guarded::saved_register;
  }

  const auto erased = std::erase_if(frame.guards, [&](const Guard& guard) {
    const bool is_free = guard.is_restored || (kind == guard.kind && guard.holds == stored);
    return is_free && overlap(guard.address, guard.size, address, size);
  });
  const bool is_guarded = std::ranges::any_of(frame.guards, [&](const Guard& guard) {
    return overlap(guard.address, guard.size, address, size) || (kind && guard.holds == stored);
  });
  if (kind && !is_guarded) {
    erase_temporaries(frame, address, address + size);
    frame.guards.push_back({*kind, address, size, stored, word});
  } else {
    const bool is_variable = std::ranges::any_of(frame.locals, [&](const Local& local) {
      return local.home == Home::memory &&
             address - local.address < catalog_->types[local.type].size;
    });
    const auto same = frame.temporaries.find(address);
    const bool is_same = same != frame.temporaries.end() && same->second.size == size &&
                         same->second.copy_of == stored;
    if ((is_variable || is_same) && erased == 0) return;
    erase_temporaries(frame, address, address + size);
    frame.temporaries[address] = {.size = size, .copy_of = stored};
  }
  effects_.reshaped.push_back(frame.id);
}

void Replay::check_guards(const Extent& extent) {
  const Frame* lowest = owner_of(extent.address);
  if (lowest == nullptr) return;
  const std::vector<Frame*>& open = threads_[lowest->thread].frames;
  const std::uint64_t end = extent.address + extent.bytes.size();
  for (std::size_t depth = lowest->depth + 1; depth-- > 0;) {
    if (open[depth]->low >= end) break;
    for (const Guard& guard : open[depth]->guards) {
      if (guard.is_restored || !guard.original) continue;
      bool differs = false;
      for (std::uint64_t index = 0; index < std::min<std::uint64_t>(guard.size, 8); ++index) {
        const std::uint64_t offset = guard.address + index - extent.address;
        differs |= offset < extent.bytes.size() &&
                   extent.bytes[offset] != static_cast<std::uint8_t>(*guard.original >> 8 * index);
      }
      if (differs) effects_.damage.push_back({guard, open[depth]->function});
    }
  }
}

// A later frame may take the place of the one that a pointer leads into, so note which that is.
void Replay::note_pointers(const Extent& extent, bool is_own) {
  const std::uint64_t size = catalog_->machine.address_size;
  const std::uint64_t start = extent.address / size * size;
  const std::uint64_t length = extent.address - start + extent.bytes.size();
  for (std::uint64_t offset = 0; offset < length; offset += size) {
    const std::uint64_t target = memory_.read_integer(start + offset, size).value_or(0);
    if (!is_own) heap_.receive(target);
    heap_.note_pointer(start + offset, target);
    const Frame* owner = owner_of(target);
    std::optional<FrameId> id = owner != nullptr ? owner->id : grave_at(target);
    if (!current().frames.empty()) {
      for (const auto& [address, dead] : current().frames.back()->dangling) {
        if (address == target) id = dead;
      }
    }
    if (id) {
      targets_[start + offset] = *id;
    } else {
      targets_.erase(start + offset);
    }
  }
}

void Replay::take(const MemoryLost& lost) {
  effects_.stores.push_back({Effects::StoreKind::lost, lost.address, lost.size});
  memory_.forget(lost.address, lost.size, Shadow::State::lost);
}

void Replay::take(const Placement& placement) {
  const bool is_global = catalog_->variables[placement.variable].storage == Storage::global;
  Frame& frame = is_global ? *frames_[global_frame] : innermost();
  const auto known = std::ranges::find(frame.locals, placement.variable, &Local::variable);
  Local& local = known != frame.locals.end() ? *known : frame.locals.emplace_back();
  local.variable = placement.variable;
  local.home = placement.home;
  effects_.reshaped.push_back(frame.id);
  if (placement.home == Home::out_of_scope) return;
  local.has_been_in_scope = true;
  local.type = placement.type;
  local.address = placement.home == Home::memory ? placement.address : 0;
  local.in_register = placement.in_register;
  local.contents.assign(placement.contents.begin(), placement.contents.end());
}

void Replay::take(const Output& output) { effects_.output += as_text(output.bytes); }

void Replay::take(const Note& note) {
  effects_.messages.push_back({note.remark, std::string(note.rule), std::string(note.text)});
}

std::uint64_t Replay::bottom_of(const Frame& frame) const {
  const std::vector<Frame*>& open = threads_[frame.thread].frames;
  if (frame.depth + std::size_t{1} >= open.size()) return frame.low;
  const Frame& callee = *open[frame.depth + 1];
  if (callee.arrival == Arrival::signal || frame.top - callee.base > largest_frame) {
    return frame.low;
  }
  return std::min(callee.top, frame.top);
}

Frame* Replay::owner_of(std::uint64_t address) const {
  const auto covers = [&](const Frame* frame) {
    return bottom_of(*frame) <= address && address < frame->top;
  };
  for (const std::uint32_t number : busy_threads_) {
    const std::vector<Frame*>& open = threads_[number].frames;
    if (covers(open.back())) return open.back();

    // Frames descend, except where a handler or a coroutine has a stack of its own. A search by
    // halves then misses some of them, and never finds a wrong one.
    std::size_t above = 0;
    for (std::size_t end = open.size(); above < end;) {
      const std::size_t middle = (above + end) / 2;
      if (open[middle]->top > address) {
        above = middle + 1;
      } else {
        end = middle;
      }
    }
    if (above > 0 && covers(open[above - 1])) return open[above - 1];
  }
  return nullptr;
}

std::optional<FrameId> Replay::grave_at(std::uint64_t address) const {
  constexpr std::size_t deepest_searched = 32;
  const Thread& thread = threads_[thread_];
  const std::size_t first = thread.frames.empty() ? 0 : thread.frames.size() - 1;
  const std::size_t end = std::min(thread.graves.size(), first + deepest_searched);
  for (std::size_t depth = first; depth < end; ++depth) {
    const Thread::Grave& grave = thread.graves[depth];
    if (grave.low <= address && address < grave.top && !frames_[grave.id]) return grave.id;
  }
  return {};
}

std::optional<FrameId> Replay::first_target(std::uint64_t holder) const {
  const auto found = targets_.find(holder);
  return found == targets_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace cairn::trace
