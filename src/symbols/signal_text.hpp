// Why a signal struck, in words. The crash handler and the command explain through this alone.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>

#include "base/address.hpp"
#include "base/text.hpp"

namespace cairn::symbols {

// What is known about the thread that a signal struck.
struct Scene {
  pid_t process = 0;
  std::uint64_t pc = 0;
  std::uint64_t stack_pointer = 0;
  AddressRange stack;  // The mapping that holds its outermost frame; empty when none does.
  std::size_t depth = 0;
  bool address_is_readable = false;  // The signal's address is known to be.
};

// "SIGSEGV".
void append_signal_name(Text& text, int signal);

// Such as "access through a null pointer, at address 0x8".
void append_cause(Text& text, const siginfo_t& signal, const Scene& scene);

}  // namespace cairn::symbols
