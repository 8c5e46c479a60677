#include "flow/jump_tables.hpp"

#include <algorithm>

#include "base/cursor.hpp"

namespace cairn::flow {
namespace {

using namespace isa::x86;
using Kind = Operand::Kind;

constexpr std::uint32_t most_entries = 1 << 16;

// A value that was last seen in a register or in memory, just before the instruction at `index`.
struct Source {
  Operand holder;
  std::uint32_t index = 0;
};

// constant + selector * scale + an entry of the table + unknown values.
struct Sum {
  std::uint64_t constant = 0;
  unsigned unknowns = 0;
  unsigned scale = 0;
  Source selector = {};
  std::uint64_t table = 0;
  std::uint8_t entry_size = 0;
};

Sum operator+(Sum left, const Sum& right) {
  left.constant += right.constant;
  left.unknowns += right.unknowns;
  if (right.scale == 0 && right.entry_size == 0) return left;
  if (left.scale != 0 || left.entry_size != 0) return {.unknowns = 2};
  return {left.constant, left.unknowns, right.scale, right.selector, right.table, right.entry_size};
}

Operand in_register(Register which) { return {.kind = Kind::in_register, .base = which}; }

bool is_same_place(const Operand& left, const Operand& right) {
  return left.kind == right.kind && left.base == right.base && left.index == right.index &&
         left.value == right.value;
}

bool copies(const Instruction& instruction) {
  return instruction.operation == Operation::move || instruction.operation == Operation::extend;
}

// Where the value that is in `place` after the instruction was before it. Nowhere, if it made it.
Operand place_before(const Instruction& instruction, const Operand& place) {
  const Operand& first = instruction.operands[0];
  if (!first.is_written || !is_same_place(first, place)) return place;
  return copies(instruction) ? instruction.operands[1] : Operand();
}

class Evaluator {
 public:
  Evaluator(const Code& code, Paths paths, std::uint64_t global_table)
      : code_(&code), paths_(paths), global_table_(global_table) {}

  // NOLINTBEGIN(misc-no-recursion): `steps_` and `depth` bound it.
  Sum value_of(const Operand& operand, std::uint32_t index, unsigned depth = 0) {
    constexpr unsigned deepest = 8;
    if (operand.kind == Kind::immediate) return {.constant = std::uint64_t(operand.value)};
    if (depth > deepest) return {.unknowns = 1};
    if (operand.kind == Kind::in_register) return register_value(operand.base, index, depth + 1);
    const Sum address = with_global_table(address_of(operand, index, depth + 1));
    if (address.unknowns != 0 || address.scale != operand.size || operand.size < 4) {
      return {.unknowns = 1};
    }
    return {.selector = address.selector,
            .table = code_->wrap(address.constant),
            .entry_size = static_cast<std::uint8_t>(operand.size)};
  }

  // The GOT's address comes from a call and is often spilled; but nothing else is added here.
  Sum with_global_table(Sum sum) const {
    if (sum.unknowns != 1 || global_table_ == 0) return sum;
    sum.unknowns = 0;
    sum.constant += global_table_;
    return sum;
  }

  // How many values the selector may have. The check may be made on a copy of it, so both are
  // followed back until they meet.
  std::optional<std::uint32_t> count_of(Source source, AddressRange& selectors) {
    constexpr int farthest = 24;
    const Instruction* branch = nullptr;
    Operand checked;
    std::optional<std::uint32_t> count;
    for (int step = 0; step < farthest && source.index != 0; ++step) {
      const Instruction& instruction = paths_.code[source.index = paths_.before[source.index]];
      const Operation operation = instruction.operation;
      const Operand& first = instruction.operands[0];
      const Operand& second = instruction.operands[1];
      const bool has_limit = second.kind == Kind::immediate && second.value >= 0;
      const auto limit = static_cast<std::uint32_t>(std::min<std::int64_t>(second.value, 1 << 30));
      if (first.is_written && is_same_place(first, source.holder)) {
        if (operation == Operation::bitwise_and && has_limit) return limit + 1;
        if (!copies(instruction)) return {};
        if (const auto most = count_from_bytes(second, source.index, selectors)) return most;
        source.holder = second;
      }
      checked = place_before(instruction, checked);
      const bool checks = operation == Operation::compare || operation == Operation::subtract;
      if (checks && has_limit && branch != nullptr) {
        count = values_passed(*std::exchange(branch, nullptr), limit);
        checked = first;
      }
      if (operation == Operation::branch) branch = &instruction;
      if (count && is_same_place(checked, source.holder)) return count;
    }
    return {};
  }

