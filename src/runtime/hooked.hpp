// What the library offers to the hooks in hooks/, which are linked into the program itself even
// when the library is shared.
#pragma once

#include <cairn/crash.hpp>
#include <cairn/trace.hpp>

#include <exception>
#include <typeinfo>

#include "runtime/quick_walk.hpp"

namespace cairn::runtime {

using Destructor = void (*)(void*);

enum class Birth : bool { made, thrown };

// Keeps the stack from `site` until the exception is destroyed, which it learns by returning a
// destructor to be used instead of the exception's own.
CAIRN_EXPORT Destructor note_exception(void* object, Destructor destructor, Birth birth,
                                       const Position& site) noexcept;
CAIRN_EXPORT Trace site_of_exception(const void* object) noexcept;

// What a thread was asked to run. It waits at the foot of the signal stack that the thread will
// get.
struct SignalStack {
  void* free_list_link;
  void* (*routine)(void*);
  void* argument;
};

// Null when memory is exhausted.
CAIRN_EXPORT SignalStack* take_signal_stack() noexcept;
CAIRN_EXPORT void give_back(SignalStack* stack) noexcept;

// The calling thread has it until it exits, unless it has a signal stack already. Null is ignored.
CAIRN_EXPORT void adopt(SignalStack* stack) noexcept;

// The library links no C++ runtime of its own: a preloaded one must use whichever the program has.
struct CxxRuntime {
  std::terminate_handler (*set_terminate)(std::terminate_handler);
  std::exception_ptr (*current_exception)();
  std::type_info* (*current_exception_type)();
};

CAIRN_EXPORT void handle_signals(const CrashOptions& options) noexcept;
CAIRN_EXPORT void handle_terminate(const CxxRuntime& runtime) noexcept;

}  // namespace cairn::runtime
