// From a stopped thread's registers to its frames, in two steps. Only the walk needs the process,
// so it can be let go or killed before the slower naming starts.
#pragma once

#include <cairn/frame.hpp>
#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/memory.hpp"
#include "process/modules.hpp"
#include "symbols/places.hpp"
#include "unwind/walk.hpp"

namespace cairn::process {

struct WalkedFrame {
  CodeAddress address;
  const LoadedModule* module = nullptr;
  bool is_signal_frame = false;
  std::uint64_t stack_pointer = 0;
};

struct WalkedStack {
  pid_t thread = 0;
  std::string name;
  std::vector<WalkedFrame> frames;  // Innermost first; at least one.
  unwind::Stop stop = unwind::Stop::outermost;
  std::uint64_t outermost_stack_pointer = 0;
  symbols::Place place;  // When the thread is at a breakpoint.
};

WalkedStack walk_stack(const unwind::Machine& machine, const unwind::Frame& innermost,
                       Modules& modules, Memory& memory);

// Its text lives as long as the Modules that the stack was walked in.
struct ThreadStack {
  pid_t id = 0;
  std::string name;
  std::vector<Frame> frames;    // Innermost first, inlined calls too, up to `main`.
  std::string_view ends_early;  // Why frames are missing. Empty when none are.
};

struct Stacks {
  std::vector<ThreadStack> threads;
  std::vector<std::string> notes;  // What made the frames poorer, once for each module.
};

Stacks resolve_stacks(const std::vector<WalkedStack>& walked);

}  // namespace cairn::process