 private:
  // `ja` and `jbe` let the limit itself through, and `jae` and `jb` do not.
  std::optional<std::uint32_t> values_passed(const Instruction& branch, std::uint32_t limit) const {
    const Bytes bytes = code_->bytes_at(branch.address);
    switch (bytes[branch.size - (branch.size >= 6 ? 5 : 2)] & 0xf) {
      case 2:
      case 3: return limit;
      case 6:
      case 7: return limit + 1;
      default: return {};
    }
  }

  std::optional<std::uint32_t> count_from_bytes(const Operand& byte, std::uint32_t index,
                                                AddressRange& selectors) {
    if (byte.kind != Kind::memory || byte.size != 1 || !selectors.empty()) return {};
    const auto try_with = [&](Register selector, Register base) -> std::optional<std::uint32_t> {
      const Sum start = base != Register::none ? register_value(base, index, 0) : Sum{};
      if (selector == Register::none || start.unknowns != 0) return {};
      AddressRange nested{0, 1};
      const auto count = count_of({in_register(selector), index}, nested);
      const std::uint64_t address = code_->wrap(start.constant + byte.value);
      const Bytes bytes = code_->file().loaded_from(address);
      if (!count || *count == 0 || *count > std::min<std::size_t>(bytes.size(), 4096)) return {};
      selectors = {address, address + *count};
      return std::ranges::max(bytes.first(*count)) + 1U;
    };
    const auto count = try_with(byte.base, byte.index);
    return count ? count : try_with(byte.index, byte.base);
  }

  Sum address_of(const Operand& memory, std::uint32_t index, unsigned depth) {
    Sum sum{.constant = std::uint64_t(memory.value)};
    if (memory.segment != Segment::flat || memory.base == Register::rsp) return {.unknowns = 2};
    if (memory.scale > 1) {
      sum = sum + Sum{.scale = memory.scale, .selector = {in_register(memory.index), index}};
    } else if (memory.index != Register::none) {
      sum = sum + register_value(memory.index, index, depth);
    }
    return memory.base != Register::none ? sum + register_value(memory.base, index, depth) : sum;
  }

  Sum register_value(Register which, std::uint32_t index, unsigned depth) {
    constexpr Sum unknown{.unknowns = 1};
    do {
      if (index == 0 || steps_ == 0) return unknown;
      --steps_;
      index = paths_.before[index];
      if (which == Register::rax && paths_.code[index].operation == Operation::call) return unknown;
    } while ((paths_.code[index].writes & set_of(which)) == 0);

    const Instruction& writer = paths_.code[index];
    const Operand& second = writer.operands[1];
    const bool is_widening = writer.operands[0].kind == Kind::none && writer.reads == writer.writes;
    if (is_widening) return value_of(in_register(which), index, depth);  // cdqe
    Sum sum = unknown;
    switch (writer.operation) {
      case Operation::move:
      case Operation::extend: return value_of(second, index, depth);
      case Operation::load_address: sum = address_of(second, index, depth); break;
      case Operation::add:
        sum = value_of(writer.operands[0], index, depth) + value_of(second, index, depth);
        break;
      case Operation::shift_left:
        if (second.kind != Kind::immediate || second.value < 2 || second.value > 3) break;
        return {.scale = 1U << second.value, .selector = {in_register(which), index}};
      default: break;
    }
    // What is added to an unknown value, as to the GOT's, is a part of that value.
    return sum.unknowns != 0 && sum.scale == 0 && sum.entry_size == 0 ? unknown : sum;
  }
  // NOLINTEND(misc-no-recursion)

  const Code* code_;
  Paths paths_;
  std::uint64_t global_table_;
  unsigned steps_ = 4000;
};

}  // namespace

std::optional<JumpTable> find_jump_table(const Code& code, Paths paths, std::uint32_t index,
                                         std::uint64_t global_table, const CaseFilter& is_likely) {
  Evaluator evaluator(code, paths, global_table);
  const Instruction& jump = paths.code[index];
  const Sum target = evaluator.with_global_table(evaluator.value_of(jump.operands[0], index));
  if (target.entry_size == 0 || target.unknowns != 0) return {};

  JumpTable table{.jump = jump.address,
                  .address = target.table,
                  .entry_size = target.entry_size,
                  .base = target.constant};
  const std::optional<std::uint32_t> count = evaluator.count_of(target.selector, table.selectors);
  Cursor entries(code.file().loaded_from(table.address));
  const auto next = [&] {
    return code.wrap(table.base +
                     (table.entry_size == 8 ? entries.u64() : entries.read<std::int32_t>()));
  };
  while (table.targets.size() < std::min(count.value_or(most_entries), most_entries)) {
    const std::uint64_t address = next();
    if (entries.failed() || !is_likely(address, count.has_value())) break;
    table.targets.push_back(address);
  }
  table.is_bounded = count == table.targets.size();
  if (table.targets.empty()) return {};
  return table;
}

}  // namespace cairn::flow
