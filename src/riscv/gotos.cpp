// Many students close a loop with `jal loop`, which is legal wherever ra is free. Taken for a call,
// it would make the loop a function, and every register that the loop uses a finding.
//
// It is a jump when nothing that follows can use the link, and the target is plainly a place inside
// a function: code runs or branches into it, it leads back to the `jal` and never returns, or it
// only ends the program, with no call and no frame.
#include "riscv/gotos.hpp"

#include <optional>
#include <unordered_set>

namespace cairn::riscv {
namespace {

constexpr RegisterSet link = RegisterSet{1} << reg::ra;

class Survey {
 public:
  explicit Survey(const Image& image) : image_(image), places_{image.entry} {
    for (const Statement& statement : image.statements) {
      if (image.files[statement.file].is_compiled) continue;
      const std::uint64_t address = statement.address + statement.size - 4;
      const Instruction last = at(address);
      if (definition(last.op).kind == Kind::branch) places_.insert(address + last.immediate);
      if (last.op == Op::jal && last.rd == reg::ra) targets_.insert(address + last.immediate);
      steps_left_ += steps_per_statement;
    }
  }

  bool is_goto(std::uint64_t target) {
    if (!targets_.contains(target)) return false;
    const bool is_inside = is_place(target);
    bool comes_back = false;
    bool exits = false;
    bool acts_as_function = false;
    std::unordered_set<std::uint64_t> seen;
    for (std::vector<std::uint64_t> pending = {target}; !pending.empty();) {
      const std::uint64_t address = pending.back();
      pending.pop_back();
      if (!image_.holds_code(address) || !seen.insert(address).second) continue;
      const Instruction instruction = at(address);
      const bool is_call = definition(instruction.op).kind == Kind::jump && instruction.rd != 0;
      const bool is_blind = instruction.op == Op::jalr && !is_call;
      if (steps_left_-- <= 0 || is_blind || (reads(instruction) & link) != 0) return false;
      if (!is_call && (writes(instruction) & link) != 0) {
        if (!is_inside) return false;
        continue;
      }
      const std::optional<std::uint64_t> goal = target_of(instruction, address);
      comes_back = comes_back || (is_call && goal == target);
      exits |= is_exit(address);
      acts_as_function |= is_call || (writes(instruction) >> reg::sp & 1) != 0;
      const bool leaves = goal && (!is_call || goal == target || is_place(*goal));
      if (leaves) pending.push_back(*goal);
      if (is_call ? !leaves : runs_on(address)) pending.push_back(address + 4);
    }
    return is_inside || comes_back || (exits && !acts_as_function);
  }

 private:
  // The searches share a budget, so that their time grows no faster than the program.
  static constexpr std::int64_t steps_per_statement = 4;

  Instruction at(std::uint64_t address) const {
    return decode(image_.bytes_from(address), image_.xlen);
  }

  bool is_exit(std::uint64_t address) const {
    constexpr unsigned farthest = 4;
    if (at(address).op != Op::ecall) return false;
    for (unsigned back = 1; back <= farthest; ++back) {
      const Instruction earlier = at(address - 4ULL * back);
      if (writes(earlier) >> reg::a7 & 1) return earlier.immediate == 10 || earlier.immediate == 93;
    }
    return false;
  }

  bool runs_on(std::uint64_t address) const {
    const Op op = at(address).op;
    return image_.holds_code(address) && definition(op).kind != Kind::jump && op != Op::uret &&
           !is_exit(address);
  }

  bool is_place(std::uint64_t address) const {
    return places_.contains(address) || runs_on(address - 4);
  }

  const Image& image_;
  std::unordered_set<std::uint64_t> places_;   // The start, and where branches go.
  std::unordered_set<std::uint64_t> targets_;  // Where `jal` goes.
  std::int64_t steps_left_ = 100'000;
};

}  // namespace

void unmark_gotos(Image& image) {
  Survey survey(image);
  for (Symbol& symbol : image.symbols) {
    symbol.is_called = symbol.is_called && !survey.is_goto(symbol.address);
  }
}

}  // namespace cairn::riscv
