#include "recognize/depth.hpp"

#include <algorithm>

namespace cairn::recognize {

using namespace isa::x86;
using Trust = Guess::Trust;

Aftermath read_aftermath(std::span<const Instruction> following, const State& state,
                         abi::Platform platform) {
  constexpr std::size_t farthest = 12;
  constexpr RegisterSet scratch = set_of(Register::rax, Register::rcx, Register::rdx);
  Aftermath aftermath;
  const auto note = [&](const Instruction& instruction, std::uint32_t& total, std::int64_t bytes) {
    if (aftermath.address == 0) aftermath.address = instruction.address;
    aftermath.end = instruction.end();
    total += static_cast<std::uint32_t>(bytes);
  };
  for (const Instruction& instruction : following.first(std::min(following.size(), farthest))) {
    const Operation operation = instruction.operation;
    if (operation == Operation::jump || operation == Operation::branch ||
        operation == Operation::trap)
      break;
    if (instruction.operands[0].segment == Segment::fs) break;  // An epilogue has begun.
    if ((instruction.writes & set_of(Register::rsp)) == 0) continue;
    const Operand& first = instruction.operands[0];
    const Operand& second = instruction.operands[1];
    const bool is_register = first.kind == Operand::Kind::in_register;
    if (operation == Operation::pop && is_register && (set_of(first.base) & scratch) != 0) {
      note(instruction, aftermath.removed, instruction.stack_bytes);
      continue;
    }
    // GCC pushes any register to take back a word or two, as that is shorter than `sub`.
    if (platform != abi::Platform::microsoft && operation == Operation::push && is_register &&
        (state.pushed & 1) == 0 && (state.written >> (aftermath.restored / 4) & 1) != 0) {
      note(instruction, aftermath.restored, instruction.stack_bytes);
      continue;
    }
    if (second.kind == Operand::Kind::immediate && second.value > 0) {
      if (operation == Operation::add) note(instruction, aftermath.removed, second.value);
      if (operation == Operation::subtract) note(instruction, aftermath.restored, second.value);
    }
    break;
  }
  return aftermath;
}

Guess guess_pops(const Aftermath& aftermath, const State& state) {
  const int run = std::countr_one(state.pushed | state.written);
  const auto supplied = static_cast<std::uint32_t>(4 * run);
  const std::uint64_t pushed = run < 64 ? state.pushed & ((1ULL << run) - 1) : state.pushed;
  if (aftermath.removed > 0)
    return {0, aftermath.removed == supplied && pushed != 0 ? Trust::high : Trust::low};
  if (pushed != 0) return {4 * static_cast<std::int32_t>(std::bit_width(pushed)), Trust::low};
  if (aftermath.restored > 0 && run > 0)
    return {static_cast<std::int32_t>(aftermath.restored), Trust::high};
  return {0, Trust::fair};
}

void DepthEquations::restart(bool is_second_reading) {
  solved_.swap(calls_);
  if (!is_second_reading) solved_.clear();
  calls_.clear();
  nodes_.assign(1, {});
}

std::uint16_t DepthEquations::add_call(std::uint16_t epoch, Guess& guess) {
  if (nodes_.size() > UINT16_MAX) return epoch;
  if (calls_.size() < solved_.size()) guess = solved_[calls_.size()].guess;
  calls_.push_back({epoch, guess});
  nodes_.push_back({.parent = static_cast<std::uint16_t>(nodes_.size())});
  return nodes_.back().parent;
}

DepthEquations::Node DepthEquations::root_of(std::uint16_t epoch) {
  Node root{.parent = epoch};
  while (nodes_[root.parent].parent != root.parent) {
    Node& node = nodes_[root.parent];
    node = {nodes_[node.parent].parent, node.difference + nodes_[node.parent].difference};
    root = {node.parent, root.difference + node.difference};
  }
  return root;
}

// error(left) = error(right) + difference, unless an earlier equation says otherwise.
void DepthEquations::join(std::uint16_t left, std::uint16_t right, std::int64_t difference) {
  const Node one = root_of(left);
  const Node other = root_of(right);
  if (one.parent == other.parent) return;
  nodes_[one.parent] = {other.parent, other.difference + difference - one.difference};
}

void DepthEquations::equate(const Value& left, const Value& right) {
  if (left.frame != right.frame || left.epoch == right.epoch) return;
  join(left.epoch, right.epoch, std::int64_t{right.number} - left.number);
}

bool DepthEquations::solve() {
  bool has_changed = false;
  for (const Trust trust : {Trust::high, Trust::fair, Trust::low}) {
    for (std::size_t index = 0; index < calls_.size(); ++index) {
      Call& call = calls_[index];
      if (call.guess.trust != trust) continue;
      const auto epoch = static_cast<std::uint16_t>(index + 1);
      const Node after = root_of(epoch);
      const Node before = root_of(call.before);
      call.is_proved = after.parent == before.parent;
      if (!call.is_proved) {
        join(epoch, call.before, 0);
      } else if (after.difference != before.difference) {
        call.guess.pops =
            static_cast<std::int32_t>(call.guess.pops + after.difference - before.difference);
        has_changed = true;
      }
    }
  }
  return has_changed;
}

}  // namespace cairn::recognize
