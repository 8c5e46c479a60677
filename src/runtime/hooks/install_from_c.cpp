// The same as install.cpp, for a program that may have no C++ runtime.
#include <cairn/cairn.h>

#include "runtime/hooks/hooks.hpp"

namespace cairn::runtime {

// libstdc++ and libc++ spell these alike.
[[gnu::weak]] CAIRN_EXPORT std::terminate_handler set_terminate(std::terminate_handler) asm(
    "_ZSt13set_terminatePFvvE");
[[gnu::weak]] CAIRN_EXPORT std::exception_ptr current_exception() asm("_ZSt17current_exceptionv");
[[gnu::weak]] CAIRN_EXPORT std::type_info* current_type() asm("__cxa_current_exception_type");

}  // namespace cairn::runtime

void cairn_install_crash_handler() {
  using namespace cairn::runtime;
  link_throw_hook();
  link_thread_hook();
  handle_signals({});
  if (set_terminate != nullptr && current_exception != nullptr && current_type != nullptr) {
    handle_terminate({set_terminate, current_exception, current_type});
  }
}
