// Reports of crashes and uncaught exceptions.
#ifndef CAIRN_CRASH_HPP
#define CAIRN_CRASH_HPP

#include <cairn/export.h>
#include <cairn/style.hpp>

namespace cairn {

struct CrashOptions {
  int descriptor = 2;  // Where reports go. It must stay open.

  // How long finding names and lines may take. After that the report has raw addresses instead.
  unsigned milliseconds = 5000;

  Style style = {};
};

// From now on SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT and uncaught exceptions are
// reported. Any earlier handler then runs, and the process dies by the original signal. Failed
// CAIRN_ASSERTs use the same options. Calling it again changes the options, and goes in front of
// any handler that was installed meanwhile.
//
// It reads no file. Call it from one thread at a time, and not in a signal handler.
CAIRN_EXPORT void install_crash_handler(const CrashOptions& options = {}) noexcept;

}  // namespace cairn

#endif
