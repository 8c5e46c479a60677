// Which memory can be read without a fault.
//
// A corrupt stack can lead anywhere, and only the kernel knows what is mapped. Asking it costs as
// much as a whole capture, so each thread remembers the part of its own stack that it has seen.
// A fiber's stack or an alternate signal stack may be unmapped later, and is asked about each time.
#pragma once

#include <cstdint>

#include "base/address.hpp"

namespace cairn::runtime {

// No machine has smaller pages.
constexpr std::uint64_t page_size = 4096;

constexpr std::uint64_t page_of(std::uint64_t address) { return address & ~(page_size - 1); }

// Asks the kernel about the page that holds `address`.
bool is_readable(std::uint64_t address);

// How far toward `wanted` the readable memory that ends at `end` goes on.
std::uint64_t extend_readable(std::uint64_t end, std::uint64_t wanted);

// Reads a word of a stack, where a sanitizer may object to what an old frame left.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] inline std::uint64_t peek(
    std::uint64_t address) {
  using Word [[gnu::may_alias, gnu::aligned(1)]] = std::uint64_t;
  return *reinterpret_cast<const Word*>(address);
}

class ThreadStack {
 public:
  // Whether `stack_pointer` is in the stack that this thread started on. If so, all from there to
  // `top()` is readable for as long as the thread lives.
  bool holds(std::uint64_t stack_pointer) {
    return seen().contains(stack_pointer) || reach_down_to(stack_pointer);
  }

  std::uint64_t top() const { return top_; }
  AddressRange seen() const { return {lowest_seen_, top_}; }

 private:
  bool reach_down_to(std::uint64_t stack_pointer);

  std::uint64_t lowest_seen_ = UINT64_MAX;
  std::uint64_t top_ = 0;
  std::uint64_t floor_ = 0;  // The stack ends somewhere above this.
};

// With the other models, a library's first use of a thread-local variable calls malloc.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadStack thread_stack;

}  // namespace cairn::runtime
