// Keeps the open calls true through all that the handlers leave to the interpreter: returns by
// other registers, wrong returns, trap handlers, longjmp and coroutines. It tells the checker and
// the observer as it goes.
#pragma once

#include "riscv/code.hpp"

namespace cairn::riscv {

// Each function is for the instruction at the pc. A `target` is as a register holds it.
class CallStack {
 public:
  CallStack(Core& core, const Code& code) : core_(&core), code_(&code) {}

  void call(std::uint64_t site, std::uint64_t entry, std::uint64_t return_address);

  // False when it is not to any open call's caller.
  bool go_back(std::uint64_t target);

  // Follows a longjmp, an exception or a switch to another stack. False for any other jump.
  bool leap(std::uint64_t target);

  void enter_handler(std::uint64_t entry);
  void leave_handler();

 private:
  template <typename Test>
  const OpenCall* find(Test fits) const;
  const OpenCall* frame_resumed_at(std::uint64_t address) const;
  void make_room();
  void push(const OpenCall& call);
  void pop(bool by_returning);
  void unwind_to(const OpenCall* call);

  Core* core_;
  const Code* code_;
  bool has_lost_track_ = false;  // Calls were dropped, so a return to one of them is no fault.
};

}  // namespace cairn::riscv
