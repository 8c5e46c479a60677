// What a call does to the interpreter's state, and what it shows of the callee.

#include <algorithm>

#include "recognize/interpreter.hpp"

namespace cairn::recognize {
namespace {

using namespace isa::x86;
using Trust = Guess::Trust;

// Microsoft's C libraries are cdecl, except for C++ members.
bool is_from_c_library(const flow::Import& import) {
  const auto starts_with = [&](std::string_view prefix) {
    return std::ranges::equal(import.library.substr(0, prefix.size()), prefix, {},
                              [](char letter) { return letter | ' '; });
  };
  return !import.name.starts_with('?') && (starts_with("api-ms-win-crt") || starts_with("msvcr") ||
                                           starts_with("ucrtbase") || starts_with("vcruntime"));
}

}  // namespace

const Facts* Interpreter::facts_of(RoutineId callee) const {
  return callee != no_routine && knowledge_.facts[callee].is_known ? &knowledge_.facts[callee]
                                                                   : nullptr;
}

RoutineId Interpreter::find_callee(const Instruction& transfer) {
  const Operand& operand = transfer.operands[0];
  if (operand.kind == Operand::Kind::in_register && is_general(operand.base) &&
      state_[operand.base].kind == Value::Kind::import) {
    return static_cast<RoutineId>(state_[operand.base].number);
  }
  return knowledge_.layout.callee_of(transfer);
}

Site Interpreter::make_site(const Instruction& instruction, RoutineId callee) const {
  const Facts* known = facts_of(callee);
  return {.address = instruction.address,
          .caller = id_,
          .callee = known != nullptr && known->leads_to != no_routine ? known->leads_to : callee,
          .prepared = static_cast<std::uint32_t>(state_.prepared),
          .untouched = static_cast<std::uint32_t>(state_.untouched()),
          .maybe_untouched = static_cast<std::uint32_t>(state_.maybe_untouched()),
          .garbage = static_cast<std::uint32_t>(state_.garbage),
          .pushed = state_.pushed,
          .written = state_.written,
          .depth = state_[Register::rsp].number};
}

// NOLINTBEGIN(misc-no-recursion): `helper_depth_` bounds it.
void Interpreter::call(const Instruction& instruction, Code following) {
  const RoutineId callee = find_callee(instruction);
  if (callee == no_routine && instruction.target() == instruction.end())
    return push_value({}, word_);
  read_registers(instruction.reads);
  if (instruction.operands[0].kind == Operand::Kind::memory) use(load(instruction.operands[0]));

  // What a register points at is a variable, however near the arguments it lies.
  for_each_register(
      state_.written != 0 ? state_.prepared & rows_.any_argument : 0, [&](Register it) {
        const std::int64_t above = std::int64_t{state_[it].number} - state_.top().number;
        if (state_[it].is_stack() && state_[it].frame == state_.top().frame && above >= 0 &&
            above < 64 * std::int64_t{word_})
          state_.written &= ~(UINT64_MAX << above / word_);
      });
  Site site = make_site(instruction, callee);
  if (run_helper(instruction, site.callee)) return;
  state_.arrival = State::Arrival::from_known_call;
  settle_stack(site, following);
  clobber(site);
}

// The caller's own state shows best what a helper does, as much of it depends on its arguments.
bool Interpreter::run_helper(const Instruction& instruction, RoutineId callee) {
  constexpr unsigned deepest = 3;
  const Facts* known = facts_of(callee);
  if (known == nullptr || known->helper == Helper::none || helper_depth_ == deepest) return false;
  const bool ends_frame = known->helper == Helper::ends_frame;
  transfers_.emplace_back(instruction.address,
                          ends_frame ? flow::Transfer::ends_frame : flow::Transfer::makes_frame);
  if (known->helper == Helper::allocates) {
    const Value size = state_[Register::rax];
    read_registers(set_of(Register::rax));
    // Those that align the result are reached by another entry, and round the size up.
    set_top(size.kind == Value::Kind::constant ? state_.top().plus(-std::int64_t{size.number})
                                               : Value());
    set(Register::rax, {}, false);
    return true;
  }
  if (known->helper_code.empty()) {
    for_each_register(known->clobbered, [&](Register which) { set(which, {}, false); });
    return true;
  }

  ++helper_depth_;
  const RegisterSet unread = state_.unread;
  if (instruction.operation == Operation::call) push_value({}, word_);
  for (const Instruction& each : known->helper_code) {
    if (each.operation == Operation::call) {
      call(each, {});
    } else if (each.operation == Operation::return_to_caller) {
      const bool pops = each.operands[0].kind == Operand::Kind::immediate;
      pop_value(word_ + static_cast<std::uint16_t>(pops ? each.operands[0].value : 0));
    } else if (each.operation == Operation::jump) {
      run_helper(each, find_callee(each));
    } else {
      step(each);
    }
  }
  --helper_depth_;
  state_.pushed = state_.written = state_.prepared = 0;
  state_.unread &= unread;
  return true;
}
// NOLINTEND(misc-no-recursion)

void Interpreter::settle_stack(Site& site, Code following) {
  const Facts* known = facts_of(site.callee);
  const Routine* routine =
      site.callee != no_routine ? &knowledge_.layout.routines[site.callee] : nullptr;
  const Aftermath aftermath = read_aftermath(following, state_, rows_.platform);
  std::optional<std::uint32_t> pops = known != nullptr ? known->pops : std::nullopt;
  if (!pops && routine != nullptr && routine->pops) pops = *routine->pops;
  const std::vector<flow::Import>& imports = knowledge_.layout.imports.all();
  if (!pops &&
      (word_ == 8 || (site.callee < imports.size() && is_from_c_library(imports[site.callee])))) {
    pops = 0;
  }

  Value top = state_.top();
  site.is_pop_certain = pops.has_value();
  if (!pops) {
    Guess guess = guess_pops(aftermath, state_);
    // On Linux a callee pops only a result's address, which the equations will show.
    if (rows_.platform == abi::Platform::gnu_linux) {
      const bool is_short = (aftermath.removed + aftermath.restored) % 16 != 0;
      guess = {0, is_short ? Trust::low : Trust::fair};
    }
    site.is_pop_certain = guess.trust == Trust::high;
    top.epoch = equations_.add_call(top.epoch, guess);
    epochs_.emplace_back(knowledge_.sites.size(), top.epoch);
    pops = static_cast<std::uint32_t>(guess.pops);
    state_.arrival = State::Arrival::from_unknown_call;
  }
  site.pops = *pops;
  site.removed = aftermath.removed;
  const bool restores = aftermath.restored > 0 && *pops > 0;
  if (aftermath.removed > 0 || restores) {
    site.cleanup = static_cast<std::uint16_t>(aftermath.address - site.address);
    tally_.cleanup = {aftermath.address, aftermath.end};
  }
  pass_pushed_registers(site);
  if (facts_.address_taken) {
    const Value address{.number = static_cast<std::int32_t>(*facts_.address_taken + word_),
                        .kind = Value::Kind::stack};
    const Slot* first = state_.slot_at(state_.top());
    const bool is_this =
        (state_.prepared & set_of(Register::rcx)) != 0 && state_[Register::rcx].is_same(address);
    if (is_this || (first != nullptr && first->value.is_same(address)))
      facts_.passes_address_first = true;
  }

  // Pushes that this callee cannot have taken are for a later call, as in `f(g(), 1)`.
  const bool takes_none =
      known != nullptr && known->pops && known->stack_end <= *pops && !known->address_taken;
  if (*pops == 0 && !takes_none &&
      (aftermath.removed > 0 || known != nullptr || site.is_pop_certain)) {
    state_.pushed = 0;
  }
  state_.written = 0;
  state_.move_top(top.plus(static_cast<std::int32_t>(*pops)), word_);
}

// A register that was pushed as it came is an argument if the callee takes that word.
void Interpreter::pass_pushed_registers(Site& site) {
  const Facts* known = facts_of(site.callee);
  const unsigned count = std::countr_one(site.pushed | site.written);
  for (const Slot& slot : state_.slots) {
    if (!slot.is_pushed || (slot.value.origins & ~facts_.used) == 0 ||
        slot.frame != state_.top().frame)
      continue;
    const std::uint64_t word =
        static_cast<std::uint64_t>(std::int64_t{slot.offset} - site.depth) / word_;
    const bool is_saved = (slot.value.origins & rows_.ever_saved) != 0;
    const bool may_pad =
        rows_.platform == abi::Platform::gnu_linux && !is_saved && word < count + 3;
    if ((word >= count && !may_pad) || word >= 64) continue;
    if (known != nullptr && (known->words_used >> word & 1) != 0) {
      use(slot.value, !is_saved && known->words_used != UINT64_MAX);
    } else if (known != nullptr ? known->address_taken && word * word_ >= *known->address_taken
                                : word * word_ < site.pops + site.removed) {
      use(slot.value, false);
    } else if (known != nullptr && (word > 0 || known->used != 0) && !is_saved &&
               (word + 1 == count || (word + 1) * word_ == site.removed)) {
      site.pushed &= ~(1ULL << word);  // It only made room, or aligned the stack.
    }
  }
}

void Interpreter::clobber(const Site& site) {
  const Facts* known = facts_of(site.callee);
  constexpr RegisterSet results = result_registers | set_of(Register::x87);
  const RegisterSet clobbered =
      known != nullptr ? known->clobbered : followed & ~rows_.usual().saved;
  if (known != nullptr) {
    note_read(known->used);
    tally_.written |= known->overwritten;
  }
  for_each_register(clobbered, [&](Register which) { state_[which] = {}; });
  const auto index = static_cast<std::uint32_t>(knowledge_.sites.size());
  const RegisterSet kept = state_.prepared & ~clobbered;
  for_each_register(kept, [&](Register it) { state_.carried_from[unsigned(it)] = index; });
  state_.carried = (state_.carried & ~clobbered) | kept;
  state_.prepared = 0;
  state_.unread = (state_.unread & ~clobbered) | (known != nullptr ? known->left & followed : 0);
  // A check of the stack or of a cookie comes between a call and the use of its result.
  const bool keeps_result =
      (clobbered & set_of(Register::rax)) == 0 && kept == 0 && known != nullptr && known->left == 0;
  if (!keeps_result) {
    state_.returned = (clobbered | set_of(Register::x87)) & results;
    state_.last_site = index;
  }
  // So few results reach xmm1 that what a call leaves there is no argument of the next.
  const RegisterSet meant = (known != nullptr ? known->defined : results) & ~set_of(xmm1);
  state_.garbage = (state_.garbage | clobbered) & ~(clobbered & meant);
  if (known != nullptr && (known->left & set_of(Register::x87)) != 0) state_.x87_depth = 1;
  knowledge_.sites.push_back(site);
}

void Interpreter::system_call() {
  const Row& row = rows_.system_call;
  // A wrapper may leave its first arguments where they came.
  read_registers(row.filled(state_.prepared & row.arguments) & rows_.any_argument, false);
  note_read(row.arguments | set_of(Register::rax));
  for_each_register(followed & ~row.saved & ~vector_registers,
                    [&](Register which) { set(which, {}, which == Register::rax); });
  state_.prepared = 0;
}

void Interpreter::tail_call(const Instruction& instruction, RoutineId callee) {
  const bool is_indirect = callee == no_routine;
  // A jump through a table that could not be read, or into the blue.
  if (is_indirect && state_.top().epoch == 0 &&
      (state_.top().frame != 0 || state_.top().number != 0)) {
    tally_.changed_in_loop |= followed & ~rows_.usual().saved;
    return;
  }
  Site site = make_site(instruction, callee);
  site.is_tail = true;
  site.pushed = site.written = 0;
  transfers_.emplace_back(instruction.address, flow::Transfer::leaves_function);
  const Facts* known = facts_of(site.callee);
  if (known != nullptr && known->helper == Helper::allocates) facts_.helper = Helper::allocates;
  if (known != nullptr && !known->helper_code.empty()) {
    run_helper(instruction, site.callee);
    return leave_function();
  }
  if (std::ranges::count(facts_.clues, Clue::Kind::tail_call, &Clue::kind) == 0)
    add_clue(Clue::Kind::tail_call);

  const bool returns = is_indirect || knowledge_.layout.routines[site.callee].returns;
  if (returns && known != nullptr) {
    if (!facts_.pops) facts_.pops = known->pops;
    facts_.words_used |= known->words_used;
  } else if (returns) {
    facts_.words_used = UINT64_MAX;
  }
  // What is reloaded for the target's sake was no saved register.
  const RegisterSet taken = known != nullptr ? known->used & rows_.any_argument : 0;
  if (returns) tally_.intact &= site.untouched & ~taken;
  clobber(site);
  if (known != nullptr && known->returns_first_argument)
    state_[Register::rax].kind = Value::Kind::first_argument;
  if (returns) leave_function();
}

}  // namespace cairn::recognize
