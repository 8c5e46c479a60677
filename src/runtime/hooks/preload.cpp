// libcairn-preload.so: the crash handler and the hooks, for a program that was built without them.
//
// It needs no C++ runtime, so a C program does not get one. Such a program may load one later, with
// a plugin and out of sight of RTLD_NEXT; the type of the first exception then leads to it.
#include <dlfcn.h>

#include <atomic>
#include <cstdlib>

#include "runtime/hooks/hooks.hpp"
#include "runtime/modules.hpp"
#include "runtime/shared_table.hpp"

// Null unless the program starts with a C++ runtime.
extern "C" [[gnu::weak]] CAIRN_EXPORT void __cxa_rethrow();

// AddressSanitizer would refuse to start behind any other library. The hooks do pass calls on to
// it.
extern "C" CAIRN_EXPORT const char* __asan_default_options() { return "verify_asan_link_order=0"; }

namespace cairn::runtime {

namespace {

constinit Throwers at_start;
constinit SharedTable<Throwers, 2> loaded_later;

template <typename Function>
void find(Function*& function, void* library, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr) dlerror();
}

Throwers take_up_runtime(void* library) {
  CxxRuntime cxx{};
  find(cxx.set_terminate, library, "_ZSt13set_terminatePFvvE");
  find(cxx.current_exception, library, "_ZSt17current_exceptionv");
  find(cxx.current_exception_type, library, "__cxa_current_exception_type");
  static constinit std::atomic<bool> has_handler = false;
  const bool is_whole = cxx.set_terminate != nullptr && cxx.current_exception != nullptr &&
                        cxx.current_exception_type != nullptr;
  if (is_whole && !has_handler.exchange(true)) handle_terminate(cxx);

  Throwers throwers;
  find(throwers.throw_exception, library, "__cxa_throw");
  find(throwers.init_exception, library, "__cxa_init_primary_exception");
  return throwers;
}

// A type_info's vtable is in the runtime. That library is never closed, so the answer holds.
const Throwers& loaded_with(const std::type_info* type) {
  const LoadedModule* module = module_at(load<std::uint64_t>(type));
  const auto key = reinterpret_cast<std::uintptr_t>(module);
  const Throwers* known = loaded_later.find(key, [](const Throwers&) { return true; });
  if (known != nullptr) return *known;
  const bool is_library = module != nullptr && module->kind != LoadedModule::Kind::program;
  void* library =
      is_library ? dlopen(module->loader_name.data(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  known = loaded_later.add(key, take_up_runtime(library != nullptr ? library : RTLD_NEXT));
  if (known == nullptr) std::abort();
  return *known;
}

[[gnu::constructor]] void start() {
  CrashOptions options;
  if (const char* limit = secure_getenv("CAIRN_REPORT_MS")) {
    char* end = nullptr;
    const unsigned long number = std::strtoul(limit, &end, 10);
    if (end != limit && *end == '\0' && number <= UINT32_MAX) {
      options.milliseconds = static_cast<unsigned>(number);
    }
  }
  handle_signals(options);
  if (__cxa_rethrow != nullptr) at_start = take_up_runtime(RTLD_NEXT);
}

}  // namespace

const Throwers& throwers_for(const std::type_info* type) {
  return at_start.throw_exception != nullptr ? at_start : loaded_with(type);
}

}  // namespace cairn::runtime
