// Runs a program to a place or to its end, and takes every thread's stack there.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "process/child.hpp"
#include "process/modules.hpp"
#include "process/stacks.hpp"
#include "process/where.hpp"

namespace cairn::process {

struct Goal {
  Where where;
  std::uint64_t hit = 1;
};

struct Stop {
  enum class Reason : std::uint8_t {
    place,
    signal,     // A fatal one. SIGKILL leaves no stacks.
    interrupt,  // Cairn itself got `signal`.
    exit,       // It leaves no stacks.
    snapshot,   // Of `process`, which was running.
  };

  Reason reason = Reason::exit;
  int signal = 0;
  int exit_status = 0;
  pid_t process = 0;
  std::string cause;  // Of a fatal signal, in words.
  Stacks stacks;      // The stopped thread first.

  // Why the goal was not reached, when there was one.
  std::optional<std::string> miss;
};

// Adds to the stacks what only the stopped program's memory can tell.
using Inspect = void (*)(Stacks& stacks, const std::vector<WalkedStack>& walked, Modules& modules,
                         Memory& memory);

// The program is gone when this returns. The stacks' text lives as long as `modules`. Throws
// Interrupted when Cairn is told to end, though for Ctrl-C it first shows where the program was.
Stop run_to_stop(const Launch& launch, const std::optional<Goal>& goal, Modules& modules,
                 Inspect inspect = nullptr);

}  // namespace cairn::process
