// The hook on starting a thread, for a static link in which another definition wins.
#include "runtime/hooks/hooks.hpp"

using namespace cairn::runtime;

extern "C" {

CreateThread __real_pthread_create;

int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                          void* (*routine)(void*), void* argument) {
  return create_thread(__real_pthread_create, thread, attributes, routine, argument);
}
}
