// A handler for an exhausted stack needs another stack to run on, and each thread needs its own.
// They are used again rather than unmapped, so most threads start with one system call more.
#include <pthread.h>
#include <sys/mman.h>

#include <csignal>

#include "runtime/free_list.hpp"
#include "runtime/hooked.hpp"
#include "runtime/keep.hpp"

namespace cairn::runtime {
namespace {

// The program's own SA_ONSTACK handlers will run here too. Only the pages that they touch cost.
constexpr std::size_t stack_size = std::size_t{256} << 10;
constexpr std::size_t guard_size = std::size_t{64} << 10;

constinit FreeList unused;
constinit pthread_once_t key_is_made = PTHREAD_ONCE_INIT;
constinit pthread_key_t key = 0;
constinit bool has_key = false;

void at_thread_exit(void* stack) {
  const stack_t none{.ss_flags = SS_DISABLE};
  stack_t before{};
  if (sigaltstack(&none, &before) != 0) return;
  if (before.ss_sp != static_cast<SignalStack*>(stack) + 1) sigaltstack(&before, nullptr);
  unused.push(stack);
}

// A library that holds this code may be unloaded before the threads end.
[[gnu::destructor]] void forget_key() {
  if (has_key) pthread_key_delete(key);
}

}  // namespace

SignalStack* take_signal_stack() noexcept {
  if (void* stack = unused.pop()) return static_cast<SignalStack*>(stack);
  const KeepErrno keep;
  void* memory = mmap(nullptr, guard_size + stack_size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  mprotect(memory, guard_size, PROT_NONE);
  return reinterpret_cast<SignalStack*>(static_cast<char*>(memory) + guard_size);
}

void give_back(SignalStack* stack) noexcept { unused.push(stack); }

void adopt(SignalStack* stack) noexcept {
  if (stack == nullptr) return;
  const KeepErrno keep;
  pthread_once(&key_is_made, [] { has_key = pthread_key_create(&key, at_thread_exit) == 0; });
  stack_t before{};
  const stack_t ours{.ss_sp = stack + 1, .ss_size = stack_size - sizeof *stack};
  const bool is_needed = sigaltstack(nullptr, &before) == 0 && (before.ss_flags & SS_DISABLE) != 0;
  if (!is_needed || sigaltstack(&ours, nullptr) != 0) return give_back(stack);
  if (has_key) pthread_setspecific(key, stack);
}

}  // namespace cairn::runtime
