// Taking a Trace. Resolving is in another file, so that a program that only captures links less.
#include <cairn/trace.hpp>

#include <algorithm>
#include <array>

#include "runtime/capture.hpp"
#include "runtime/origin.hpp"
#include "runtime/pool.hpp"

namespace cairn {
namespace {

using namespace runtime;

detail::SharedBytes with_origins(std::span<void*> addresses, std::span<bool> is_exact) {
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

}  // namespace

[[gnu::noinline]] Trace Trace::current(std::size_t skip, std::size_t depth) noexcept {
  const Position caller = Position::of_caller(__builtin_frame_address(0));
  const std::size_t wanted = skip + std::min(depth, SIZE_MAX - skip);
  Trace trace;

  // False when the stack is deeper than `addresses`, and more of it is wanted.
  const auto try_with = [&](std::span<void*> addresses, std::span<bool> is_exact) {
    addresses = addresses.first(std::min(addresses.size(), wanted));
    std::fill(is_exact.begin(), is_exact.end(), false);
    const auto [count, stop] = capture(caller, addresses, is_exact);
    const std::size_t skipped = std::min(skip, count);
    trace.bytes_ = with_origins(addresses.first(count).subspan(skipped), is_exact.subspan(skipped));
    trace.why_incomplete_ = stop == unwind::Stop::outermost ? "" : unwind::explain(stop);
    if (trace.bytes_.data() == nullptr) trace.why_incomplete_ = out_of_memory.cause;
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

}  // namespace cairn
