// Taking a Trace. Resolving is in another file, so that a program that only captures links less.
#include <cairn/trace.hpp>

#include <algorithm>
#include <array>

#include "runtime/capture.hpp"
#include "runtime/origin.hpp"
#include "runtime/pool.hpp"
#include "runtime/this_process.hpp"

namespace cairn {
namespace {

using namespace runtime;

detail::SharedBytes with_origins(std::span<void* const> addresses, std::span<bool> is_exact) {
  detail::SharedBytes bytes(addresses.size() * (sizeof(std::uintptr_t) + sizeof(Origin)));
  auto* words = static_cast<std::uintptr_t*>(bytes.data());
  if (words == nullptr) return bytes;
  const LoadedModule* module = nullptr;
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    words[index] = reinterpret_cast<std::uintptr_t>(addresses[index]);
    const CodeAddress address = is_exact[index] ? CodeAddress::instruction(words[index])
                                                : CodeAddress::return_address(words[index]);
    if (module == nullptr || !module->range.contains(address.for_lookup())) {
      module = module_at(address.for_lookup());
    }
    new (&words[addresses.size() + index]) Origin(module, address);
  }
  return bytes;
}

template <typename Start>
Trace take(const Start& start, std::size_t skip, std::size_t depth) {
  const std::size_t wanted = skip + std::min(depth, SIZE_MAX - skip);
  Trace trace;
  detail::SharedBytes& bytes = detail::Access::bytes(trace);
  std::string_view& why_incomplete = detail::Access::why_incomplete(trace);

  // False when the stack is deeper than `addresses`, and more of it is wanted.
  const auto try_with = [&](std::span<void*> addresses, std::span<bool> is_exact) {
    addresses = addresses.first(std::min(addresses.size(), wanted));
    std::fill(is_exact.begin(), is_exact.end(), false);
    const auto [count, stop] = capture(start, addresses, is_exact);
    const std::size_t skipped = std::min(skip, count);
    bytes = with_origins(addresses.first(count).subspan(skipped), is_exact.subspan(skipped));
    why_incomplete = stop == unwind::Stop::outermost ? "" : unwind::explain(stop);
    if (bytes.data() == nullptr) why_incomplete = out_of_memory.cause;
    return stop != unwind::Stop::too_deep || count == wanted;
  };

  constexpr std::size_t usual_depth = 128;
  std::array<void*, usual_depth> addresses;
  std::array<bool, usual_depth> is_exact;
  bool is_done = try_with(addresses, is_exact);
  for (std::size_t capacity = 8 * usual_depth; !is_done; capacity *= 8) {
    const Scratch<void*> more_addresses(capacity);
    const Scratch<bool> more_is_exact(capacity);
    is_done =
        more_addresses.empty() || more_is_exact.empty() || try_with(more_addresses, more_is_exact);
  }
  return trace;
}

// Only a frame that has no quick rule can be the trampoline that a signal handler returns to.
bool returns_from_signal(std::uint64_t address) {
  const Position position{.return_address = address};
  if (QuickWalk(position, 0).rule().kind() != QuickRule::Kind::general) return false;
  ThisProcess process;
  return unwind::Walk(host::machine, process, {.address = CodeAddress::return_address(address)})
      .is_signal_frame();
}

}  // namespace

Trace runtime::trace_from(const Position& start, std::size_t skip, std::size_t depth) {
  return take(start, skip, depth);
}

[[gnu::noinline]] Trace Trace::current(std::size_t skip, std::size_t depth) noexcept {
  Trace trace = take(Position::of_caller(), skip, depth);
  asm volatile("");  // Not a tail call: see `of_caller`.
  return trace;
}

Trace Trace::from_context(const void* context, std::size_t skip, std::size_t depth) noexcept {
  return take(frame_of_context(context), skip, depth);
}

Trace Trace::from_addresses(void* const* addresses, std::size_t count) noexcept {
  const Scratch<bool> is_exact(count);
  bool was_interrupted = false;
  for (std::size_t index = 0; index < is_exact.size(); ++index) {
    const bool is_trampoline =
        !was_interrupted && returns_from_signal(reinterpret_cast<std::uintptr_t>(addresses[index]));
    is_exact[index] = std::exchange(was_interrupted, is_trampoline) || is_trampoline;
  }
  Trace trace;
  trace.bytes_ = with_origins({addresses, is_exact.size()}, is_exact);
  if (trace.size() != count) trace.why_incomplete_ = out_of_memory.cause;
  return trace;
}

}  // namespace cairn
