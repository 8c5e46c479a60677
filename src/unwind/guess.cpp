#include "unwind/guess.hpp"

#include <array>
#include <charconv>

namespace cairn::unwind {
namespace {

using Kind = dwarf::RegisterRule::Kind;

bool matches(Memory& memory, std::uint64_t address, std::string_view code) {
  address -= code.find('|') / 2;
  for (; !code.empty(); code.remove_prefix(2), ++address) {
    if (code.starts_with('|')) code.remove_prefix(1);
    std::uint8_t expected = 0;
    if (std::from_chars(code.data(), code.data() + 2, expected, 16).ec != std::errc{}) continue;
    if (memory.read_integer(address, 1) != expected) return false;
  }
  return true;
}

class Guesser {
 public:
  Guesser(const Machine& machine, AddressSpace& space, const Frame& frame)
      : machine_(&machine), space_(&space), frame_(&frame), address_(frame.address.value()) {}

  Rule for_caller() const {
    if (call_before(address_)) {
      return by_reading_code({}).value_or(if_believable(machine_->by_frame_pointer));
    }
    // makecontext and fiber libraries plant the start of a function as the first return address.
    if (space_->rule_at(address_).search != dwarf::RowSearch::found) return {};
    Rule outermost = as_rule(machine_->at_entry);
    outermost.row.registers[machine_->return_address].kind = Kind::undefined;
    outermost.is_guess = false;
    return outermost;
  }

  Rule for_interrupted() const {
    // After a call through a bad pointer, nothing has run since the call.
    if (!space_->is_code(address_)) return if_believable(machine_->at_entry);
    for (const Pattern& pattern : machine_->frameless) {
      if (matches(*space_, address_, pattern.code) && call_by(pattern.rule)) {
        return as_rule(pattern.rule);
      }
    }
    if (const auto call = call_by(machine_->at_entry); call && call->target) {
      if (const std::optional<Rule> rule = by_reading_code(call->target)) return *rule;
    }
    if (!is_in_leaf()) return if_believable(machine_->by_frame_pointer);
    // A return address in a register says nothing of where the stack pointer has gone since.
    Rule rule = as_rule(machine_->at_entry);
    rule.is_rough =
        !machine_->return_address_is_pc && call_by(machine_->at_entry)->target != address_;
    return rule;
  }

 private:
  std::optional<Rule> by_reading_code(std::optional<std::uint64_t> entered) const {
    if (machine_->read_code == nullptr) return {};
    const std::optional<FixedRule> rule = machine_->read_code(*space_, address_, entered);
    return rule && call_by(*rule) ? std::optional(as_rule(*rule)) : std::nullopt;
  }

  // A leaf may make no frame, and then the frame pointer is still its caller's. The sign is that
  // the newest return address belongs to a call of the code just before this address.
  bool is_in_leaf() const {
    constexpr std::uint64_t longest_leaf = 4096;
    const auto distance = [this](const FixedRule& rule) {
      const std::optional<CallInstruction> call = call_by(rule);
      return call && call->target ? address_ - *call->target : UINT64_MAX;
    };
    const std::uint64_t as_leaf = distance(machine_->at_entry);
    return as_leaf < longest_leaf && as_leaf < distance(machine_->by_frame_pointer);
  }

  std::optional<CallInstruction> call_before(std::uint64_t address) const {
    std::array<std::uint8_t, Machine::longest_call> code{};
    if (!space_->is_code(address - 1)) return {};
    if (!space_->read(address - code.size(), code)) {
      // The call may be the first instruction of its mapping.
      for (std::size_t back = 1; back <= code.size(); ++back) {
        if (!space_->read(address - back, std::span(code).last(back))) break;
      }
    }
    return machine_->call_before(address, code);
  }

  // The call that made this frame, if `rule` is right.
  std::optional<CallInstruction> call_by(const FixedRule& rule) const {
    const auto base = frame_->registers.get(rule.base);
    if (!base || base < frame_->registers.get(machine_->stack_pointer)) return {};
    const auto return_address =
        rule.return_address == FixedRule::not_saved
            ? frame_->registers.get(machine_->return_address)
            : space_->read_integer(*base + rule.cfa_offset + rule.return_address,
                                   machine_->address_size);
    const std::uint64_t signature = machine_->signs_return_addresses ? space_->signature_bits() : 0;
    return return_address ? call_before(*return_address & ~signature) : std::nullopt;
  }

  Rule if_believable(const FixedRule& rule) const { return call_by(rule) ? as_rule(rule) : Rule{}; }

  Rule as_rule(const FixedRule& fixed) const {
    Rule rule{.search = dwarf::RowSearch::found, .is_guess = true};
    rule.row.cfa_register = fixed.base;
    rule.row.cfa_offset = std::int64_t{fixed.cfa_offset};
    rule.row.return_address = machine_->return_address;
    rule.row.return_address_is_signed = machine_->signs_return_addresses;
    rule.is_rough = machine_->frame_record_floats && fixed.base == machine_->frame_pointer;
    // A function with a body may have saved the other registers anywhere.
    const bool has_body = fixed.base == machine_->frame_pointer ||
                          (machine_->read_code != nullptr && fixed.cfa_offset > 0);
    if (has_body) rule.row.registers.fill({.kind = Kind::undefined});
    const auto saved_at = [](std::int32_t offset) -> dwarf::RegisterRule {
      if (offset == FixedRule::not_saved) return {.kind = Kind::same_value};
      return {.kind = Kind::at_offset, .operand = offset};
    };
    rule.row.registers[machine_->stack_pointer] = {};
    rule.row.registers[machine_->return_address] = saved_at(fixed.return_address);
    rule.row.registers[machine_->frame_pointer] = saved_at(fixed.frame_pointer);
    return rule;
  }

  const Machine* machine_;
  AddressSpace* space_;
  const Frame* frame_;
  std::uint64_t address_;
};

}  // namespace

Rule guess_rule(const Machine& machine, AddressSpace& space, const Frame& frame) {
  const Guesser guesser(machine, space, frame);
  return frame.address.is_return_address() ? guesser.for_caller() : guesser.for_interrupted();
}

Rule signal_return_rule(const Machine& machine, Memory& memory, std::uint64_t address) {
  Rule rule;
  for (const std::string_view code : machine.signal_return) {
    if (!matches(memory, address, code)) continue;
    rule.search = dwarf::RowSearch::found;
    rule.has_kernel_registers = rule.row.is_signal_frame = true;
    rule.row.cfa_register = machine.stack_pointer;
    rule.row.cfa_offset = machine.signal_registers;
  }
  return rule;
}

}  // namespace cairn::unwind
