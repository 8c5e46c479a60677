#include "flow/frame_code.hpp"

#include <algorithm>
#include <utility>

namespace cairn::flow {
namespace {

using namespace isa::x86;
using trace::Part;
using Kind = Operand::Kind;

bool is_in_frame(const Operand& operand) {
  return operand.kind == Kind::memory && operand.index == Register::none &&
         (operand.base == Register::rsp || operand.base == Register::rbp);
}

// Follows a function from its entry, and says of each instruction whether it builds the frame.
class Prologue {
 public:
  bool takes(const Instruction& instruction) {
    const bool is_part = judge(instruction);
    is_unbroken_ = is_unbroken_ && is_part;
    written_ |= instruction.writes;
    return is_part;
  }

  RegisterSet saved() const { return saved_; }
  bool has_begun() const { return (written_ & set_of(Register::rsp)) != 0; }

 private:
  bool holds_callers_value(const Operand& operand) const {
    return operand.kind == Kind::in_register && (written_ & set_of(operand.base)) == 0;
  }

  bool judge(const Instruction& instruction) {
    const Operand& first = instruction.operands[0];
    const Operand& second = instruction.operands[1];
    switch (instruction.operation) {
      case Operation::nothing: return is_unbroken_;
      case Operation::enter: return true;
      case Operation::push: return judge_push(first);
      case Operation::bitwise_and: return is_realigned_ = first.is(Register::rsp);
      case Operation::add:  // GCC subtracts 128 by adding -128, which is shorter.
        return second.value < 0 && first.is(Register::rsp) && !std::exchange(has_room_, true);
      case Operation::subtract: return first.is(Register::rsp) && !std::exchange(has_room_, true);
      case Operation::load_address:
        return second.base == Register::rsp && (is_unbroken_ && !has_room_);
      case Operation::move: return judge_move(instruction, first, second);
      default: return false;
    }
  }

  bool judge_push(const Operand& pushed) {
    // GCC's i386 `main` realigns the stack, and then pushes a copy of its return address.
    if (is_realigned_ && is_unbroken_ && !has_room_) return true;
    if (!holds_callers_value(pushed) || (saved_ & set_of(pushed.base)) != 0) return false;
    saved_ |= set_of(pushed.base);
    return true;
  }

  bool judge_move(const Instruction& instruction, const Operand& to, const Operand& from) {
    if (to.is(Register::rbp) && from.is(Register::rsp)) return true;
    if (reads_canary(instruction)) {
      canary_ = to.base;
      return true;
    }
    if (is_in_frame(to) && from.is(canary_)) {
      canary_ = Register::none;
      return true;
    }
    // `mov edi, edi` is room for Windows to patch the function.
    if (to.kind == Kind::in_register) return !has_begun() && is_unbroken_ && from.is(to.base);
    if (!is_unbroken_ || !is_in_frame(to) || !holds_callers_value(from)) return false;
    saved_ |= set_of(from.base);
    return true;
  }

  RegisterSet written_ = 0;
  RegisterSet saved_ = 0;
  Register canary_ = Register::none;
  bool is_unbroken_ = true;
  bool has_room_ = false;
  bool is_realigned_ = false;
};

// Returns the registers that it saves.
RegisterSet mark_prologue(std::span<const Instruction> code,
                          const std::function<Transfer(std::size_t)>& transfer_at,
                          std::span<Part> parts) {
  constexpr std::size_t farthest = 64;
  Prologue prologue;
  for (std::size_t index = 0; index < std::min(code.size(), farthest); ++index) {
    const Operation operation = code[index].operation;
    if (operation == Operation::call) {
      if (transfer_at(index) != Transfer::makes_frame) break;
      parts[index] = Part::prologue;
    } else if (operation == Operation::return_to_caller || operation == Operation::jump) {
      if (prologue.has_begun()) break;
    } else if (prologue.takes(code[index])) {
      parts[index] = Part::prologue;
    }
  }
  return prologue.saved();
}

// Works back from the instruction that leaves.
void mark_epilogue(std::span<const Instruction> code, std::size_t last, RegisterSet saved,
                   const std::function<Transfer(std::size_t)>& transfer_at, std::span<Part> parts) {
  constexpr RegisterSet results =
      set_of(Register::rax, Register::rcx, Register::rdx, Register::xmm0);
  bool is_released = false;  // An earlier `add esp` removes a call's arguments.
  bool is_unbroken = true;
  for (std::size_t index = last; index-- > 0;) {
    if (parts[index] != Part::body) break;
    const Instruction& instruction = code[index];
    const Operand& first = instruction.operands[0];
    bool is_part = false;
    switch (instruction.operation) {
      case Operation::call:
        if (transfer_at(index) == Transfer::ends_frame) parts[index] = Part::epilogue;
        return;
      case Operation::jump:
      case Operation::branch:
      case Operation::push:
      case Operation::trap: return;
      case Operation::pop:
      case Operation::leave:
        is_part = !is_released;
        is_released = is_released || instruction.operation == Operation::leave;
        break;
      default:
        if (first.is(Register::rsp) && first.is_written) {
          // The `lea esp, [ecx-4]` that undoes a realignment comes last of all.
          is_part = !is_released;
          is_released = index + 1 != last || instruction.operation != Operation::load_address;
        } else {
          is_part = is_unbroken && instruction.operation == Operation::move &&
                    is_in_frame(instruction.operands[1]) &&
                    (instruction.writes & saved & ~results) != 0;
        }
    }
    is_unbroken = is_unbroken && is_part;
    if (is_part) parts[index] = Part::epilogue;
  }
}

}  // namespace

bool reads_canary(const Instruction& instruction) {
  const Operand& source = instruction.operands[1];
  return source.kind == Kind::memory && source.base == Register::none &&
         (source.size == 8 ? source.segment == Segment::fs && source.value == 0x28
                           : source.segment == Segment::gs && source.value == 0x14);
}

std::vector<Part> find_parts(std::span<const Instruction> code,
                             const std::function<Transfer(std::size_t)>& transfer_at) {
  std::vector<Part> parts(code.size(), Part::body);
  const RegisterSet saved = mark_prologue(code, transfer_at, parts);
  for (std::size_t index = 0; index < code.size(); ++index) {
    const Operation operation = code[index].operation;
    if (operation == Operation::return_to_caller) {
      parts[index] = Part::epilogue;
    } else if (operation != Operation::jump || transfer_at(index) != Transfer::leaves_function) {
      continue;
    }
    mark_epilogue(code, index, saved, transfer_at, parts);
  }
  return parts;
}

}  // namespace cairn::flow
