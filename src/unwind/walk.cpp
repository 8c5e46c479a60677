#include "unwind/walk.hpp"

#include <array>

#include "base/cursor.hpp"
#include "dwarf/expression.hpp"
#include "unwind/guess.hpp"

namespace cairn::unwind {

using dwarf::RowSearch;
using Kind = dwarf::RegisterRule::Kind;

std::string_view explain(Stop stop) {
  switch (stop) {
    case Stop::outermost: return "the last frame has no caller";
    case Stop::no_rule: return "the last frame has no unwind information and no frame pointer";
    case Stop::damaged_rule: return "the last frame's unwind information is damaged";
    case Stop::lost_register: return "a register that leads to the next frame was not saved";
    case Stop::unreadable_stack: return "the next frame would be in memory that cannot be read";
    case Stop::bad_return_address: return "the next return address does not point into code";
    case Stop::no_progress: return "the next frame would not be above the last one";
    case Stop::too_deep: return "it has more frames than the limit";
  }
  return {};
}

Frame Frame::from_kernel(const Machine& machine, Bytes user_registers) {
  const auto word = [&](std::uint64_t index) {
    Cursor cursor(user_registers, index * machine.address_size);
    const std::uint64_t value = cursor.sized(machine.address_size);
    return cursor.failed() ? std::nullopt : std::optional(value);
  };
  Frame frame{.address = CodeAddress::instruction(word(machine.kernel_pc).value_or(0))};
  for (std::size_t number = 0; number < machine.kernel_layout.size(); ++number) {
    const std::uint8_t index = machine.kernel_layout[number];
    if (index != Machine::nowhere) frame.registers.set(number, word(index));
  }
  return frame;
}

Walk::Walk(const Machine& machine, AddressSpace& space, const Frame& innermost)
    : machine_(&machine), space_(&space), frame_(innermost), rule_(rule_for(frame_)) {}

Rule Walk::rule_for(Frame& frame) const {
  if (machine_->return_address_is_pc) {
    frame.registers.set(machine_->return_address, frame.address.value());
  }
  Rule rule = signal_return_rule(*machine_, *space_, frame.address.value());
  if (rule.search == RowSearch::absent) rule = space_->rule_at(frame.address.for_lookup());
  if (rule.search == RowSearch::absent) rule = guess_rule(*machine_, *space_, frame);
  // A handler "returns" to the trampoline's first instruction, which no call precedes.
  if (rule.row.is_signal_frame) frame.address = CodeAddress::instruction(frame.address.value());
  return rule;
}

bool Walk::is_believable(const Frame& frame, const Rule& rule) const {
  return !frame.address.is_return_address() || rule.search != RowSearch::absent ||
         space_->is_code(frame.address.for_lookup());
}

std::optional<std::uint64_t> Walk::fail(Stop stop) {
  stop_ = stop;
  return {};
}

std::optional<std::uint64_t> Walk::known(std::uint64_t number) {
  const std::optional<std::uint64_t> value = frame_.registers.get(number);
  return value ? value : fail(Stop::lost_register);
}

std::optional<std::uint64_t> Walk::saved_at(std::optional<std::uint64_t> address) {
  if (!address) return {};
  const auto value = space_->read_integer(*address, machine_->address_size);
  return value ? value : fail(Stop::unreadable_stack);
}

std::optional<std::uint64_t> Walk::evaluate(std::int32_t expression,
                                            std::optional<std::uint64_t> cfa) {
  const dwarf::ExpressionContext context{.memory = space_,
                                         .registers = &frame_.registers,
                                         .address_size = machine_->address_size,
                                         .bias = rule_.bias};
  dwarf::Expression program(rule_.row.expression(expression), context);
  if (cfa) program.push(*cfa);
  const dwarf::Piece result = program.next_piece();
  switch (result.kind) {
    case dwarf::Piece::Kind::in_memory: return result.number;
    case dwarf::Piece::Kind::unavailable: return fail(Stop::lost_register);
    case dwarf::Piece::Kind::unreadable: return fail(Stop::unreadable_stack);
    default: return fail(Stop::damaged_rule);
  }
}

std::optional<std::uint64_t> Walk::cfa() {
  if (rule_.search == RowSearch::absent) return fail(Stop::no_rule);
  if (rule_.search == RowSearch::damaged) return fail(Stop::damaged_rule);
  if (rule_.row.cfa_expression) return evaluate(*rule_.row.cfa_expression, {});
  if (stack_pointer_is_rough_ && rule_.row.cfa_register == machine_->stack_pointer) {
    return cfa_by_frame_record();
  }
  const std::optional<std::uint64_t> base = known(rule_.row.cfa_register);
  return base ? std::optional(*base + rule_.row.cfa_offset) : std::nullopt;
}

// A function that saves its frame pointer and return address side by side points at that pair.
std::optional<std::uint64_t> Walk::cfa_by_frame_record() {
  const dwarf::RegisterRule link = rule_.row.registers[machine_->frame_pointer];
  const dwarf::RegisterRule address = rule_.row.registers[rule_.row.return_address];
  const bool has_record = machine_->frame_record_floats && link.kind == Kind::at_offset &&
                          address.kind == Kind::at_offset &&
                          address.operand - std::int64_t{link.operand} == machine_->address_size;
  const auto record = has_record ? known(machine_->frame_pointer) : fail(Stop::lost_register);
  return record ? std::optional(*record - link.operand) : std::nullopt;
}

// The caller's value of a register.
std::optional<std::uint64_t> Walk::recover(unsigned number, std::uint64_t cfa) {
  const auto [kind, operand] = rule_.row.registers[number];
  switch (kind) {
    case Kind::unspecified: break;
    case Kind::undefined: return fail(Stop::lost_register);
    case Kind::same_value: return known(number);
    case Kind::at_offset: return saved_at(cfa + operand);
    case Kind::offset: return cfa + operand;
    case Kind::in_register: return known(static_cast<std::uint32_t>(operand));
    case Kind::at_expression: return saved_at(evaluate(operand, cfa));
    case Kind::expression: return evaluate(operand, cfa);
  }
  if (number == machine_->stack_pointer) return cfa;
  const bool is_kept = (machine_->preserved & Registers::bit(number)) != 0 ||
                       (!machine_->return_address_is_pc &&
                        (number == machine_->return_address || number == rule_.row.return_address));
  return is_kept ? known(number) : fail(Stop::lost_register);
}

std::optional<Frame> Walk::interrupted_frame(std::uint64_t cfa) {
  std::array<std::uint8_t, (Registers::capacity + 1) * sizeof cfa> saved{};
  if (space_->read(cfa, saved)) return Frame::from_kernel(*machine_, saved);
  fail(Stop::unreadable_stack);
  return {};
}

std::optional<Frame> Walk::find_caller() {
  const dwarf::FrameRow& row = rule_.row;
  if (rule_.search == RowSearch::found &&
      row.registers[row.return_address].kind == Kind::undefined) {
    fail(Stop::outermost);
    return {};
  }
  const std::optional<std::uint64_t> frame_address = cfa();
  if (!frame_address) return {};
  if (rule_.has_kernel_registers) return interrupted_frame(*frame_address);
  std::optional<std::uint64_t> address = recover(row.return_address, *frame_address);
  if (!address) return {};
  if (row.return_address_is_signed) *address &= ~space_->signature_bits();

  Frame caller{.address = row.is_signal_frame ? CodeAddress::instruction(*address)
                                              : CodeAddress::return_address(*address)};
  for (unsigned number = 0; number < machine_->kernel_layout.size(); ++number) {
    caller.registers.set(number, recover(number, *frame_address));
  }
  // The call overwrote the link register. To keep it would make the caller its own caller.
  if (!machine_->return_address_is_pc) caller.registers.set(row.return_address, {});
  return caller;
}

// Stacks grow down, so each caller is above its callee, except where one stack leads to another.
bool Walk::makes_progress(const Frame& caller) {
  constexpr std::uint64_t nearest_other_stack = std::uint64_t{256} << 10;
  constexpr unsigned most_unusual_steps = 64;
  const std::uint64_t from = frame_.registers.get(machine_->stack_pointer).value_or(0);
  const std::uint64_t to = caller.registers.get(machine_->stack_pointer).value_or(0);
  // Only a frame that has made no call can hold its return address in a register.
  const Kind kind = rule_.row.registers[rule_.row.return_address].kind;
  const bool was_read = kind == Kind::at_offset || kind == Kind::at_expression;
  const bool is_interrupted = !frame_.address.is_return_address();
  if (to > from && (was_read || is_interrupted)) return true;
  // Whatever is left could go on for ever without leaving readable memory, so it is counted.
  const bool is_plausible = to > from || is_signal_frame() || from - to >= nearest_other_stack ||
                            (is_interrupted && to == from);
  return is_plausible && ++unusual_steps_ <= most_unusual_steps;
}

bool Walk::step() {
  std::optional<Frame> caller = find_caller();
  if (!caller) return false;
  if (!makes_progress(*caller)) {
    fail(Stop::no_progress);
    return false;
  }
  const Rule rule = rule_for(*caller);
  if (!is_believable(*caller, rule)) {
    fail(Stop::bad_return_address);
    return false;
  }
  frame_ = *caller;
  stack_pointer_is_rough_ = rule_.is_rough;
  rule_ = rule;
  return true;
}

}  // namespace cairn::unwind
