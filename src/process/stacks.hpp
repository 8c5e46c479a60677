// From a stopped thread's registers to its frames, in two steps. Only the walk needs the process,
// so it can be let go or killed before the slower naming starts.
#pragma once

#include <cairn/frame.hpp>
#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/memory.hpp"
#include "process/modules.hpp"
#include "symbols/places.hpp"
#include "symbols/signal_text.hpp"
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
  std::vector<WalkedFrame> frames;  // Innermost first. None for a thread that would not stop.
  unwind::Stop stop = unwind::Stop::outermost;
  std::uint64_t outermost_stack_pointer = 0;
  symbols::Place place;  // When the thread is at a breakpoint.

  // What it takes to read variables: where the walk began, and the thread's NT_PRFPREG registers.
  const unwind::Machine* machine = nullptr;
  unwind::Frame innermost;
  std::vector<std::uint8_t> floating_registers;
};

WalkedStack walk_stack(const unwind::Machine& machine, const unwind::Frame& innermost,
                       Modules& modules, Memory& memory);

// Walks it again, with each frame's registers, until `visit` returns false.
void revisit_stack(const WalkedStack& stack, Modules& modules, Memory& memory,
                   const std::function<bool(unwind::Walk&)>& visit);

// A parameter or local variable, as text.
struct Local {
  enum class State : std::uint8_t { known, not_set, optimised_out };

  std::string_view name;
  std::string type;
  bool is_parameter = false;
  State state = State::known;
  std::string value;
  std::optional<std::uint64_t> address;
};

// Of the thread that a signal struck.
symbols::Scene scene_of(const WalkedStack& stack, pid_t process, const Modules& modules);

// Its text lives as long as the Modules that the stack was walked in.
struct ThreadStack {
  pid_t id = 0;
  std::string name;
  std::vector<Frame> frames;    // Innermost first, inlined calls too, up to `main`.
  std::string_view ends_early;  // Why frames are missing. Empty when none are.

  // By the frame's number, when they were asked for and its function has debug information.
  std::map<std::size_t, std::vector<Local>> locals = {};
};

struct Stacks {
  std::vector<ThreadStack> threads;
  std::vector<std::string> notes;  // What made the frames poorer, once for each module.
};

Stacks resolve_stacks(const std::vector<WalkedStack>& walked);

}  // namespace cairn::process
