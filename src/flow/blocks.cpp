#include "flow/blocks.hpp"

#include <algorithm>

namespace cairn::flow {
namespace {

using namespace isa::x86;
using Start = Surroundings::Start;

constexpr std::uint32_t absent = UINT32_MAX;

}  // namespace

std::vector<std::uint32_t> Body::in_running_order() const {
  std::vector<std::uint32_t> order;
  if (blocks.empty()) return order;
  order.reserve(blocks.size());
  std::vector<std::uint32_t> taken(blocks.size(), absent);  // How many successors, once reached.
  std::vector<std::uint32_t> path = {0};
  taken[0] = 0;
  while (!path.empty()) {
    const std::span<const std::uint32_t> next = successors_of(blocks[path.back()]);
    if (taken[path.back()] == next.size()) {
      order.push_back(path.back());
      path.pop_back();
    } else if (const std::uint32_t block = next[taken[path.back()]++]; taken[block] == absent) {
      taken[block] = 0;
      path.push_back(block);
    }
  }
  std::ranges::reverse(order);
  return order;
}

const Body& BodyReader::read(std::uint64_t entry, Surroundings& surroundings, std::size_t limit) {
  surroundings_ = &surroundings;
  entry_ = entry;
  allowance_ = limit;
  body_.instructions.clear();
  body_.tables.clear();
  body_.is_damaged = body_.is_cut = false;
  before_.clear();
  edges_.clear();
  indexes_.assign(256, absent);
  for (pending_ = {{0, 0}}; !pending_.empty();) {
    std::ranges::pop_heap(pending_, std::greater());
    const auto [distance, from] = pending_.back();
    pending_.pop_back();
    if (slot_of(entry + distance) == absent) follow(entry + distance, from);
  }
  make_blocks();
  return body_;
}

std::uint32_t& BodyReader::slot_of(std::uint64_t address) {
  // Neighbours stay near each other, and the multiplier scatters whole pages.
  std::size_t slot = address + (address >> 6) * 0x9e3779b1;
  for (;; ++slot) {
    std::uint32_t& index = indexes_[slot & (indexes_.size() - 1)];
    if (index == absent || body_.instructions[index].address == address) return index;
  }
}

void BodyReader::remember(std::uint32_t index) {
  const bool grows = std::size_t{index} * 4 > indexes_.size();
  if (grows) indexes_.assign(indexes_.size() * 4, absent);
  for (std::uint32_t each = grows ? 0 : index; each <= index; ++each) {
    slot_of(body_.instructions[each].address) = each;
  }
}

void BodyReader::follow(std::uint64_t address, std::uint32_t from) {
  while (true) {
    const Instruction* instruction = code_->decode(address);
    body_.is_damaged = body_.is_damaged || instruction == nullptr;
    body_.is_cut = body_.is_cut || allowance_ == 0;
    if (instruction == nullptr || allowance_ == 0) return;
    --allowance_;
    const auto index = static_cast<std::uint32_t>(body_.instructions.size());
    instruction = &body_.instructions.emplace_back(*instruction);
    before_.push_back(std::exchange(from, index));
    remember(index);
    if (!take_transfer(index)) return;

    address = instruction->end();
    const bool is_end =
        surroundings_->start_at(address) != Start::none || !code_->region_at(address);
    if (is_end && ends_in_call(index)) return;  // So that call does not return.
    if (is_end || slot_of(address) != absent) return add_edge(index, address);
    if (instruction->operation == Operation::branch) edges_.push_back({index, address});
  }
}

// Whether the next instruction can run after this one.
bool BodyReader::take_transfer(std::uint32_t index) {
  const Instruction& instruction = body_.instructions[index];
  switch (instruction.operation) {
    case Operation::return_to_caller:
    case Operation::trap: return false;
    case Operation::call: return surroundings_->returns(instruction);
    case Operation::branch:
    case Operation::jump:
      if (const std::optional<std::uint64_t> target = instruction.target()) {
        add_edge(index, *target);
      } else {
        take_table(index);
      }
      return instruction.operation == Operation::branch;
    default: return true;
  }
}

void BodyReader::take_table(std::uint32_t index) {
  const std::uint64_t jump = body_.instructions[index].address;
  const auto is_likely = [&](std::uint64_t target, bool is_bounded) {
    if (allowance_ == 0 || !surroundings_->may_be_case(jump, target, is_bounded)) return false;
    --allowance_;
    return true;
  };
  std::optional<JumpTable> table =
      find_jump_table(*code_, {body_.instructions, before_}, index, global_table_, is_likely);
  if (!table) return;
  std::vector<std::uint64_t> targets = table->targets;
  std::ranges::sort(targets);
  targets.erase(std::unique(targets.begin(), targets.end()), targets.end());
  for (const std::uint64_t target : targets) add_edge(index, target);
  body_.tables.push_back(std::move(*table));
}

void BodyReader::add_edge(std::uint32_t from, std::uint64_t to) {
  const bool leaves = to != entry_ && surroundings_->start_at(to) == Start::function;
  edges_.push_back({from, to, leaves});
  if (leaves) return;
  pending_.emplace_back(to - entry_, from);
  std::ranges::push_heap(pending_, std::greater());
}

bool BodyReader::ends_in_call(std::uint32_t index) const {
  while (index > 0 && is_padding(body_.instructions[index])) index = before_[index];
  return body_.instructions[index].operation == Operation::call;
}

// Edges were added in the order of the instructions that they leave.
void BodyReader::make_blocks() {
  const std::vector<Instruction>& code = body_.instructions;
  body_.blocks.clear();
  body_.successors.clear();
  block_of_.assign(code.size() + 1, absent);
  for (const Edge& edge : edges_) {
    block_of_[edge.from + 1] = 0;
    if (!edge.leaves && slot_of(edge.to) != absent) block_of_[slot_of(edge.to)] = 0;
  }
  for (std::uint32_t index = 0; index < code.size(); ++index) {
    if (index == 0 || block_of_[index] != absent || before_[index] != index - 1) {
      body_.blocks.push_back({.begin = index});
    }
    block_of_[index] = static_cast<std::uint32_t>(body_.blocks.size() - 1);
    body_.blocks.back().end = index + 1;
  }

  auto edge = edges_.begin();
  for (Block& block : body_.blocks) {
    block.successors_begin = static_cast<std::uint32_t>(body_.successors.size());
    const bool has_edges = edge != edges_.end() && edge->from < block.end;
    if (!has_edges && block.end < code.size() && before_[block.end] == block.end - 1) {
      body_.successors.push_back(block_of_[block.end]);
    }
    for (; edge != edges_.end() && edge->from < block.end; ++edge) {
      if (edge->leaves) {
        block.leaves_for = edge->to;
      } else if (const std::uint32_t index = slot_of(edge->to); index != absent) {
        body_.successors.push_back(block_of_[index]);
      }
    }
    block.successors_end = static_cast<std::uint32_t>(body_.successors.size());
  }
}

}  // namespace cairn::flow
