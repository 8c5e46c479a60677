#include "record/ending.hpp"

#include <algorithm>

#include "base/failure.hpp"

namespace cairn::record {
namespace {

using process::WalkedFrame;

std::string name_of(const WalkedFrame& frame) {
  if (frame.module != nullptr && frame.module->symbolizer != nullptr) {
    symbols::Symbolizer& symbolizer = *frame.module->symbolizer;
    const auto calls = symbolizer.calls_at(frame.address.for_lookup() - frame.module->bias);
    if (!calls.empty()) return std::string(symbolizer.frame_of(calls.back()).function);
  }
  return concatenate("0x", Hex{frame.address.value()});
}

// The middle of the stack is far from both the calls that led in and those that ran out of room.
std::string explain_recursion(const process::WalkedStack& stack, const process::Modules& modules) {
  constexpr std::size_t longest_cycle = 64;
  const std::span<const WalkedFrame> outer =
      std::span(stack.frames).subspan(stack.frames.size() / 2);
  const auto window = outer.first(std::min(outer.size(), longest_cycle + 1));
  const auto again =
      std::ranges::find(window.subspan(1), outer.front().address, &WalkedFrame::address);
  const process::Mapping* mapping = modules.mapping_at(stack.outermost_stack_pointer);
  if (again == window.end() || mapping == nullptr) return {};

  const auto length = static_cast<std::size_t>(again - window.begin());
  std::string cycle = name_of(*again);
  for (std::size_t index = length; index-- > 0;) cycle += " -> " + name_of(outer[index]);
  return concatenate("The cycle is ", cycle, ", at ",
                     (again->stack_pointer - outer.front().stack_pointer) / length,
                     " bytes a frame", length > 1 ? " on average" : "", ". It reached a depth of ",
                     stack.frames.size(), ", and the stack's limit is ",
                     mapping->addresses.size() / 1024, " KB.");
}

}  // namespace

Outcome end_by_signal(const process::Event& fatal_signal, const process::Launch& launch,
                      process::Tracee& tracee, process::Modules& modules) {
  process::StackTaker taker(launch, tracee, modules);
  Outcome outcome{.stop = taker.at_signal(fatal_signal)};
  // Killing it would kill its children too, which outlive it when it is not traced.
  for (const pid_t thread : tracee.threads()) tracee.set_pace(thread, process::Pace::free);
  while (tracee.run().kind != process::Event::Kind::ended) {
  }
  outcome.stop.stacks = resolve_stacks(taker.stacks);
  if (outcome.stop.cause.starts_with("stack overflow") && !taker.stacks.empty()) {
    std::string recursion = explain_recursion(taker.stacks.front(), modules);
    if (!recursion.empty()) outcome.details.push_back(std::move(recursion));
  }
  return outcome;
}

Outcome end_by_interrupt(int signal, const process::Launch& launch, process::Tracee& tracee,
                         process::Modules& modules) {
  process::StackTaker taker(launch, tracee, modules);
  Outcome outcome{.stop = {.reason = process::Stop::Reason::interrupt, .signal = signal}};
  try {
    taker.at_interrupt(signal);
  } catch (const Interrupted&) {
    // Asked twice, as `timeout` asks, it keeps the trace and goes without the remaining stacks.
    outcome.advice.emplace_back("interrupted again, so some stacks are missing");
  }
  outcome.stop.stacks = resolve_stacks(taker.stacks);
  return outcome;
}

}  // namespace cairn::record
