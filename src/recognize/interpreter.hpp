// Reads one function by running it on symbolic values, to learn what it takes from its caller.
//
// An argument is whatever is read before it is written. Two things are not reads: a push, which may
// save a register or only make room, and a store in the frame. Both carry the value into a stack
// slot, and what later happens to that slot decides.
//
// Each block is run once, after those that lead to it, so the time is linear: a loop's second round
// reads nothing from the caller that its first did not.
#pragma once

#include <bitset>
#include <deque>
#include <span>

#include "flow/frame_code.hpp"
#include "recognize/depth.hpp"
#include "recognize/facts.hpp"
#include "recognize/state.hpp"

namespace cairn::recognize {

class Interpreter {
 public:
  explicit Interpreter(Knowledge& knowledge);

  // Sets the function's facts, and appends its sites. Its callees should have been read first.
  void read(RoutineId id, const flow::Body& body);

 private:
  using Instruction = isa::x86::Instruction;
  using Operand = isa::x86::Operand;
  using Code = std::span<const Instruction>;

  // What is gathered over one reading, besides the facts.
  struct Tally {
    RegisterSet stored = 0;
    RegisterSet pushed = 0;
    RegisterSet restored = 0;
    RegisterSet changed_in_loop = 0;
    RegisterSet written = 0;
    RegisterSet unnamed = 0;        // The `...` of a variadic function.
    RegisterSet padding = 0;        // Read only for the bits that a struct leaves unused.
    RegisterSet intact = followed;  // At each exit, before any tail call.
    RegisterSet preserved = followed;
    RegisterSet always_returned = followed;
    bool has_exit = false;
    bool writes_memory = false;  // Outside the stack.
    bool is_unbalanced = false;
    bool reads_return_address = false;
    std::uint8_t frames = 0;
    AddressRange cleanup;  // The code that settles the stack after the latest call.
    std::uint64_t result_at = 0;
    std::bitset<512> read_back;  // Words of the frame that it reads, by a hash of their offset.
  };

  // interpreter.cpp: blocks, and the function as a whole.
  void run(const std::vector<std::uint32_t>& order);
  void run_block(const flow::Block& block);
  void flow_to(std::uint32_t block);
  void leave_function();
  void conclude();
  void find_helper();
  void find_frame_code();

  // interpreter_steps.cpp: single instructions.
  void step(const Instruction& instruction);
  void compute(const Instruction& instruction);
  void move(const Instruction& instruction);
  void exchange(const Instruction& instruction);
  void push(const Instruction& instruction);
  void pop(const Instruction& instruction);
  void add(const Instruction& instruction);
  void load_address(const Instruction& instruction);
  void note_vector_count(const Operand& source);
  void note_padding(const Instruction& masking);
  void note_step(const Value& from, const Value& to);
  void note_va_list(const Value& list);
  void push_value(const Value& value, unsigned size);
  Value pop_value(unsigned size);
  void set(Register which, Value value, bool is_deliberate = true);
  void set_top(const Value& value);
  void use(const Value& value, bool is_sure = true);
  void read_registers(RegisterSet registers, bool is_sure = true);
  void note_read(RegisterSet registers);
  Value address_of(const Operand& operand) const;
  Value load(const Operand& operand);
  void store(const Operand& operand, const Value& value);
  void touch(const Value& address, const Operand& operand);
  void take_address(const Value& address);
  void add_clue(Clue::Kind kind, Register which = Register::none, std::uint32_t number = 0);

  // interpreter_calls.cpp
  RoutineId find_callee(const Instruction& transfer);
  void call(const Instruction& instruction, Code following);
  void system_call();
  void tail_call(const Instruction& instruction, RoutineId callee);
  bool run_helper(const Instruction& instruction, RoutineId callee);
  Site make_site(const Instruction& instruction, RoutineId callee) const;
  void settle_stack(Site& site, Code following);
  void pass_pushed_registers(Site& site);
  void clobber(const Site& site);
  const Facts* facts_of(RoutineId callee) const;

  Knowledge& knowledge_;
  const Rows& rows_;
  unsigned word_;

  RoutineId id_ = no_routine;
  const flow::Body* body_ = nullptr;
  bool resets_stack_pointer_ = false;  // From its frame pointer, so that it need not count pushes.
  std::size_t first_site_ = 0;
  Facts facts_;
  Tally tally_;
  State state_;
  const Instruction* current_ = nullptr;
  unsigned helper_depth_ = 0;
  DepthEquations equations_;
  std::vector<std::pair<std::size_t, std::uint16_t>> epochs_;  // Of sites.
  std::vector<std::pair<std::uint64_t, flow::Transfer>> transfers_;

  // The state on entering each block is kept only until the block has been run.
  struct Entrance {
    std::uint32_t state = UINT32_MAX;
    bool is_done = false;
    Value top = {};
    RegisterSet untouched = 0;
  };
  std::vector<Entrance> entrances_;
  std::deque<State> waiting_;
  std::vector<std::uint32_t> spare_;
};

}  // namespace cairn::recognize
