#include "riscv/call_stack.hpp"

#include <algorithm>

#include "check/checker.hpp"
#include "riscv/observer.hpp"

namespace cairn::riscv {
namespace {

bool is_handler(const OpenCall& call) { return call.return_address == OpenCall::nowhere; }

}  // namespace

// The innermost open call that fits, or null. The search is bounded, as every wrong return makes
// it.
template <typename Test>
const OpenCall* CallStack::find(Test fits) const {
  constexpr std::size_t farthest = 256;
  for (std::size_t up = 0; up < std::min(core_->depth(), farthest); ++up) {
    if (fits(*(core_->call - up))) return core_->call - up;
  }
  return nullptr;
}

void CallStack::make_room() {
  if (core_->call != core_->last_call) return;
  // A loop that jumps by `jal` opens calls for ever, but unlike recursion it uses no stack.
  constexpr std::size_t suspicious = 1 << 16;
  constexpr std::size_t most = 1 << 21;
  const std::size_t count = core_->calls.size();
  const OpenCall* const middle = &core_->calls[count / 2];
  const bool uses_stack = core_->call->stack_pointer < middle->stack_pointer;
  if (count >= (uses_stack ? most : suspicious)) {
    has_lost_track_ = true;
    return unwind_to(middle);
  }
  core_->calls.resize(2 * count);
  core_->call = &core_->calls[count - 1];
  core_->last_call = &core_->calls.back();
}

void CallStack::push(const OpenCall& call) {
  *++core_->call = call;
  if (core_->observer != nullptr) core_->observer->entered(call);
}

void CallStack::pop(bool by_returning) {
  --core_->call;
  if (core_->observer != nullptr) core_->observer->left(by_returning);
}

void CallStack::unwind_to(const OpenCall* call) {
  while (core_->call != call) {
    pop(false);
    if (core_->checker != nullptr) core_->checker->abandon();
  }
}

void CallStack::call(std::uint64_t site, std::uint64_t entry, std::uint64_t return_address) {
  make_room();
  if (core_->checker != nullptr) {
    core_->checker->call({site, entry, return_address, code_->author_of(site)});
  }
  push({return_address, nullptr, core_->registers[reg::sp], static_cast<std::uint32_t>(site),
        static_cast<std::uint32_t>(entry)});
}

bool CallStack::go_back(std::uint64_t target) {
  // A handler may simply carry on with the program, and never use uret.
  while (core_->depth() > 0 && is_handler(*core_->call)) unwind_to(core_->call - 1);
  const OpenCall& call = *core_->call;
  const std::uint64_t stack_pointer = core_->registers[reg::sp];
  const bool is_right = target == call.return_address;
  if ((!is_right || stack_pointer != call.stack_pointer) && leap(target)) return false;

  // The top level has no caller to miss, but it cannot have meant to go back to its last call.
  const bool is_judged = core_->depth() > 0 || target == core_->call[1].return_address;
  if (core_->checker != nullptr && is_judged && (is_right || !has_lost_track_)) {
    core_->checker->check_return(core_->pc, target);
  }
  const OpenCall* const ended = is_right ? &call : find([&](const OpenCall& outer) {
    return outer.return_address == target && outer.stack_pointer == stack_pointer;
  });
  if (ended == nullptr) return false;
  unwind_to(ended);
  pop(true);
  if (core_->checker != nullptr) core_->checker->leave();
  return true;
}

// A call's frame lies between the stack pointers at its own start and at its callee's. Where
// two frames of a recursion meet, the stack pointer is the outer one's.
const OpenCall* CallStack::frame_resumed_at(std::uint64_t address) const {
  const std::uint64_t stack_pointer = core_->registers[reg::sp];
  const Symbol* const function = core_->image.function_at(address);
  const OpenCall* resumed = nullptr;
  for (const OpenCall* callee = core_->call; callee != core_->calls.data(); --callee) {
    if (callee->stack_pointer > stack_pointer && !is_handler(*callee)) break;
    if (stack_pointer <= callee[-1].stack_pointer &&
        function == core_->image.function_at(callee->site)) {
      resumed = callee - 1;
    }
  }
  return resumed;
}

bool CallStack::leap(std::uint64_t target) {
  const OpenCall& call = *core_->call;
  const std::uint64_t address = core_->memory.address_in(target);
  const StackReset reset = code_->stack_reset(call.entry, core_->pc);
  if (reset == StackReset::none || !code_->fetch(address)) return false;

  // Ordinary functions compute their stack pointers too, and may get them wrong.
  const std::uint64_t stack_pointer = core_->registers[reg::sp];
  const AddressRange stack = core_->memory.stack_addresses();
  const bool is_same_stack = stack.contains(stack_pointer) && stack.contains(call.stack_pointer);
  const bool has_moved = stack_pointer != call.stack_pointer;
  const bool looks_like_return = !has_moved || (is_same_stack && target == call.return_address);
  if (reset < StackReset::loaded && looks_like_return) return false;

  if (const OpenCall* const resumed = frame_resumed_at(address);
      resumed != nullptr &&
      (target != call.return_address || !has_moved || reset == StackReset::unwound)) {
    unwind_to(resumed);
    return true;
  }
  if (!has_moved || (reset == StackReset::added && is_same_stack)) return false;
  if (core_->checker != nullptr) core_->checker->switch_stacks();
  has_lost_track_ = true;
  unwind_to(core_->calls.data());
  return true;
}

void CallStack::enter_handler(std::uint64_t entry) {
  make_room();
  if (core_->checker != nullptr) core_->checker->enter_handler(core_->pc, entry);
  push({.site = static_cast<std::uint32_t>(core_->pc), .entry = static_cast<std::uint32_t>(entry)});
}

void CallStack::leave_handler() {
  const OpenCall* const handler = find(is_handler);
  if (handler == nullptr) return;
  unwind_to(handler);
  pop(true);
  if (core_->checker != nullptr) core_->checker->leave_handler();
}

}  // namespace cairn::riscv
