#include "recognize/interpreter.hpp"

#include <algorithm>

namespace cairn::recognize {
namespace {

using namespace isa::x86;
using Arrival = State::Arrival;

constexpr std::size_t longest_helper = 48;

bool resets_stack_pointer(const Instruction& instruction) {
  return instruction.operation == Operation::leave ||
         (instruction.operands[0].is(Register::rsp) &&
          instruction.operands[1].base == Register::rbp);
}

}  // namespace

Interpreter::Interpreter(Knowledge& knowledge)
    : knowledge_(knowledge), rows_(knowledge.rows), word_(knowledge.layout.code.word_size()) {}

void Interpreter::read(RoutineId id, const flow::Body& body) {
  id_ = id;
  body_ = &body;
  first_site_ = knowledge_.sites.size();
  resets_stack_pointer_ = std::ranges::any_of(body.instructions, resets_stack_pointer);
  const std::vector<std::uint32_t> order = body.in_running_order();
  equations_.restart(false);
  run(order);
  if (equations_.solve()) {
    equations_.restart(true);
    run(order);
    equations_.solve();
  }
  conclude();
  find_helper();
  find_frame_code();
  knowledge_.facts[id] = std::move(facts_);
}

void Interpreter::run(const std::vector<std::uint32_t>& order) {
  facts_ = {.is_known = true,
            .defined = result_registers | set_of(Register::x87),
            .always_left = result_registers,
            .always_prepared = result_registers,
            .returns_first_argument = true};
  facts_.clues.reserve(8);
  tally_ = {};
  epochs_.clear();
  transfers_.clear();
  knowledge_.sites.resize(first_site_);
  entrances_.assign(body_->blocks.size(), {});
  static const State at_entry = State::at_entry();
  state_ = at_entry;
  for (const std::uint32_t index : order) {
    Entrance& entrance = entrances_[index];
    if (entrance.state != UINT32_MAX) {
      std::swap(state_, waiting_[entrance.state]);
      spare_.push_back(entrance.state);
    }
    entrance = {.is_done = true, .top = state_.top(), .untouched = state_.untouched()};
    const flow::Block& block = body_->blocks[index];
    run_block(block);
    for (const std::uint32_t next : body_->successors_of(block)) flow_to(next);
  }
}

void Interpreter::run_block(const flow::Block& block) {
  const Code code = body_->code_of(block);
  for (const Instruction& instruction : code) {
    current_ = &instruction;
    if (flow::is_padding(instruction)) continue;
    state_.arrival = Arrival::sure;
    if (instruction.operation == Operation::call) {
      const std::size_t next = &instruction - body_->instructions.data() + 1;
      const Code following = Code(body_->instructions).subspan(next);
      const bool goes_on = !following.empty() && following.front().address == instruction.end();
      call(instruction, goes_on ? following : Code());
    } else if (instruction.operation != Operation::return_to_caller) {
      step(instruction);
    }
  }

  const Instruction& last = code.back();
  const bool has_successors = !body_->successors_of(block).empty();
  if (last.operation == Operation::return_to_caller) {
    const Operand& pops = last.operands[0];
    const auto bytes =
        static_cast<std::uint16_t>(pops.kind == Operand::Kind::immediate ? pops.value : 0);
    if (!facts_.pops || bytes > *facts_.pops) add_clue(Clue::Kind::returns, Register::none, bytes);
    facts_.pops = std::max<std::uint32_t>(facts_.pops.value_or(0), bytes);
    tally_.intact &= state_.untouched();
    leave_function();
  } else if (block.leaves_for) {
    const State before = has_successors ? state_ : State();
    tail_call(last, knowledge_.layout.routine_at(*block.leaves_for));
    if (has_successors) state_ = before;
  } else if (last.operation == Operation::jump && !has_successors) {
    tail_call(last, find_callee(last));
  }
  // What was set may be meant for only one of the paths.
  if (body_->successors_of(block).size() > 1) state_.prepared = 0;
}

void Interpreter::flow_to(std::uint32_t block) {
  Entrance& entrance = entrances_[block];
  if (entrance.is_done) {
    tally_.changed_in_loop |= entrance.untouched & ~state_.untouched();
    if (state_.arrival != Arrival::from_known_call) equations_.equate(state_.top(), entrance.top);
    return;
  }
  if (entrance.state == UINT32_MAX) {
    if (spare_.empty()) {
      spare_.push_back(static_cast<std::uint32_t>(waiting_.size()));
      waiting_.emplace_back();
    }
    entrance.state = spare_.back();
    spare_.pop_back();
    waiting_[entrance.state] = state_;
    return;
  }
  // Where depths differ just after a call, the likely cause is that the call never returns.
  State& there = waiting_[entrance.state];
  const bool agree = there.top().is_same(state_.top());
  if (agree || std::max(there.arrival, state_.arrival) != Arrival::from_known_call) {
    equations_.equate(state_.top(), there.top());
  }
  if (agree || there.arrival == state_.arrival) {
    there.merge(state_);
  } else if (state_.arrival < there.arrival) {
    there = state_;
  }
}

void Interpreter::leave_function() {
  const Value entry_top{.kind = Value::Kind::stack};
  equations_.equate(state_.top(), entry_top);
  if ((state_.unread & set_of(Register::rax)) != 0) use(state_[Register::rax]);
  tally_.has_exit = true;
  tally_.is_unbalanced = tally_.is_unbalanced || !state_.top().is_same(entry_top);
  // Code that restores or clears all the vector registers returns nothing in them.
  const RegisterSet prepared =
      (state_.prepared & set_of(xmm2)) != 0 ? state_.prepared & ~vector_registers : state_.prepared;
  // An argument that is put back where it came is a result.
  const RegisterSet put_back = word_ == 8 ? prepared & result_registers & vector_registers : 0;
  tally_.preserved &= state_.untouched() & ~put_back;
  tally_.always_returned &= state_.returned;
  facts_.defined &=
      ~(state_.maybe_untouched() | state_.garbage) | put_back | (state_.returned & set_of(xmm1));
  facts_.always_prepared &= prepared;
  facts_.left |= state_.unread | (state_.x87_depth > 0 ? set_of(Register::x87) : 0);
  facts_.always_left &= state_.unread;
  facts_.returns_first_argument =
      facts_.returns_first_argument && state_[Register::rax].kind == Value::Kind::first_argument;
}

void Interpreter::conclude() {
  const RegisterSet stored = tally_.stored | tally_.pushed;
  // Where the depth was lost, or nothing returns, a register that is put away is taken to be saved.
  const bool is_in_doubt = !tally_.has_exit || tally_.is_unbalanced;
  facts_.saved = (tally_.restored & tally_.intact & rows_.ever_saved) |
                 (stored & (is_in_doubt ? rows_.usual().saved : rows_.always_saved));
  // No argument comes in the upper vector registers, so whoever stores them saves all that it must.
  if ((stored & rows_.ever_saved & vector_registers & ~rows_.any_argument) != 0)
    facts_.saved |= stored & rows_.ever_saved;
  facts_.spilled =
      tally_.stored & ~facts_.saved & ~(tally_.restored & tally_.intact & ~rows_.any_argument);
  facts_.spilled |= tally_.unnamed;
  facts_.used &= ~(tally_.unnamed | tally_.padding);
  facts_.maybe_used &= ~tally_.padding;
  // A compiler, which describes its functions, reads a register that it has saved only on a path
  // that cannot be taken.
  if (const RegisterSet idle = facts_.used & facts_.saved & rows_.always_saved;
      idle != 0 &&
      knowledge_.layout.unwind_row_at(knowledge_.layout.routines[id_].address) != nullptr) {
    facts_.used &= ~idle;
  }
  const RegisterSet lost = ~tally_.preserved | (tally_.changed_in_loop & ~tally_.restored);
  facts_.clobbered = followed & lost & ~facts_.saved;
  facts_.overwritten = facts_.clobbered & tally_.written;
  if (body_->is_damaged || body_->is_cut) facts_.clobbered |= followed & ~rows_.usual().saved;
  if (!tally_.has_exit) facts_.defined = 0;
  // The upper half of a result is set on every path, and a mere leftover seldom is.
  facts_.left &= facts_.defined & (facts_.always_left | ~set_of(Register::rdx));
  facts_.always_left &= facts_.defined;
  facts_.always_prepared &= facts_.defined;
  const bool may_fill_result = tally_.writes_memory || knowledge_.sites.size() > first_site_;
  facts_.returns_first_argument =
      facts_.returns_first_argument && tally_.has_exit && may_fill_result;
  facts_.passes_result_on =
      tally_.has_exit && (tally_.always_returned & set_of(Register::rax)) != 0;
  if (facts_.left != 0 && tally_.result_at != 0) {
    facts_.clues.push_back({tally_.result_at, Clue::Kind::sets_result});
  }

  const std::span<Site> sites = std::span(knowledge_.sites).subspan(first_site_);
  for (const auto& [index, epoch] : epochs_) {
    Site& site = knowledge_.sites[index];
    site.is_pop_certain = site.is_pop_certain ||
                          (equations_.is_proved(epoch) && site.pops % 4 == 0 && site.pops <= 256);
  }
  // A word that the function reads itself is a local, however near the arguments it lies.
  for (Site& site : sites) {
    for (std::uint64_t rest = site.written; rest != 0; rest &= rest - 1) {
      const int word = std::countr_zero(rest);
      const std::uint32_t position = static_cast<std::uint32_t>(site.depth) / word_ + word;
      if (tally_.read_back[position % tally_.read_back.size()]) site.written &= ~(1ULL << word);
    }
  }
  facts_.is_trivial =
      sites.empty() && std::ranges::none_of(body_->instructions, [](const Instruction& it) {
        return it.operands[0].is_absolute() || it.operands[1].is_absolute();
      });
  const auto is_work = [](const Instruction& it) { return !flow::is_padding(it); };
  if (sites.size() == 1 && sites[0].is_tail && body_->instructions.size() <= 3 &&
      std::ranges::count_if(body_->instructions, is_work) == 1 && sites[0].callee != id_) {
    facts_.leads_to = sites[0].callee;
  }
}

void Interpreter::find_helper() {
  const Code code = body_->instructions;
  if (code.size() > longest_helper || !tally_.has_exit || facts_.helper != Helper::none) return;
  const bool calls = knowledge_.sites.size() > first_site_;
  const bool takes_size =
      facts_.used == set_of(Register::rax) && !calls && body_->blocks.size() > 1;
  if (tally_.is_unbalanced && body_->blocks.size() == 1 && epochs_.empty() &&
      state_[Register::rbp].kind != Value::Kind::entry &&
      (tally_.pushed & set_of(Register::rbp)) == 0) {
    facts_.helper = state_[Register::rbp].is_stack() ? Helper::makes_frame : Helper::ends_frame;
    facts_.helper_code.assign(code.begin(), code.end());
  } else if (tally_.is_unbalanced && takes_size) {
    facts_.helper = Helper::allocates;
  } else if (takes_size && facts_.clobbered == 0 && facts_.address_taken) {
    facts_.helper = Helper::probes;
  } else if (tally_.reads_return_address && code.size() == 2) {
    facts_.helper = Helper::finds_address;
  }
}

void Interpreter::find_frame_code() {
  const Code code = body_->instructions;
  std::ranges::sort(transfers_);
  const std::vector<trace::Part> parts = flow::find_parts(code, [&](std::size_t index) {
    const auto found =
        std::ranges::lower_bound(transfers_, std::pair(code[index].address, flow::Transfer()));
    return found != transfers_.end() && found->first == code[index].address
               ? found->second
               : flow::Transfer::ordinary;
  });
  for (std::size_t index = 0; index < code.size(); ++index) {
    if (parts[index] == trace::Part::body) continue;
    auto& ranges = parts[index] == trace::Part::prologue ? facts_.prologue : facts_.epilogue;
    if (ranges.empty() || ranges.back().end != code[index].address)
      ranges.push_back({code[index].address});
    ranges.back().end = code[index].end();
  }
}

}  // namespace cairn::recognize
