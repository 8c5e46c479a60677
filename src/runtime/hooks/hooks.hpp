// The hooks, and the parts of the public interface that need them. They are an archive of their
// own, so the linker takes each only for a program that uses it.
//
// In a dynamic link, a hook is a weak definition of the function, which comes before the shared
// library's own. In a static link the real definition wins, and `--wrap` leads calls to the hook.
//
// A hook ends in a tail call, so that it is in no stack and no exception has to unwind it.
#pragma once

#include <pthread.h>

#include "runtime/hooked.hpp"

namespace cairn::runtime {

// __cxa_throw does not return, but a compiler that knew that would make no tail call.
using Throw = void(void* object, std::type_info* type, Destructor destructor);
using InitException = void*(void* object, std::type_info* type, Destructor destructor);
using CreateThread = int(pthread_t* thread, const pthread_attr_t* attributes,
                         void* (*routine)(void*), void* argument);

struct Throwers {
  Throw* throw_exception = nullptr;
  InitException* init_exception = nullptr;
};

// The real functions of the C++ runtime that `type` belongs to.
const Throwers& throwers_for(const std::type_info* type);

int create_thread(CreateThread* real, pthread_t* thread, const pthread_attr_t* attributes,
                  void* (*routine)(void*), void* argument);

// To call one of these is to link that hook.
void link_throw_hook();
void link_thread_hook();

// The hooks refer to the library weakly. So a program that names __cxa_throw or pthread_create
// itself, and never asks for a throw site or a crash report, gets hooks that only pass the call on.
[[gnu::weak]] Destructor note_exception(void*, Destructor, Birth, const Position&) noexcept;

// For a hook to inline, as the site is the hook's caller.
[[gnu::always_inline]] inline Destructor noted(void* object, Destructor destructor, Birth birth) {
  if (note_exception == nullptr) return destructor;
  return note_exception(object, destructor, birth, Position::of_caller());
}

}  // namespace cairn::runtime
