// The hooks on starting a thread, which give it a signal stack before it runs.
#include <dlfcn.h>
#include <mqueue.h>
#include <threads.h>

#include <atomic>
#include <cerrno>

#include "runtime/hooks/hooks.hpp"

// In a static C library `pthread_create` is a weak alias of this, so the hook has taken its place.
extern "C" [[gnu::weak]] cairn::runtime::CreateThread __pthread_create;

namespace cairn::runtime {

[[gnu::weak]] SignalStack* take_signal_stack() noexcept;
[[gnu::weak]] void give_back(SignalStack* stack) noexcept;
[[gnu::weak]] void adopt(SignalStack* stack) noexcept;

[[gnu::weak]] CAIRN_EXPORT CreateThread hooked_create asm("pthread_create");
[[gnu::weak]] CAIRN_EXPORT int hooked_c11_create(thrd_t*, thrd_start_t, void*) asm("thrd_create");

namespace {

CreateThread* real_create() {
  // A weak reference links nothing from an archive, but this function starts threads.
  asm volatile("" : : "r"(mq_notify));
  static constinit std::atomic<CreateThread*> real = nullptr;
  if (__pthread_create != nullptr) return __pthread_create;
  if (real == nullptr) real = reinterpret_cast<CreateThread*>(dlsym(RTLD_NEXT, "pthread_create"));
  return real;
}

// Early, because dlsym waits for the loader's lock.
[[gnu::constructor(101)]] void find_real() { real_create(); }

// The handler may be installed from any thread, and the first has passed through no hook.
[[gnu::constructor]] void prepare_first_thread() {
  if (take_signal_stack != nullptr) adopt(take_signal_stack());
}

void* start(void* state) {
  auto* stack = static_cast<SignalStack*>(state);
  const auto routine = stack->routine;
  void* argument = stack->argument;
  adopt(stack);
  return routine(argument);
}

}  // namespace

int create_thread(CreateThread* real, pthread_t* thread, const pthread_attr_t* attributes,
                  void* (*routine)(void*), void* argument) {
  const bool is_wanted = take_signal_stack != nullptr && routine != start;
  SignalStack* stack = is_wanted ? take_signal_stack() : nullptr;
  if (stack == nullptr) return real(thread, attributes, routine, argument);
  stack->routine = routine;
  stack->argument = argument;
  const int error = real(thread, attributes, start, stack);
  if (error != 0) give_back(stack);
  return error;
}

int hooked_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                  void* argument) {
  return create_thread(real_create(), thread, attributes, routine, argument);
}

// The C library's own goes round the hook above. Its thrd_join takes the low half of the result.
int hooked_c11_create(thrd_t* thread, thrd_start_t routine, void* argument) {
  const auto as_posix = reinterpret_cast<void* (*)(void*)>(reinterpret_cast<void (*)()>(routine));
  const int error = hooked_create(thread, nullptr, as_posix, argument);
  if (error == 0) return thrd_success;
  return error == ENOMEM ? thrd_nomem : thrd_error;
}

void link_thread_hook() {}

}  // namespace cairn::runtime
