// What each kind of instruction, other than a call, does to the interpreter's state.

#include <algorithm>

#include "recognize/interpreter.hpp"

namespace cairn::recognize {
namespace {

using namespace isa::x86;
using Kind = Operand::Kind;

constexpr std::int64_t most_argument_bytes = 1 << 16;

bool is_followed(Register which) { return static_cast<unsigned>(which) < followed_count; }

RegisterSet address_registers(const Operand& operand) {
  return operand.kind == Kind::memory ? set_of(operand.base, operand.index) : 0;
}

bool points_at_arguments(const Value& value) {
  return value.is_stack() && value.frame == 0 && value.number > 0;
}

Value constant(std::int64_t number) {
  return {.number = static_cast<std::int32_t>(number), .kind = Value::Kind::constant};
}

std::uint64_t words_between(std::int64_t first, std::int64_t last) {
  if (first < 0 || first > 63) return 0;
  return (UINT64_MAX << first) & (UINT64_MAX >> (63 - std::min<std::int64_t>(last, 63)));
}

}  // namespace

void Interpreter::step(const Instruction& instruction) {
  const Operand& first = instruction.operands[0];
  switch (instruction.operation) {
    case Operation::move:
    case Operation::extend: note_vector_count(instruction.operands[1]); return move(instruction);
    case Operation::test: note_vector_count(first); break;
    case Operation::push: return push(instruction);
    case Operation::pop: return pop(instruction);
    case Operation::add:
    case Operation::subtract: return add(instruction);
    case Operation::load_address: return load_address(instruction);
    case Operation::leave:
      set_top(state_[Register::rbp]);
      tally_.restored |= set_of(Register::rbp);
      return set(Register::rbp, pop_value(word_), false);
    case Operation::enter:
      tally_.pushed |= set_of(Register::rbp);
      push_value(state_[Register::rbp], word_);
      set(Register::rbp, state_.top(), false);
      return set_top(state_.top().plus(-first.value));
    case Operation::bitwise_and:
      // GCC's `lea ecx, [esp+4]` before this keeps hold of the arguments; it is no `va_start`.
      if (first.is(Register::rsp)) facts_.address_taken.reset();
      note_padding(instruction);
      break;
    case Operation::conditional_move:
      if (is_followed(first.base)) use(state_[first.base], false);
      break;
    case Operation::exchange: return exchange(instruction);
    case Operation::system_call: return system_call();
    default: break;
  }
  compute(instruction);
}

void Interpreter::compute(const Instruction& instruction) {
  // cpuid reads ecx only for some values of eax, and for the others it is left unset.
  constexpr RegisterSet cpuid = set_of(Register::rax, Register::rbx, Register::rcx, Register::rdx);
  const RegisterSet unread = state_.unread;
  read_registers((instruction.writes & cpuid) == cpuid ? set_of(Register::rax) : instruction.reads);
  if (instruction.operation == Operation::compare || instruction.operation == Operation::test) {
    state_.unread |= unread & ~address_registers(instruction.operands[0]) &
                     ~address_registers(instruction.operands[1]);
  }
  for (const Operand& operand : instruction.operands) {
    if (operand.kind == Kind::none) break;
    if (operand.kind != Kind::memory) continue;
    if (operand.is_read) use(load(operand));
    if (operand.is_written) store(operand, {});
  }
  // What `div` leaves in edx, or `rep` in ecx, was not set on purpose.
  const Operand& first = instruction.operands[0];
  const bool is_meant = first.is_written && !flow::reads_canary(instruction);
  for_each_register(instruction.writes & UINT32_MAX,
                    [&](Register which) { set(which, {}, first.is(which) && is_meant); });
  if ((instruction.writes & set_of(Register::rdx)) != 0 && first.kind == Kind::none) {
    state_.unread |= set_of(Register::rdx, Register::rax);  // cdq
  }
  if (instruction.x87_pushes == 0) return;
  if (instruction.x87_pushes > 0) tally_.result_at = instruction.address;
  if (state_.x87_depth + instruction.x87_pushes < 0) note_read(set_of(Register::x87));
  state_.x87_depth = std::clamp(state_.x87_depth + instruction.x87_pushes, 0, 8);
}

void Interpreter::move(const Instruction& instruction) {
  const Operand& to = instruction.operands[0];
  const Operand& from = instruction.operands[1];
  const bool is_odd = instruction.operands[2].kind != Kind::none ||
                      (to.kind == Kind::in_register && !is_followed(to.base)) ||
                      (from.kind == Kind::in_register && !is_followed(from.base));
  if (is_odd) {
    facts_.reads_segment = facts_.reads_segment || (from.is(Register::other) && from.size == 2);
    return compute(instruction);
  }
  read_registers(address_registers(to) | address_registers(from));

  Value value = from.kind == Kind::memory      ? load(from)
                : from.kind == Kind::immediate ? constant(from.value)
                                               : state_[from.base];
  if (from.kind == Kind::in_register) note_read(set_of(from.base));
  if (value.kind != Value::Kind::entry && from.size < 4) value = {.origins = value.origins};
  if (to.kind == Kind::in_register && from.kind == Kind::memory &&
      value.origins == set_of(to.base)) {
    tally_.restored |= value.origins;
  } else if (to.kind == Kind::memory && value.kind == Value::Kind::entry &&
             address_of(to).is_stack()) {
    const auto which = static_cast<Register>(std::countr_zero(value.origins));
    if ((tally_.stored & value.origins) == 0) add_clue(Clue::Kind::stores_register, which);
    tally_.stored |= value.origins;
  } else {
    // Compilers copy a variable that has no value yet from whatever register they gave it, and
    // assembly may save one register in another.
    const RegisterSet doubtful = to.kind == Kind::in_register ? rows_.always_saved : 0;
    use(value, (value.origins &
                (doubtful | ((tally_.pushed | tally_.stored) & rows_.usual().saved))) == 0);
  }
  if (to.kind == Kind::memory) return store(to, value);
  const bool restores_vector = value.origins == set_of(to.base) &&
                               (value.origins & rows_.ever_saved & vector_registers) != 0;
  set(to.base, to.size >= 4 ? value : Value(), !restores_vector);
}

void Interpreter::exchange(const Instruction& instruction) {
  const Operand& one = instruction.operands[0];
  const Operand& other = instruction.operands[1];
  if (one.kind == Kind::in_register && other.is(one.base)) return;
  const auto is_plain = [&](const Operand& it) {
    return it.kind == Kind::in_register && it.size == word_ && (set_of(it.base) & followed) != 0;
  };
  if (!is_plain(one) || !is_plain(other)) return compute(instruction);
  // Code around `cpuid` keeps ebx in another register, and swaps it back.
  const Value first = state_[one.base];
  const Value second = state_[other.base];
  for (const Value& value : {first, second}) use(value, (value.origins & rows_.always_saved) == 0);
  note_read(set_of(one.base, other.base));
  set(one.base, second);
  set(other.base, first);
}

void Interpreter::push(const Instruction& instruction) {
  const Operand& source = instruction.operands[0];
  if (source.is_written) {  // pushad and pushfd show only the slot.
    const unsigned count = instruction.stack_bytes > word_ ? 8 : 1;
    for (unsigned index = 0; index < count; ++index) {
      const Value value = count > 1 ? state_.registers[index] : Value();
      tally_.pushed |= value.origins;
      push_value(value, word_);
    }
    return;
  }
  // To keep the stack aligned, GCC pushes any dead register before the arguments.
  constexpr RegisterSet scratch = set_of(Register::rax, Register::rcx, Register::rdx);
  const bool pads =
      rows_.platform == abi::Platform::gnu_linux && state_.pushed == 0 &&
      source.kind == Kind::in_register &&
      (set_of(source.base) & (state_.garbage | (scratch & ~state_.unread & ~state_.returned))) != 0;
  Value value;
  if (source.kind == Kind::memory) {
    read_registers(address_registers(source));
    use(value = load(source));
  } else if (source.kind == Kind::immediate) {
    value = constant(source.value);
  } else if (is_followed(source.base)) {
    value = state_[source.base];
    // GCC pushes any dead register, to move the stack pointer.
    if (!tally_.cleanup.contains(instruction.address)) note_read(set_of(source.base));
  }

  const auto holds_it = [&](const Slot& slot) { return slot.value.origins == value.origins; };
  const bool is_entry = value.kind == Value::Kind::entry && source.kind == Kind::in_register;
  const bool saves = is_entry && (value.origins & rows_.ever_saved) != 0 &&
                     std::ranges::none_of(state_.slots, holds_it);
  // Microsoft's compiler makes room for one or two locals with `push ecx`.
  const Value& base = state_[Register::rbp];
  const std::int64_t below_base =
      std::int64_t{base.frame == state_.top().frame ? base.number : 0} - state_.top().number;
  const bool makes_room = is_entry && !saves && resets_stack_pointer_ && base.is_stack() &&
                          state_.pushed == 0 && below_base < 8 && word_ == 4;
  if (saves) {
    if ((tally_.pushed & value.origins) == 0) add_clue(Clue::Kind::saves_register, source.base);
    tally_.pushed |= value.origins;
  } else if (is_entry && knowledge_.sites.size() == first_site_ && state_.pushed == 0) {
    add_clue(Clue::Kind::makes_room, source.base);
  }
  push_value(value, instruction.stack_bytes);
  if (!saves && !makes_room && !pads && !tally_.cleanup.contains(instruction.address))
    state_.pushed |= 1;
}

void Interpreter::pop(const Instruction& instruction) {
  const Operand& to = instruction.operands[0];
  const auto pop_into = [&](Register which, unsigned size) {
    const bool was_pushed =
        (state_.pushed & 1) != 0 && !tally_.cleanup.contains(instruction.address);
    const Value value = pop_value(size);
    if (!is_followed(which)) return;
    const bool is_own = value.origins == set_of(which);
    if (is_own) tally_.restored |= value.origins;
    // `push 5; pop eax` is short for `mov eax, 5`. Other pops only drop a word.
    const bool sets = was_pushed && value.kind == Value::Kind::constant;
    set(which, is_own || value.origins == 0 ? value : Value(), sets);
    if (!sets && tally_.cleanup.contains(instruction.address)) state_.garbage |= set_of(which);
  };
  if (instruction.stack_bytes > word_) {  // popad
    for (int index = 7; index >= 0; --index) {
      pop_into(index == 4 ? Register::none : static_cast<Register>(index), word_);
    }
    return;
  }
  pop_into(to.kind == Kind::in_register ? to.base : Register::none, instruction.stack_bytes);
}

void Interpreter::add(const Instruction& instruction) {
  const Operand& to = instruction.operands[0];
  const Operand& from = instruction.operands[1];
  if (to.kind != Kind::in_register || !state_[to.base].is_stack()) return compute(instruction);
  const Value amount = from.kind == Kind::immediate ? constant(from.value)
                       : from.kind == Kind::memory  ? load(from)
                                                    : state_[from.base];
  if (amount.kind != Value::Kind::constant) return compute(instruction);
  note_read(instruction.reads);
  const Value before = state_[to.base];
  const std::int64_t bytes = amount.number;
  const Value sum = before.plus(instruction.operation == Operation::add ? bytes : -bytes);
  if (to.base != Register::rsp && before.number <= 0) take_address(sum);
  if (to.base != Register::rsp) note_step(before, sum);
  set(to.base, sum);
}

void Interpreter::load_address(const Instruction& instruction) {
  const Operand& from = instruction.operands[1];
  read_registers(instruction.reads);
  const Value address = address_of(from);
  if (address.is_stack() && instruction.operands[0].base != Register::rsp) {
    if (state_[from.base].number <= 0 || state_[from.base].frame != 0 || !facts_.address_taken)
      take_address(address);
    note_step(state_[from.base], address);
    tally_.read_back.set(static_cast<std::uint32_t>(address.number) / word_ %
                         tally_.read_back.size());
  }
  set(instruction.operands[0].base, address);
}

void Interpreter::note_vector_count(const Operand& source) {
  if (source.kind != Kind::in_register || source.size != 1 || !is_followed(source.base)) return;
  const Value& value = state_[source.base];
  if (value.kind == Value::Kind::entry && value.origins == set_of(Register::rax))
    facts_.reads_vector_count = true;
}

// Unoptimised, GCC builds a struct in a register that it never set: it masks off the low half,
// puts a member there, and keeps the rest as padding. Such code stores its real arguments first.
void Interpreter::note_padding(const Instruction& masking) {
  const auto is_whole = [](const Operand& it) {
    return it.kind == Kind::in_register && it.size == 8 && is_general(it.base);
  };
  const Operand& one = masking.operands[0];
  const Operand& other = masking.operands[1];
  if (!is_whole(one) || !is_whole(other) || !state_[Register::rbp].is_stack()) return;
  const RegisterSet possible = tally_.stored != 0 ? ~tally_.stored : ~rows_.any_argument;
  if (state_[one.base].is_same(constant(0)) || state_[other.base].is_same(constant(0)))
    tally_.padding |= (state_[one.base].origins | state_[other.base].origins) & possible;
}

void Interpreter::note_step(const Value& from, const Value& to) {
  if (points_at_arguments(from) && std::int64_t{to.number} - from.number == word_)
    facts_.steps_through_arguments = true;
}

// System V's va_list has the address of the stack arguments, and then that of an area where the
// unnamed registers were stored, each at its own place.
void Interpreter::note_va_list(const Value& list) {
  const Slot* rest = state_.slot_at(list);
  const Slot* area = state_.slot_at(list.plus(word_));
  if (rest == nullptr || area == nullptr || !points_at_arguments(rest->value) ||
      !area->value.is_stack()) {
    return;
  }
  RegisterSet unnamed = 0;
  Value place = area->value;
  for (const Register which : rows_.named("sysv64").integers) {
    const Slot* slot = state_.slot_at(std::exchange(place, place.plus(word_)));
    if (unnamed != 0 || (slot != nullptr && slot->value.origins == set_of(which)))
      unnamed |= set_of(which);
  }
  tally_.unnamed |= unnamed;
}

void Interpreter::push_value(const Value& value, unsigned size) {
  const Value copy = value;  // It may be the stack pointer itself.
  state_.move_top(state_.top().plus(-std::int64_t{size}), word_);
  state_.store(state_.top(), size, copy, true);
}

Value Interpreter::pop_value(unsigned size) {
  const Slot* slot = state_.slot_at(state_.top());
  const Value value = slot != nullptr ? slot->value : Value();
  state_.move_top(state_.top().plus(size), word_);
  return value;
}

void Interpreter::set(Register which, Value value, bool is_deliberate) {
  if (which == Register::rsp) return set_top(value);
  const RegisterSet bit = set_of(which);
  state_[which] = value;
  tally_.written |= bit;
  state_.garbage &= ~bit;
  state_.returned &= ~bit;
  state_.carried &= ~bit;
  state_.prepared = is_deliberate ? state_.prepared | bit : state_.prepared & ~bit;
  state_.unread = is_deliberate ? state_.unread | bit : state_.unread & ~bit;
  if (is_deliberate && (which == Register::rax || which == Register::xmm0)) {
    tally_.result_at = current_->address;
  }
}

void Interpreter::set_top(const Value& value) {
  if (value.is_stack()) return state_.move_top(value, word_);
  if (tally_.frames < UINT8_MAX) ++tally_.frames;
  state_.move_top({.epoch = state_.top().epoch, .frame = tally_.frames, .kind = Value::Kind::stack},
                  word_);
}

void Interpreter::use(const Value& value, bool is_sure) {
  RegisterSet& set = is_sure && value.kind == Value::Kind::entry ? facts_.used : facts_.maybe_used;
  const RegisterSet news = value.origins & ~(facts_.used | set);
  if (news == 0) return;
  set |= news;
  for_each_register(news, [&](Register which) { add_clue(Clue::Kind::reads_register, which); });
}

void Interpreter::read_registers(RegisterSet registers, bool is_sure) {
  registers &= followed;
  for_each_register(registers, [&](Register which) { use(state_[which], is_sure); });
  note_read(registers);
}

void Interpreter::note_read(RegisterSet registers) {
  state_.prepared &= ~registers;
  state_.unread &= ~registers;
  // What is read after a call that kept it was not set for that call.
  for_each_register(registers & state_.carried, [&](Register it) {
    knowledge_.sites[state_.carried_from[unsigned(it)]].prepared &=
        ~static_cast<std::uint32_t>(set_of(it));
  });
  state_.carried &= ~registers;
  if ((registers & state_.returned) == 0) return;
  Site& site = knowledge_.sites[state_.last_site];
  if (site.results == 0 && current_->address - site.address <= UINT16_MAX) {
    site.result_read = static_cast<std::uint16_t>(current_->address - site.address);
  }
  site.results |= registers & state_.returned;
}

Value Interpreter::address_of(const Operand& operand) const {
  const bool is_simple = is_followed(operand.base) && operand.index == Register::none &&
                         operand.segment == Segment::flat && state_[operand.base].is_stack();
  return is_simple ? state_[operand.base].plus(operand.value) : Value();
}

Value Interpreter::load(const Operand& operand) {
  const Value address = address_of(operand);
  if (!address.is_stack()) {
    const flow::Import* import =
        operand.is_absolute() ? knowledge_.layout.imports.at_slot(operand.value) : nullptr;
    if (import == nullptr) return {};
    return {.number = static_cast<std::int32_t>(knowledge_.layout.routine_at(import->slot)),
            .kind = Value::Kind::import};
  }
  touch(address, operand);
  tally_.read_back.set(static_cast<std::uint32_t>(address.number) / word_ %
                       tally_.read_back.size());
  if (const Slot* slot = state_.slot_at(address)) {
    // A scratch register that was pushed to make room is not what a later read is after.
    const bool is_room = slot->is_pushed && (slot->value.origins & ~rows_.ever_saved) != 0;
    return is_room ? Value() : slot->value;
  }
  if (address.frame != 0) return {};
  tally_.reads_return_address = tally_.reads_return_address || address.number == 0;
  const bool is_first = address.number == std::int32_t(word_) && operand.size == word_;
  return {.kind = is_first ? Value::Kind::first_argument : Value::Kind::unknown};
}

void Interpreter::store(const Operand& operand, const Value& value) {
  // What was pushed so far is a record for Windows's chain of exception handlers.
  if (operand.segment == Segment::fs && operand.value == 0 && word_ == 4) state_.pushed = 0;
  const Value address = address_of(operand);
  tally_.writes_memory = tally_.writes_memory || !address.is_stack();
  if (!address.is_stack()) return;
  touch(address, operand);
  state_.store(address, operand.size, value, false);
  if (value.is_stack() && word_ == 8) {
    facts_.stores_address = facts_.stores_address || points_at_arguments(value);
    note_va_list(points_at_arguments(value) ? address : address.plus(-8));
  }
  if (address.frame == 0 && address.number >= std::int32_t(word_) && address.number < 40 &&
      value.kind == Value::Kind::entry) {
    facts_.writes_shadow_space = true;
  }
  if (address.frame != state_.top().frame) return;
  const std::int64_t above = std::int64_t{address.number} - state_.top().number;
  if (above >= 0)
    state_.written |= words_between(above / word_, (above + operand.size - 1) / word_);
}

void Interpreter::touch(const Value& address, const Operand& operand) {
  const std::int64_t offset = std::int64_t{address.number} - word_;
  if (address.frame != 0 || offset < 0 || offset > most_argument_bytes) return;
  // With a frame pointer at hand, this is rather a sign that the depth was guessed wrong.
  const Value& base = state_[Register::rbp];
  if (operand.base == Register::rsp && address.epoch != 0 && base.is_stack() &&
      base.number == -std::int32_t(word_))
    return;
  const auto end =
      static_cast<std::uint32_t>(round_up(offset + std::max<unsigned>(operand.size, 1), word_));
  if (end > facts_.stack_end) {
    std::erase_if(facts_.clues, [](const Clue& it) { return it.kind == Clue::Kind::reads_stack; });
    add_clue(Clue::Kind::reads_stack, Register::none, static_cast<std::uint32_t>(offset));
    facts_.stack_end = end;
  }
  if (operand.size != 8) facts_.reads_stack_words = true;
  const bool is_named = !facts_.address_taken || offset < *facts_.address_taken ||
                        operand.base == Register::rsp || state_[operand.base].number <= 0;
  if (is_named) facts_.named_end = std::max(facts_.named_end, end);
  facts_.words_used |= words_between(offset / word_, end / word_ - 1);
}

void Interpreter::take_address(const Value& address) {
  const std::int64_t offset = std::int64_t{address.number} - word_;
  if (address.frame != 0 || offset < 0 || offset > most_argument_bytes) return;
  if (facts_.address_taken && offset <= *facts_.address_taken) return;
  facts_.address_taken = static_cast<std::uint32_t>(offset);
  std::erase_if(facts_.clues, [](const Clue& it) { return it.kind == Clue::Kind::takes_address; });
  add_clue(Clue::Kind::takes_address, Register::none, *facts_.address_taken);
}

void Interpreter::add_clue(Clue::Kind kind, Register which, std::uint32_t number) {
  constexpr std::size_t most_clues = 96;
  if (facts_.clues.size() < most_clues)
    facts_.clues.push_back({current_->address, kind, which, number});
}

}  // namespace cairn::recognize
