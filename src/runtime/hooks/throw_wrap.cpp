// The hooks on throwing, for a static C++ runtime.
#include "runtime/hooks/hooks.hpp"

using namespace cairn::runtime;

extern "C" {

Throw __real___cxa_throw;
[[gnu::weak]] InitException __real___cxa_init_primary_exception;  // libc++ has it from version 18.

void __wrap___cxa_throw(void* object, std::type_info* type, Destructor destructor) {
  __real___cxa_throw(object, type, noted(object, destructor, Birth::thrown));
}

void* __wrap___cxa_init_primary_exception(void* object, std::type_info* type,
                                          Destructor destructor) {
  return __real___cxa_init_primary_exception(object, type, noted(object, destructor, Birth::made));
}
}
