// Installing the crash handler links both hooks.
#include <cxxabi.h>

#include "runtime/hooks/hooks.hpp"

namespace cairn {

void install_crash_handler(const CrashOptions& options) noexcept {
  runtime::link_throw_hook();
  runtime::link_thread_hook();
  runtime::handle_signals(options);
  runtime::handle_terminate({.set_terminate = std::set_terminate,
                             .current_exception = std::current_exception,
                             .current_exception_type = abi::__cxa_current_exception_type});
}

}  // namespace cairn
