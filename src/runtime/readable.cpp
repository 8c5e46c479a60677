#include "runtime/readable.hpp"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "base/bytes.hpp"
#include "runtime/keep.hpp"

namespace cairn::runtime {
namespace {

// A gap wider than the usual limit of a whole stack is not worth crossing page by page.
constexpr std::uint64_t widest_gap = std::uint64_t{8} << 20;

// An address in the calling thread's stack mapping, above all of its frames. The kernel puts
// AT_RANDOM's bytes there, and the C library puts the descriptor of each thread that it starts.
std::uint64_t above_all_frames() {
  return gettid() == getpid() ? getauxval(AT_RANDOM) : pthread_self();
}

}  // namespace

// The kernel copies the new mask before it looks at the first argument, so this changes nothing,
// and fails in one of two ways. Every sandbox allows the call, as every threaded program makes it.
bool is_readable(std::uint64_t address) {
  constexpr long no_such_operation = -1;
  constexpr long mask_size = 8;
  const KeepErrno keep;
  return syscall(SYS_rt_sigprocmask, no_such_operation, page_of(address), nullptr, mask_size) !=
             0 &&
         errno == EINVAL;
}

std::uint64_t extend_readable(std::uint64_t end, std::uint64_t wanted) {
  if (wanted - end > widest_gap) return end;
  while (end < wanted && is_readable(end)) end = page_of(end) + page_size;
  return end;
}

bool ThreadStack::reach_down_to(std::uint64_t stack_pointer) {
  if (top_ == 0) top_ = above_all_frames();
  const std::uint64_t known = std::min(lowest_seen_, top_);
  if (stack_pointer <= floor_ || stack_pointer >= known) return false;
  // Upward, because touching the pages below the first thread's stack would make it grow.
  const std::uint64_t start = page_of(stack_pointer);
  const std::uint64_t end = extend_readable(start, known);
  if (end < known) {
    if (end > start) floor_ = end;
    return false;
  }
  std::atomic_signal_fence(std::memory_order_release);
  lowest_seen_ = start;
  return true;
}

}  // namespace cairn::runtime
