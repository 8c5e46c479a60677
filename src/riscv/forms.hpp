// The integer instructions' handlers, as forms. A form's `run` does one slot and goes on to `Next`,
// which is either the dispatch to the following slot or, in a fused pair, that slot's own form.
//
// A form makes no call but its last, so that it needs no frame on the host's stack.
#pragma once

#include <bit>
#include <cstring>

#include "check/checker.hpp"
#include "riscv/arithmetic.hpp"
#include "riscv/floats.hpp"
#include "riscv/handlers.hpp"

// The one signature that all forms share.
#define CAIRN_FORM_RUN     \
  template <typename Next> \
  [[gnu::always_inline]] static void run(const Slot* slot, Core& core, std::int64_t budget)

namespace cairn::riscv::forms {

struct Dispatch {
  [[gnu::always_inline]] static void go(const Slot* slot, Core& core, std::int64_t budget) {
    slot->run(slot, core, budget);
  }
};

template <typename Form, typename Next = Dispatch>
struct Then {
  [[gnu::always_inline]] static void go(const Slot* slot, Core& core, std::int64_t budget) {
    Form::template run<Next>(slot, core, budget);
  }
};

template <typename Form, typename Next = Dispatch>
void handler(const Slot* slot, Core& core, std::int64_t budget) {
  Form::template run<Next>(slot, core, budget);
}

inline std::uint64_t first(const Slot* slot, const Core& core) {
  return core.registers[slot->operands.rs1];
}

inline std::uint64_t second(const Slot* slot, const Core& core) {
  return core.registers[slot->operands.rs2];
}

inline std::uint64_t& result(const Slot* slot, Core& core) {
  return core.registers[slot->operands.rd];
}

inline std::uint64_t effective_address(const Slot* slot, const Core& core) {
  return first(slot, core) + slot->operands.immediate;
}

// --- Arithmetic

template <Op Operation, bool IsNarrow = false>
struct Registers {
  CAIRN_FORM_RUN {
    result(slot, core) = calculate(Operation, first(slot, core), second(slot, core), IsNarrow);
    Next::go(slot + 1, core, budget);
  }
};

template <Op Operation>
struct Immediate {
  CAIRN_FORM_RUN {
    result(slot, core) = calculate(Operation, first(slot, core), slot->operands.immediate);
    Next::go(slot + 1, core, budget);
  }
};

struct Constant {
  CAIRN_FORM_RUN {
    result(slot, core) = slot->constant;
    Next::go(slot + 1, core, budget);
  }
};

// --- Memory

// Which window is tried first, and what the checker is told of an access to the stack.
enum class Route : std::uint8_t {
  data,
  stack,
  checked_data,
  checked_stack,
  checked_keeping,  // Saves or restores a register for the caller.
};

constexpr bool is_checked(Route route) { return route >= Route::checked_data; }

// A float as it is loaded.
struct Boxed {
  std::uint32_t bits;
  explicit operator std::uint64_t() const { return floats::box | bits; }
};

// Null, with the fault noted, for an access that must not go ahead.
std::uint8_t* locate_slowly(const Slot* slot, Core& core, Access access, bool is_checked);

template <typename Value, Access Direction>
[[gnu::always_inline]] inline void move(const Slot* slot, Core& core, std::uint8_t* host) {
  if constexpr (Direction == Access::read) {
    result(slot, core) = static_cast<std::uint64_t>(load<Value>(host));
  } else {
    const auto value = static_cast<Value>(second(slot, core));
    std::memcpy(host, &value, sizeof value);
  }
}

template <typename Value, Access Direction, bool IsChecked>
[[gnu::noinline]] void move_slowly(const Slot* slot, Core& core, std::int64_t budget) {
  const Window& data = Direction == Access::read ? core.memory.readable : core.memory.writable;
  const std::uint64_t offset = effective_address(slot, core) - data.begin;
  std::uint8_t* host = data.holds<sizeof(Value)>(offset)
                           ? data.host + offset
                           : locate_slowly(slot, core, Direction, IsChecked);
  if (host == nullptr) return stop_before(slot, core, budget);
  move<Value, Direction>(slot, core, host);
  Dispatch::go(slot + 1, core, budget);
}

template <typename Value, Access Direction, Route Way>
struct Move {
  static constexpr std::size_t size = sizeof(Value);

  [[gnu::always_inline]] static bool passes_check(const Slot* slot, check::Checker& checker,
                                                  std::uint64_t address, std::uint64_t offset) {
    if constexpr (Direction == Access::read) {
      return Way == Route::checked_keeping ? checker.try_restore(address, offset, size)
                                           : checker.try_load(address, offset, size);
    }
    if (Way != Route::checked_data && checker.is_callers(address)) return false;
    return Way == Route::checked_keeping
               ? checker.try_save(slot->address, offset, size, slot->operands.rs2)
               : checker.try_store(slot->address, offset, size);
  }

