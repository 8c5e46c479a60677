// The real functions behind throw.cpp's hooks, in a program that is linked to its C++ runtime.
#include <dlfcn.h>

#include "runtime/hooks/hooks.hpp"

namespace cairn::runtime {
namespace {

constinit Throwers real;

// Early, because dlsym waits for the loader's lock.
[[gnu::constructor(101)]] void find_real() {
  real.throw_exception = reinterpret_cast<Throw*>(dlsym(RTLD_NEXT, "__cxa_throw"));
  real.init_exception =
      reinterpret_cast<InitException*>(dlsym(RTLD_NEXT, "__cxa_init_primary_exception"));
  dlerror();
}

}  // namespace

const Throwers& throwers_for(const std::type_info* /*type*/) {
  // A shared library's constructor may throw before the program's have run.
  if (real.throw_exception == nullptr) find_real();
  return real;
}

}  // namespace cairn::runtime
