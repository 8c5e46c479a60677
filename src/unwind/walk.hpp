// Walks a stack, from the registers of its innermost frame outward.
//
//   Walk walk(machine, space, Frame::from_kernel(machine, user_regs));
//   do use(walk.frame()); while (walk.step());
//   if (walk.stop() != Stop::outermost) warn(explain(walk.stop()));
//
// A frame is left by its call frame information. Without any, it is left by its frame pointer, but
// only when that leads to an address just after a call: a missing frame beats an invented one.
// A walk allocates nothing, and always ends.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/address.hpp"
#include "base/memory.hpp"
#include "base/registers.hpp"
#include "unwind/machine.hpp"
#include "unwind/module_rules.hpp"

namespace cairn::unwind {

// The program whose stack is walked. The walk reads code through it, as well as the stack.
class AddressSpace : public Memory {
 public:
  // Usually `ModuleRules::rule_at` of the module that holds `address`; `{}` when none does.
  virtual Rule rule_at(std::uint64_t address) = 0;

  // Whether `address` is mapped executable, in a module or not. Asked only where there is no rule.
  virtual bool is_code(std::uint64_t address) = 0;

  // The bits of a signed return address that hold its signature (AArch64's NT_ARM_PAC_MASK).
  virtual std::uint64_t signature_bits() { return UINT64_MAX << 48; }

 protected:
  ~AddressSpace() = default;
};

struct Frame {
  CodeAddress address;
  Registers registers;

  // From the bytes of a `user_regs_struct`.
  static Frame from_kernel(const Machine& machine, Bytes user_registers);
};

enum class Stop : std::uint8_t {
  outermost,  // The stack is whole.
  no_rule,    // No call frame information, and no frame pointer to believe.
  damaged_rule,
  lost_register,  // The rule needs a register that an inner frame did not keep.
  unreadable_stack,
  bad_return_address,  // It does not point into code.
  no_progress,         // The caller's frame is not above the callee's.
  too_deep,            // More frames than the one who asked has room for.
};

// Completes the sentence "the stack ends early: …".
std::string_view explain(Stop stop);

class Walk {
 public:
  Walk(const Machine& machine, AddressSpace& space, const Frame& innermost);

  const Frame& frame() const { return frame_; }

  // The canonical frame address of `frame()`: its caller's stack pointer just before the call.
  std::optional<std::uint64_t> cfa();

  // How `frame()` will be left.
  const Rule& rule() const { return rule_; }

  // Whether `frame()` is the trampoline that returns from a signal handler.
  bool is_signal_frame() const { return rule_.row.is_signal_frame; }

  // False when `frame()` is at a return address that is not in code. No step leads to such a frame.
  bool is_believable() const { return is_believable(frame_, rule_); }

  // Whether a guess led here, and the stack pointer of `frame()` may be too low.
  bool stack_pointer_is_rough() const { return stack_pointer_is_rough_; }

  // Moves to the caller. When there is none it returns false, and `frame()` stays as it was.
  bool step();

  // Why `step()` returned false.
  Stop stop() const { return stop_; }

 private:
  Rule rule_for(Frame& frame) const;
  bool is_believable(const Frame& frame, const Rule& rule) const;
  std::optional<std::uint64_t> fail(Stop stop);
  std::optional<std::uint64_t> known(std::uint64_t number);
  std::optional<std::uint64_t> saved_at(std::optional<std::uint64_t> address);
  std::optional<std::uint64_t> evaluate(std::int32_t expression, std::optional<std::uint64_t> cfa);
  std::optional<std::uint64_t> recover(unsigned number, std::uint64_t cfa);
  std::optional<std::uint64_t> cfa_by_frame_record();
  std::optional<Frame> interrupted_frame(std::uint64_t cfa);
  std::optional<Frame> find_caller();
  bool makes_progress(const Frame& caller);

  const Machine* machine_;
  AddressSpace* space_;
  Frame frame_;
  Rule rule_;
  Stop stop_ = Stop::outermost;
  bool stack_pointer_is_rough_ = false;
  unsigned unusual_steps_ = 0;
};

}  // namespace cairn::unwind
