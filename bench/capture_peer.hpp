// libunwind's unw_backtrace. Linking that library would replace the C++ runtime's unwinder too.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

using Backtrace = int (*)(void** addresses, int capacity);

inline Backtrace load_libunwind() {
  void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    std::exit(1);
  }
  return reinterpret_cast<Backtrace>(dlsym(library, "unw_backtrace"));
}

struct Stack {
  std::array<void*, 256> addresses;
  int size;

  void take(Backtrace backtrace) {
    size = backtrace(addresses.data(), static_cast<int>(addresses.size()));
  }

  // The first address is that of the call to the unwinder itself.
  bool has_callers_of(const Stack& other) const {
    return size == other.size && size > 0 &&
           std::equal(addresses.begin() + 1, addresses.begin() + size, other.addresses.begin() + 1);
  }
};
