// One thread's calls that have begun and not ended, as the trace has them.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "dwarf/expression.hpp"
#include "record/user_code.hpp"
#include "trace/variables.hpp"

namespace cairn::record {

// Where the trace last said that a variable is.
struct Placed {
  const trace::Declared* declared = nullptr;
  trace::Placement placement = {};  // Without its contents.
  std::vector<std::uint8_t> contents = {};
};

// An optimised function's DWARF gives a parameter that is gone as "what rdi was on entry".
class EntryRegisters final : public dwarf::EntryValues {
 public:
  EntryRegisters() = default;
  explicit EntryRegisters(const Cpu& cpu) : general_(cpu.general) {}

  std::optional<std::uint64_t> at_entry(std::uint64_t register_number) override;

 private:
  std::optional<decltype(Cpu::general)> general_;
};

struct OpenCall {
  const Callee* callee = nullptr;
  const UserFunction* function = nullptr;  // Null for one that runs at full speed.
  trace::Arrival arrival = trace::Arrival::call;
  std::uint64_t return_address = 0;
  std::uint64_t frame_address = 0;            // The stack pointer just before the call.
  std::uint64_t stack_pointer = 0;            // The latest while it was the innermost.
  trace::InstructionId caller = trace::none;  // The step that made the call, if one did.
  EntryRegisters at_entry = {};
  std::array<std::uint64_t, 6> arguments = {};  // Of a library call: its integer registers.
  std::vector<Placed> variables = {};
  std::size_t run_start = 0;  // The outermost of the user's frames that lie against this one.
  bool is_overrun = false;
  bool has_had_frame = false;  // A jump to its own entry is then a tail call, and no loop.

  std::uint64_t return_slot() const { return frame_address - 8; }
};

class OpenCalls {
 public:
  std::span<const OpenCall> all() const { return calls_; }
  bool empty() const { return calls_.empty(); }
  std::size_t size() const { return calls_.size(); }
  OpenCall& top() { return calls_.back(); }
  bool is_in_user_code() const { return !empty() && calls_.back().function != nullptr; }
  bool has_frame(std::uint64_t frame_address) const { return slots_.contains(frame_address - 8); }

  void push(OpenCall call);
  void pop();

  // How many calls are open, up to the library call that ends by coming here. 0 when none does.
  std::size_t returning_to(std::uint64_t pc, std::uint64_t stack_pointer) const;

  // The same, up to the call of `function` whose frame holds the stack pointer.
  std::size_t holding(const UserFunction& function, std::uint64_t stack_pointer) const;

  // The stretches of stack that the user's innermost frames fill.
  void append_user_frames(std::vector<AddressRange>& ranges) const;

  // Calls `visit(call)` for each whose return address lies in `range`, at least partly.
  template <typename Visit>
  void for_each_returning_through(AddressRange range, Visit visit) {
    for (auto slot = slots_.upper_bound(range.begin - 8);
         slot != slots_.end() && slot->first < range.end; ++slot) {
      visit(calls_[slot->second]);
    }
  }

  // The variable, in any frame, that holds `address`. Null when none does.
  const trace::Placement* variable_at(std::uint64_t address, const abi::Types& types) const;

  AddressRange stack;  // All that the thread's own stack may come to fill.

 private:
  std::vector<OpenCall> calls_;
  std::map<std::uint64_t, std::size_t> slots_;  // From a return address's place to its latest call.
};

}  // namespace cairn::record
