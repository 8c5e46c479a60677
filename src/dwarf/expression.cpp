#include "dwarf/expression.hpp"

#include <utility>

namespace cairn::dwarf {

// DW_OP_*, from DWARF 5, section 7.7.1.
enum class Expression::Operation : std::uint8_t {
  // clang-format off
  addr = 0x03, deref = 0x06,
  const1u = 0x08, const1s, const2u, const2s, const4u, const4s, const8u, const8s, constu, consts,
  dup = 0x12, drop, over, pick, swap, rot,
  abs = 0x19, bit_and, div, minus, mod, mul, neg, bit_not, bit_or, plus, plus_uconst,
  shl = 0x24, shr, shra, bit_xor, bra, eq, ge, gt, le, lt, ne, skip,
  lit0 = 0x30, reg0 = 0x50, breg0 = 0x70,  // Each is the first of 32.
  regx = 0x90, fbreg, bregx, piece, deref_size,
  nop = 0x96, call_frame_cfa = 0x9c, bit_piece, implicit_value, stack_value,
  implicit_pointer = 0xa0, addrx, constx, entry_value,
  gnu_uninit = 0xf0, gnu_implicit_pointer = 0xf2, gnu_entry_value,
  gnu_addr_index = 0xfb, gnu_const_index,
  // clang-format on
};

namespace {

constexpr unsigned most_steps = 10'000;

// Which of the 32 operations that start at `first` this is, if any.
template <typename Operation>
std::optional<unsigned> number_in(Operation first, Operation operation) {
  const unsigned number = static_cast<unsigned>(operation) - static_cast<unsigned>(first);
  return number < 32 ? std::optional(number) : std::nullopt;
}

}  // namespace

Piece Expression::next_piece() {
  piece_ = {};
  lacking_.reset();
  for (unsigned steps = 0; !cursor_.at_end(); ++steps) {
    if (steps == most_steps) cursor_.fail();
    const auto operation = static_cast<Operation>(cursor_.u8());
    if (cursor_.failed()) break;
    if (operation == Operation::piece) {
      piece_.bit_size = 8 * cursor_.uleb();
      break;
    }
    if (operation == Operation::bit_piece) {
      piece_.bit_size = cursor_.uleb();
      piece_.bit_offset = cursor_.uleb();
      break;
    }
    if (!run_context(operation) && !run_constant(operation) && !run_stack(operation) &&
        !run_location(operation) && !run_arithmetic(operation)) {
      cursor_.fail();  // Its operands have an unknown length.
      return {.kind = Piece::Kind::unsupported};
    }
  }
  if (cursor_.failed()) return {.kind = Piece::Kind::damaged};
  if (piece_.kind == Piece::Kind::optimised_out && depth_ > 0) {
    piece_.kind = Piece::Kind::in_memory;
    piece_.number = pop();
  }
  if (lacking_) piece_.kind = *lacking_;
  depth_ = 0;
  return piece_;
}

bool Expression::run_constant(Operation operation) {
  using enum Operation;
  if (const auto literal = number_in(lit0, operation)) {
    push(*literal);
    return true;
  }
  switch (operation) {
    case const1u: push(cursor_.u8()); break;
    case const1s: push(cursor_.read<std::int8_t>()); break;
    case const2u: push(cursor_.u16()); break;
    case const2s: push(cursor_.read<std::int16_t>()); break;
    case const4u: push(cursor_.u32()); break;
    case const4s: push(cursor_.read<std::int32_t>()); break;
    case const8u:
    case const8s: push(cursor_.u64()); break;
    case constu: push(cursor_.uleb()); break;
    case consts: push(cursor_.sleb()); break;
    default: return false;
  }
  return true;
}

bool Expression::run_stack(Operation operation) {
  using enum Operation;
  const auto exchange = [this](std::size_t depth) {  // With the entry below it.
    peek(depth + 1);
    if (!cursor_.failed()) std::swap(stack_[depth_ - depth - 1], stack_[depth_ - depth - 2]);
  };
  switch (operation) {
    case dup: push(peek(0)); break;
    case over: push(peek(1)); break;
    case pick: push(peek(cursor_.u8())); break;
    case drop: pop(); break;
    case swap: exchange(0); break;
    case rot:
      exchange(0);
      exchange(1);
      break;
    case skip: jump(true); break;
    case bra: jump(pop() != 0); break;
    case nop:
    case gnu_uninit: break;
    default: return false;
  }
  return true;
}

bool Expression::run_arithmetic(Operation operation) {
  using enum Operation;
  switch (operation) {
    case abs: push(as_signed(peek(0)) < 0 ? 0 - pop() : pop()); return true;
    case neg: push(0 - pop()); return true;
    case bit_not: push(~pop()); return true;
    case plus_uconst: push(pop() + cursor_.uleb()); return true;
    default: break;
  }
  if (operation < abs || operation > ne) return false;
  const std::uint64_t right = pop();
  const std::optional<std::uint64_t> result = combine(operation, pop(), right);
  if (!result) lack(Piece::Kind::unavailable);
  push(result.value_or(0));
  return true;
}

// Empty on division by zero.
std::optional<std::uint64_t> Expression::combine(Operation operation, std::uint64_t left,
                                                 std::uint64_t right) const {
  using enum Operation;
  const std::int64_t signed_left = as_signed(left);
  const std::int64_t signed_right = as_signed(right);
  if ((operation == div || operation == mod) && right == 0) return {};
  switch (operation) {
    case bit_and: return left & right;
    case bit_or: return left | right;
    case bit_xor: return left ^ right;
    case plus: return left + right;
    case minus: return left - right;
    case mul: return left * right;
    case div: return signed_right == -1 ? 0 - left : signed_left / signed_right;
    case mod: return left % right;
    case shl: return right < 64 ? left << right : 0;
    case shr: return right < 64 ? left >> right : 0;
    case shra: return signed_left >> (right < 64 ? right : 63);
    case eq: return left == right;
    case ne: return left != right;
    case ge: return signed_left >= signed_right;
    case gt: return signed_left > signed_right;
    case le: return signed_left <= signed_right;
    case lt: return signed_left < signed_right;
    default: return {};
  }
}

bool Expression::run_context(Operation operation) {
  using enum Operation;
  if (const auto number = number_in(breg0, operation)) {
    push_register(*number);
    return true;
  }
  switch (operation) {
    case bregx: push_register(cursor_.uleb()); break;
    case fbreg: push_sum(context_->frame_base, cursor_.sleb()); break;
    case call_frame_cfa: push_sum(context_->cfa, 0); break;
    case addr: push(cursor_.sized(context_->address_size) + context_->bias); break;
    case addrx:
    case gnu_addr_index:
      push_sum(indexed_address(), static_cast<std::int64_t>(context_->bias));
      break;
    case constx:
    case gnu_const_index: push_sum(indexed_address(), 0); break;
    case deref: push_from_memory(context_->address_size); break;
    case deref_size: push_from_memory(cursor_.u8()); break;
    case entry_value:
    case gnu_entry_value: push_entry_value(); break;
    default: return false;
  }
  return true;
}

bool Expression::run_location(Operation operation) {
  using enum Operation;
  if (const auto number = number_in(reg0, operation)) {
    piece_ = {.kind = Piece::Kind::in_register, .number = *number};
    return true;
  }
  switch (operation) {
    case regx: piece_ = {.kind = Piece::Kind::in_register, .number = cursor_.uleb()}; break;
    case stack_value: piece_ = {.kind = Piece::Kind::value, .number = pop()}; break;
    case implicit_pointer:
    case gnu_implicit_pointer:  // It points to a variable that has no address.
      cursor_.skip(context_->offset_size);
      cursor_.sleb();
      break;
    case implicit_value:
      piece_ = {.kind = Piece::Kind::bytes, .bytes = cursor_.bytes(cursor_.uleb())};
      break;
    default: return false;
  }
  return true;
}

void Expression::push(std::uint64_t value) {
  if (depth_ == stack_.size()) {
    cursor_.fail();
    return;
  }
  stack_[depth_++] = context_->address_size == 4 ? static_cast<std::uint32_t>(value) : value;
}

std::uint64_t Expression::peek(std::size_t depth) {
  if (depth < depth_) return stack_[depth_ - depth - 1];
  cursor_.fail();
  return 0;
}

std::uint64_t Expression::pop() {
  const std::uint64_t top = peek(0);
  if (depth_ > 0) --depth_;
  return top;
}

std::int64_t Expression::as_signed(std::uint64_t value) const {
  if (context_->address_size == 4) return static_cast<std::int32_t>(value);
  return static_cast<std::int64_t>(value);
}

void Expression::push_sum(std::optional<std::uint64_t> base, std::int64_t offset) {
  if (!base) lack(Piece::Kind::unavailable);
  push(base.value_or(0) + offset);
}

void Expression::push_register(std::uint64_t number) {
  const Registers* registers = context_->registers;
  push_sum(registers != nullptr ? registers->get(number) : std::nullopt, cursor_.sleb());
}

// The operand is an expression of its own, which compilers only ever make of one register.
void Expression::push_entry_value() {
  Cursor operand = cursor_.split(cursor_.uleb());
  const auto operation = static_cast<Operation>(operand.u8());
  std::optional<std::uint64_t> number = number_in(Operation::reg0, operation);
  if (operation == Operation::regx) number = operand.uleb();
  const bool can_ask = number && operand.at_end() && context_->entry_values != nullptr;
  push_sum(can_ask ? context_->entry_values->at_entry(*number) : std::nullopt, 0);
}

void Expression::push_from_memory(std::uint64_t size) {
  const std::uint64_t address = pop();
  std::optional<std::uint64_t> value;
  if (context_->memory != nullptr && !lacking_ && !cursor_.failed()) {
    value = context_->memory->read_integer(address, size);
  }
  if (!value) lack(Piece::Kind::unreadable);
  push(value.value_or(0));
}

std::optional<std::uint64_t> Expression::indexed_address() {
  Cursor table(context_->addresses, cursor_.uleb() * context_->address_size);
  const std::uint64_t address = table.sized(context_->address_size);
  return table.failed() ? std::nullopt : std::optional(address);
}

void Expression::jump(bool taken) {
  const std::int64_t distance = cursor_.read<std::int16_t>();
  // A loop that tests a stand-in might never end, and the piece is lost anyway.
  if (cursor_.failed() || !taken || (lacking_ && distance < 0)) return;
  cursor_ = Cursor(code_, cursor_.offset() + distance);
}

void Expression::lack(Piece::Kind reason) {
  if (!lacking_) lacking_ = reason;
}

}  // namespace cairn::dwarf
