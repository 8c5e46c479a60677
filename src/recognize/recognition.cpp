#include "recognize/recognition.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "recognize/interpreter.hpp"
#include "recognize/propagation.hpp"
#include "recognize/verdict.hpp"

namespace cairn::recognize {
namespace {

using isa::x86::Instruction;
using isa::x86::Operation;

const object::ObjectFile* readable(const object::ObjectFile& file) {
  refuse_unreadable(flow::Code(file));
  return &file;
}

// Interprets each function after those that it calls, as far as recursion lets it.
class CalleesFirst {
 public:
  explicit CalleesFirst(Knowledge& knowledge)
      : layout_(knowledge.layout),
        interpreter_(knowledge),
        allowance_(layout_.code),
        is_begun_(layout_.routines.size()) {}

  std::size_t count() const { return count_; }

  void read(RoutineId id, std::size_t depth = 0) {  // NOLINT(misc-no-recursion)
    constexpr std::size_t deepest = 200;
    if (id == no_routine || is_begun_[id] || depth == deepest ||
        layout_.routines[id].kind != Routine::Kind::function) {
      return;
    }
    is_begun_[id] = true;
    if (depth == readers_.size())
      readers_.emplace_back(layout_.code, layout_.imports.table_address());
    const flow::Body& body =
        readers_[depth].read(layout_.routines[id].address, layout_, allowance_.limit());
    allowance_.spend(body);
    for (const Instruction& instruction : body.instructions) {
      if (instruction.operation == Operation::call || instruction.operation == Operation::jump) {
        read(layout_.callee_of(instruction), depth + 1);
      }
    }
    for (const flow::Block& block : body.blocks) {
      if (block.leaves_for) read(layout_.routine_at(*block.leaves_for), depth + 1);
    }
    interpreter_.read(id, body);
    ++count_;
  }

 private:
  Layout& layout_;
  Interpreter interpreter_;
  Allowance allowance_;
  std::vector<bool> is_begun_;
  std::deque<flow::BodyReader> readers_;
  std::size_t count_ = 0;
};

}  // namespace

Recognition::Recognition(const object::ObjectFile& file, const Starts& known_starts,
                         const Progress& progress)
    : knowledge_(*readable(file)), reader_(code(), imports().table_address()), allowance_(code()) {
  constexpr double discovery_share = 0.4;
  discover(knowledge_.layout, known_starts,
           [&](double done) { progress(discovery_share * std::min(done, 1.0)); });
  const std::size_t count = knowledge_.layout.routines.size();
  knowledge_.facts.resize(count);
  CalleesFirst reading(knowledge_);
  for (RoutineId id = 0; id < count; ++id) {
    reading.read(id);
    progress(discovery_share + (1 - discovery_share) * static_cast<double>(reading.count()) /
                                   static_cast<double>(count));
  }
  functions_ = judge(knowledge_, propagate(knowledge_));
}

std::vector<AddressRange> Recognition::ranges_of(const Function& function) {
  Layout& layout = knowledge_.layout;
  const flow::Body& body = reader_.read(function.address, layout, allowance_.limit());
  allowance_.spend(body);
  std::vector<AddressRange> pieces;
  for (const flow::Block& block : body.blocks) {
    const std::span<const Instruction> code = body.code_of(block);
    pieces.push_back({code.front().address, code.back().end()});
    if (const UnwindRow* row = layout.unwind_row_at(code.front().address))
      pieces.push_back(row->code);
    if (function.is_part) break;  // The rest of its paths are its owner's.
  }
  std::ranges::sort(pieces, {}, &AddressRange::begin);
  std::vector<AddressRange> ranges;
  for (const AddressRange piece : pieces) {
    if (ranges.empty() || piece.begin > ranges.back().end) ranges.push_back(piece);
    ranges.back().end = std::max(ranges.back().end, piece.end);
  }
  auto entry = std::ranges::upper_bound(ranges, function.address, {}, &AddressRange::end);
  if (entry != ranges.end() && entry->begin < function.address) {
    const AddressRange from_entry{function.address, std::exchange(entry->end, function.address)};
    entry = ranges.insert(entry + 1, from_entry);
  }
  std::rotate(ranges.begin(), entry, ranges.end());
  return ranges;
}

const Function* Recognition::function_at(std::uint64_t address) {
  const auto after = std::ranges::upper_bound(functions_, address, {}, &Function::address);
  if (after == functions_.begin()) return nullptr;
  const Function& before = *std::prev(after);
  const auto holds = [&](AddressRange range) { return range.contains(address); };
  return before.address == address || std::ranges::any_of(ranges_of(before), holds) ? &before
                                                                                    : nullptr;
}

}  // namespace cairn::recognize
