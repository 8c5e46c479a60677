// Which signals end a program, and why one did, in words.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <string>

#include "symbols/signal_text.hpp"

namespace cairn::process {

// "SIGSEGV".
std::string signal_name(int signal);

// Whether delivering `signal` to `thread` now would end its process.
bool would_be_fatal(pid_t thread, int signal);

using symbols::Scene;

// Such as "access through a null pointer (address 0x8)".
std::string explain_signal(const siginfo_t& signal, const Scene& scene);

}  // namespace cairn::process
