#include "runtime/capture.hpp"

#include <cairn/cairn.h>

#include <algorithm>
#include <array>
#include <optional>

#include "runtime/memo.hpp"
#include "runtime/this_process.hpp"

namespace cairn::runtime {
namespace {

using unwind::Stop;

class Capture {
 public:
  Capture(std::span<void*> addresses, std::span<bool> is_exact)
      : addresses_(addresses), is_exact_(is_exact) {}

  Captured run(const Position& start, std::uint64_t readable_end) {
    position_ = start;
    std::optional<Stop> stop = walk_quickly(readable_end);
    while (!stop) {
      stop = walk_generally();
      if (!stop) stop = resume_quickly();
    }
    if (stop == Stop::lost_register) stop = walk_with_every_register(start);
    return {.count = count_, .stop = *stop};
  }

  Captured run(const unwind::Frame& start) {
    std::optional<Stop> stop = walk_generally(start);
    while (!stop) {
      stop = resume_quickly();
      if (!stop) stop = walk_generally();
    }
    if (stop == Stop::lost_register) {
      ThisProcess process;
      unwind::Walk walk(host::machine, process, start);
      stop = start_again(walk);
    }
    return {.count = count_, .stop = *stop};
  }

 private:
  std::optional<Stop> resume_quickly() {
    const std::uint64_t stack_pointer = position_.stack_pointer;
    return walk_quickly(thread_stack.holds(stack_pointer) ? thread_stack.top() : stack_pointer);
  }

  // Returns nothing when it has left `position_` at a frame that it cannot handle.
  std::optional<Stop> walk_quickly(std::uint64_t readable_end) {
    QuickWalk quick(position_, readable_end);
    void** next = addresses_.data() + count_;
    void** const end = addresses_.data() + addresses_.size();
    QuickRule rule = quick.rule();
    for (; next != end; rule = quick.rule()) {
      *next = reinterpret_cast<void*>(quick.position().return_address);
      if (!quick.step(rule)) break;
      ++next;
    }
    count_ = next - addresses_.data();
    position_ = quick.position();
    if (next == end) return Stop::too_deep;
    if (rule.kind() != QuickRule::Kind::outermost) return {};
    ++count_;
    return Stop::outermost;
  }

  // Returns nothing when it has left `position_` at a frame that has a quick rule again.
  [[gnu::noinline]] std::optional<Stop> walk_generally() {
    unwind::Frame frame{.address = CodeAddress::return_address(position_.return_address)};
    frame.registers.set(host::machine.stack_pointer, position_.stack_pointer);
    frame.registers.set(host::machine.frame_pointer, peek(position_.frame_pointer_slot));
    return walk_generally(frame);
  }

  std::optional<Stop> walk_generally(const unwind::Frame& frame) {
    ThisProcess process;
    unwind::Walk walk(host::machine, process, frame);
    if (!walk.is_believable()) return Stop::bad_return_address;
    do {
      if (!add(walk.frame().address)) return Stop::too_deep;
      if (!walk.step()) return walk.stop();
    } while (!hand_over(walk));
    return {};
  }

  bool hand_over(const unwind::Walk& walk) {
    const unwind::Frame& frame = walk.frame();
    const auto stack_pointer = frame.registers.get(host::machine.stack_pointer);
    const auto frame_pointer = frame.registers.get(host::machine.frame_pointer);
    if (!frame.address.is_return_address() || !stack_pointer || !frame_pointer) return false;
    if (walk.stack_pointer_is_rough()) return false;
    frame_pointer_ = *frame_pointer;
    position_ = {.return_address = frame.address.value(),
                 .stack_pointer = *stack_pointer,
                 .frame_pointer_slot = reinterpret_cast<std::uintptr_t>(&frame_pointer_)};
    return *stack_pointer <= INT64_MAX &&
           QuickWalk(position_, 0).rule().kind() != QuickRule::Kind::general;
  }

  // Some assembly, such as the loader's lazy binding, keeps its CFA in a register that the quick
  // walk does not follow. Start again from this very function, with all of them.
  [[gnu::noinline]] Stop walk_with_every_register(const Position& start) {
    std::array<std::uint64_t, Registers::capacity> values{};
    cairn_save_registers(values.data());
    unwind::Frame frame{.address =
                            CodeAddress::return_address(values[host::machine.return_address])};
    for (unsigned number = 0; number < values.size(); ++number) {
      frame.registers.set(number, values[number]);
    }
    frame.registers.keep_only(host::machine.preserved |
                              Registers::bit(host::machine.stack_pointer));

    ThisProcess process;
    unwind::Walk walk(host::machine, process, frame);
    while (walk.frame().registers.get(host::machine.stack_pointer) != start.stack_pointer) {
      if (!walk.step()) return Stop::lost_register;
    }
    return start_again(walk);
  }

  Stop start_again(unwind::Walk& walk) {
    count_ = 0;
    do {
      if (!add(walk.frame().address)) return Stop::too_deep;
    } while (walk.step());
    return walk.stop();
  }

  bool add(CodeAddress address) {
    if (count_ == addresses_.size()) return false;
    if (!is_exact_.empty()) is_exact_[count_] = !address.is_return_address();
    addresses_[count_++] = reinterpret_cast<void*>(address.value());
    return true;
  }

  std::span<void*> addresses_;
  std::span<bool> is_exact_;
  std::size_t count_ = 0;
  Position position_{};
  std::uint64_t frame_pointer_ = 0;
};

}  // namespace

Captured capture(const Position& start, std::span<void*> addresses, std::span<bool> is_exact) {
  if (!thread_stack.holds(start.stack_pointer)) {
    return Capture(addresses, is_exact).run(start, round_up(start.stack_pointer, page_size));
  }
  if (const std::size_t depth = walk_with_memo(start, addresses); depth > 0) {
    return {.count = std::min(depth, addresses.size()),
            .stop = depth <= addresses.size() ? Stop::outermost : Stop::too_deep};
  }
  return Capture(addresses, is_exact).run(start, thread_stack.top());
}

Captured capture(const unwind::Frame& start, std::span<void*> addresses, std::span<bool> is_exact) {
  return Capture(addresses, is_exact).run(start);
}

unwind::Frame frame_of_context(const void* context) {
  return host::frame_of(static_cast<const ucontext_t*>(context)->uc_mcontext);
}

}  // namespace cairn::runtime

[[gnu::noinline]] int cairn_backtrace(void** addresses, int capacity) {
  using namespace cairn::runtime;
  if (capacity <= 0) return 0;
  const Position caller = Position::of_caller();
  const Captured captured = capture(caller, {addresses, static_cast<std::size_t>(capacity)});
  asm volatile("");  // Not a tail call: see `of_caller`.
  return static_cast<int>(captured.count);
}