  CAIRN_FORM_RUN {
    const std::uint64_t address = effective_address(slot, core);
    const Window& data = Direction == Access::read ? core.memory.readable : core.memory.writable;
    if constexpr (Way == Route::data || Way == Route::checked_data) {
      if (data.holds<size>(address - data.begin)) [[likely]] {
        move<Value, Direction>(slot, core, data.host + (address - data.begin));
        return Next::go(slot + 1, core, budget);
      }
    }
    const Window& stack = core.memory.stack;
    const std::uint64_t offset = address - stack.begin;
    if (!stack.holds<size>(offset)) [[unlikely]] {
      return move_slowly<Value, Direction, is_checked(Way)>(slot, core, budget);
    }
    if constexpr (is_checked(Way)) {
      if (!passes_check(slot, *core.checker, address, offset)) [[unlikely]] {
        return stop_before(slot, core, budget);
      }
    }
    move<Value, Direction>(slot, core, stack.host + offset);
    Next::go(slot + 1, core, budget);
  }
};

template <typename Value, Route Way>
using Load = Move<Value, Access::read, Way>;

template <typename Value, Route Way>
using Store = Move<Value, Access::write, Way>;

struct Pop {
  CAIRN_FORM_RUN {
    core.checker->release(first(slot, core), slot->operands.immediate);
    result(slot, core) = as_register(effective_address(slot, core), core.image.xlen);
    Next::go(slot + 1, core, budget);
  }
};

// --- Control

inline std::int64_t budget_after(const Slot* slot, std::int64_t budget) {
  return budget - slot->done - 1;
}

// `link` happens only if the jump does.
template <typename Link>
[[gnu::always_inline]] inline void jump(const Slot* slot, Core& core, std::int64_t budget,
                                        const Slot* target, Link link) {
  const std::int64_t left = budget_after(slot, budget);
  if (left < 0 || target == nullptr) [[unlikely]] {
    return stop_before(slot, core, budget);
  }
  link();
  Dispatch::go(target, core, left);
}

template <Op Condition>
struct Branch {
  CAIRN_FORM_RUN {
    if (calculate(Condition, first(slot, core), second(slot, core)) == 0) {
      return Next::go(slot + 1, core, budget);
    }
    jump(slot, core, budget, slot->target, [] {});
  }
};

struct Goal {
  std::uint64_t address;
  const Slot* run;  // Null when it is not at hand.
};

template <bool IsDirect>
[[gnu::always_inline]] inline Goal goal_of(const Slot* slot, Core& core) {
  if (IsDirect) return {static_cast<std::uint32_t>(slot->operands.immediate), slot->target};
  const std::uint64_t address = effective_address(slot, core) & ~1ULL;
  const Core::Destination& known = core.destination_for(address);
  return {address, known.address == address ? known.run : nullptr};
}

template <bool IsDirect>
struct Jump {
  CAIRN_FORM_RUN {
    const Goal goal = goal_of<IsDirect>(slot, core);
    // It may be a return by another register, or a longjmp.
    if (!IsDirect && (goal.address == core.call->return_address ||
                      core.registers[reg::sp] > core.call->stack_pointer)) {
      return stop_before(slot, core, budget);
    }
    jump(slot, core, budget, goal.run,
         [&] { result(slot, core) = core.link_after(slot->address, slot->size); });
  }
};

template <bool IsDirect, bool IsChecked>
struct Call {
  CAIRN_FORM_RUN {
    const Goal goal = goal_of<IsDirect>(slot, core);
    const std::uint64_t stack_pointer = core.registers[reg::sp];
    if (core.call == core.last_call ||
        (IsChecked && !core.checker->can_call_quickly(stack_pointer))) [[unlikely]] {
      return stop_before(slot, core, budget);
    }
    jump(slot, core, budget, goal.run, [&]() __attribute__((always_inline)) {
      const std::uint64_t link = core.link_after(slot->address, slot->size);
      const auto entry = static_cast<std::uint32_t>(goal.address);
      *++core.call = {link, slot + 1, stack_pointer, slot->address, entry};
      core.registers[reg::ra] = link;
      if constexpr (IsChecked) {
        core.checker->call_quickly({slot->address, entry, link, check::Author{slot->mode}},
                                   stack_pointer);
      }
    });
  }
};

template <bool IsChecked>
struct Return {
  CAIRN_FORM_RUN {
    const OpenCall& call = *core.call;
    const Slot* const resume = call.resume;
    const std::int64_t left = budget_after(slot, budget);
    if (core.registers[reg::ra] != call.return_address || resume == nullptr || left < 0 ||
        (IsChecked && !core.checker->try_return(core.registers[reg::sp]))) [[unlikely]] {
      return stop_before(slot, core, budget);
    }
    --core.call;
    Dispatch::go(resume, core, left);
  }
};

struct Onward {
  CAIRN_FORM_RUN {
    if (slot->target == nullptr || budget < slot->done) return stop_before(slot, core, budget);
    Dispatch::go(slot->target, core, budget - slot->done);
  }
};

struct Block {
  CAIRN_FORM_RUN {
    const auto uses = std::bit_cast<check::Mask>(slot->operands);
    if (!core.checker->try_block(slot->address, uses, slot->constant)) [[unlikely]] {
      return stop_before(slot, core, budget);
    }
    Next::go(slot + 1, core, budget);
  }
};

}  // namespace cairn::riscv::forms
