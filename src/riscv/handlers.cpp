// Picks each instruction's form.
#include "riscv/handlers.hpp"

#include "riscv/forms.hpp"

namespace cairn::riscv {

using namespace forms;

std::uint8_t* forms::locate_slowly(const Slot* slot, Core& core, Access access, bool is_checked) {
  const std::uint64_t address = core.memory.address_in(effective_address(slot, core));
  if (is_checked && core.memory.stack_addresses().contains(address)) return nullptr;
  const Definition& about = definition(slot->op);
  const bool is_read = access == Access::read;
  std::uint64_t alignment = about.access_size;
  if (about.kind != Kind::atomic && slot->op != Op::lr_w && slot->op != Op::lr_d) {
    // Linux completes any access. RARS loads eight bytes as two words, and stores them unchecked.
    if (alignment == 8) alignment = is_read ? 4 : 1;
    if (core.image.platform == Platform::linux_elf) alignment = 1;
  }
  core.fault_address = address;
  if (address % alignment != 0) {
    core.fault_kind = is_read ? FaultKind::load_misaligned : FaultKind::store_misaligned;
    return nullptr;
  }
  core.fault_kind = is_read ? FaultKind::load_access : FaultKind::store_access;
  return core.memory.locate(address, about.access_size, access);
}

namespace {

template <typename Value, bool IsChecked>
void atomic(const Slot* slot, Core& core, std::int64_t budget) {
  const bool reserves = slot->op == Op::lr_w || slot->op == Op::lr_d;
  std::uint8_t* host =
      locate_slowly(slot, core, reserves ? Access::read : Access::write, IsChecked);
  if (host == nullptr) return stop_before(slot, core, budget);
  const std::uint64_t old = load<Value>(host);
  if (reserves) {
    core.reservation = first(slot, core);
    result(slot, core) = old;
  } else if (slot->op == Op::sc_w || slot->op == Op::sc_d) {
    const bool is_held = core.reservation == first(slot, core);
    if (is_held) move<Value, Access::write>(slot, core, host);
    core.reservation.reset();
    result(slot, core) = is_held ? 0 : 1;
  } else {
    const std::uint64_t value = combine(slot->op, old, static_cast<Value>(second(slot, core)));
    std::memcpy(host, &value, sizeof(Value));
    result(slot, core) = old;
  }
  Dispatch::go(slot + 1, core, budget);
}

template <typename Value, Access Direction>
Handler move_handler(Route route) {
  switch (route) {
    case Route::data: return handler<Move<Value, Direction, Route::data>>;
    case Route::stack: return handler<Move<Value, Direction, Route::stack>>;
    case Route::checked_data: return handler<Move<Value, Direction, Route::checked_data>>;
    case Route::checked_keeping:
      if constexpr (sizeof(Value) >= 4) {
        return handler<Move<Value, Direction, Route::checked_keeping>>;
      }
    case Route::checked_stack: break;
  }
  return handler<Move<Value, Direction, Route::checked_stack>>;
}

Handler memory_handler(const Instruction& instruction, const Core& core, bool is_checked) {
  const check::Checker* const checker = is_checked ? core.checker : nullptr;
  const bool by_sp = instruction.rs1 == reg::sp;
  // Either route is right for any address. This guess is that s0 is a frame pointer, as without -O.
  const bool is_in_frame = by_sp || (instruction.rs1 == reg::s0 && instruction.immediate < 0);
  Route route = is_in_frame ? Route::stack : Route::data;
  if (checker != nullptr) {
    const bool restores =
        by_sp && writes(instruction) != 0 && checker->is_kept(moved_register(instruction));
    route = is_in_frame ? Route::checked_stack : Route::checked_data;
    if (restores || is_save(instruction, *checker)) route = Route::checked_keeping;
  }
  switch (instruction.op) {
    case Op::lb: return move_handler<std::int8_t, Access::read>(route);
    case Op::lh: return move_handler<std::int16_t, Access::read>(route);
    case Op::lw: return move_handler<std::int32_t, Access::read>(route);
    case Op::lbu: return move_handler<std::uint8_t, Access::read>(route);
    case Op::lhu: return move_handler<std::uint16_t, Access::read>(route);
    case Op::lwu: return move_handler<std::uint32_t, Access::read>(route);
    case Op::flw: return move_handler<Boxed, Access::read>(route);
    case Op::ld:
    case Op::fld: return move_handler<std::uint64_t, Access::read>(route);
    case Op::sb: return move_handler<std::uint8_t, Access::write>(route);
    case Op::sh: return move_handler<std::uint16_t, Access::write>(route);
    case Op::sw:
    case Op::fsw: return move_handler<std::uint32_t, Access::write>(route);
    case Op::sd:
    case Op::fsd: return move_handler<std::uint64_t, Access::write>(route);
    default: break;
  }
  if (definition(instruction.op).access_size == 4) {
    return checker != nullptr ? atomic<std::int32_t, true> : atomic<std::int32_t, false>;
  }
  return checker != nullptr ? atomic<std::int64_t, true> : atomic<std::int64_t, false>;
}

// The handler of whichever of `Choices` is `op`, or null.
template <template <Op> typename Form, Op... Choices>
Handler pick(Op op) {
  Handler found = nullptr;
  ((op == Choices ? void(found = handler<Form<Choices>>) : void()), ...);
  return found;
}

template <Op Operation>
using FullWidth = Registers<Operation>;

template <Op Operation>
using Narrow = Registers<Operation, true>;

Handler arithmetic_handler(const Instruction& instruction, Xlen xlen) {
  using enum Op;
  const Op op = operation_of(instruction.op, xlen);
  if (definition(instruction.op).operands != "dst") {
    return pick<Immediate, add, sll, srl, sra, slt, sltu, xor_, or_, and_, addw, sllw, srlw, sraw>(
        op);
  }
  if (const Handler high = pick<Narrow, mulh, mulhsu, mulhu>(op); high && xlen == Xlen::rv32) {
    return high;
  }
  return pick<FullWidth, add, sub, sll, srl, sra, slt, sltu, xor_, or_, and_, addw, subw, sllw,
              srlw, sraw, mul, mulh, mulhsu, mulhu, div, divu, rem, remu, mulw, divw, divuw, remw,
              remuw>(op);
}

Operands operands_of(const Instruction& instruction) {
  Operands operands{instruction.immediate, instruction.rd == 0 ? Core::discard : instruction.rd,
                    instruction.rs1, instruction.rs2};
  for (const char letter : definition(instruction.op).operands) {
    if (letter == 'D') operands.rd = reg::first_float + instruction.rd;
    if (letter == 'S') operands.rs1 += reg::first_float;
    if (letter == 'T') operands.rs2 += reg::first_float;
    if (letter == 'R') operands.rs3 = reg::first_float + instruction.rs3;
  }
  return operands;
}

}  // namespace

[[gnu::noinline, gnu::cold]] void stop_before(const Slot* slot, Core& core, std::int64_t budget) {
  core.stopped_at = slot;
  core.budget = budget - slot->done;
}

void stop_with(const Slot* slot, Core& core, std::int64_t budget, FaultKind fault) {
  core.fault_kind = fault;
  core.fault_address = 0;
  stop_before(slot, core, budget);
}

std::uint8_t moved_register(const Instruction& instruction) {
  const Operands operands = operands_of(instruction);
  if (definition(instruction.op).kind != Kind::load) return operands.rs2;
  return operands.rd % Core::discard;
}

bool is_save(const Instruction& instruction, const check::Checker& checker) {
  const Definition& about = definition(instruction.op);
  return about.kind == Kind::store && about.access_size >= 4 && instruction.rs1 == reg::sp &&
         checker.is_kept(moved_register(instruction));
}

void compile(Slot& slot, const Instruction& instruction, const Core& core, bool is_checked) {
  using enum Op;
  const Xlen xlen = core.image.xlen;
  const Op op = instruction.op;
  slot.op = op;
  slot.size = instruction.size;
  slot.mode = instruction.mode;
  slot.operands = operands_of(instruction);
  const Definition& about = definition(op);
  if (about.access_size != 0) {
    slot.run = memory_handler(instruction, core, is_checked);
  } else if (about.kind == Kind::branch) {
    slot.run = pick<Branch, beq, bne, blt, bge, bltu, bgeu>(op);
    slot.operands.immediate = static_cast<std::int32_t>(slot.address + instruction.immediate);
  } else if (op == lui || op == auipc || op == fence || op == fence_tso) {
    slot.run = handler<Constant>;
    slot.constant =
        as_register((op == auipc ? slot.address : 0) + std::int64_t{instruction.immediate}, xlen);
  } else {
    slot.run = arithmetic_handler(instruction, xlen);
    if (slot.run == nullptr) slot.run = float_handler(op);
    if (slot.run == nullptr) slot.run = stop_before;
  }
}

Handler jump_handler(Transfer transfer, bool is_direct, bool is_checked) {
  switch (transfer) {
    case Transfer::jump: return is_direct ? handler<Jump<true>> : handler<Jump<false>>;
    case Transfer::call:
      if (is_checked) return is_direct ? handler<Call<true, true>> : handler<Call<false, true>>;
      return is_direct ? handler<Call<true, false>> : handler<Call<false, false>>;
    case Transfer::return_to_caller: break;
  }
  return is_checked ? handler<Return<true>> : handler<Return<false>>;
}

Handler pop_handler() { return handler<Pop>; }

Handler onward_handler() { return handler<Onward>; }

Handler block_handler() { return handler<Block>; }

}  // namespace cairn::riscv
