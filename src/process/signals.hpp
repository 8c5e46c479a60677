// Which signals end a program, and why one did, in words.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <string>

#include "base/address.hpp"

namespace cairn::process {

// "SIGSEGV".
std::string signal_name(int signal);

// Whether delivering `signal` to `thread` now would end its process.
bool would_be_fatal(pid_t thread, int signal);

// What is known about the thread that a signal struck.
struct Scene {
  pid_t process = 0;
  std::uint64_t pc = 0;
  std::uint64_t stack_pointer = 0;
  AddressRange stack;  // The mapping that holds its outermost frame; empty when none does.
  std::size_t depth = 0;
};

// Such as "access through a null pointer (address 0x8)".
std::string explain_signal(const siginfo_t& signal, const Scene& scene);

}  // namespace cairn::process
