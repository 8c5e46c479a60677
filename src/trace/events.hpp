// What happened, in order. One model serves native steps, native calls and RISC-V runs.
//
// Calls and their ends are always there. A trace with steps has the rest too: a Step is followed
// by all that it did, up to the next Step. So `call` is a Step, its changes, and then a Call; and
// a library function is a Call, its changes and output, and a Return, all within its caller's step.
// Events before a thread's first Step give the state that it starts in.
//
// Every register and byte is unknown until an event says otherwise. Views in events are valid only
// until the next one is read. Trace files store the numbers of enumerators and of alternatives.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/bytes.hpp"
#include "trace/catalog.hpp"

namespace cairn::trace {

struct Extent {
  std::uint64_t address = 0;
  Bytes bytes;
};

// Arguments or a result, as they were at the time.
struct Values {
  // For each parameter, or for the result, its bytes as they would lie in memory; for a reference
  // they are the address. Empty for one that is unknown. Missing ones at the end are unknown too.
  std::span<const Bytes> contents;

  // The memory that they lead to and that showing them takes, such as a string's characters.
  std::span<const Extent> reached;
};

enum class Arrival : std::uint8_t {
  call,
  tail_call,  // The function that jumped stays open, and its Return follows this one's at once.
  signal,     // A signal or trap handler.
  earlier,    // It was already running when the recording began.
};

struct Call {
  FunctionId function = 0;
  Arrival arrival = Arrival::call;
  std::uint64_t return_address = 0;  // 0 when unknown.
  std::uint64_t time = 0;            // In nanoseconds from the start, in a trace that has times.
  Values arguments = {};

  // In a trace with steps: the stack pointer just before the call instruction, and how many bytes
  // of arguments lie from there up.
  std::uint64_t frame_address = 0;
  std::uint32_t stack_bytes = 0;
};

// Ends the thread's innermost open call.
struct Return {
  std::uint64_t time = 0;
  Values result = {};
};

// The same, by an exception, a longjmp, or the end of the thread.
struct Unwind {
  std::uint64_t time = 0;
};

struct Step {
  InstructionId instruction = 0;
};

struct RegisterChange {
  RegisterId id = 0;
  Bytes value;  // All of it; or empty, when it holds what user code has not been handed.
};

enum class Access : std::uint8_t {
  written,  // By this step or library call, perhaps with what was there already.
  seen,     // It was there before, and is now known.
};

struct MemoryChange {
  Access access = Access::written;
  Extent extent;
};

// Bytes that may have changed, to something that user code has not been handed.
struct MemoryLost {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
};

enum class Home : std::uint8_t { out_of_scope, optimised_out, memory, elsewhere };

// Where a variable now is. Unless global, it belongs to the thread's innermost open call.
struct Placement {
  VariableId variable = 0;
  Home home = Home::out_of_scope;
  abi::TypeId type = abi::void_type;  // A variable-length array's differs from call to call.
  std::uint64_t address = 0;          // In memory.
  RegisterId in_register = none;      // Elsewhere: the register, when it is just one,
  Bytes contents = {};                // and the value.
};

struct Output {
  std::uint32_t descriptor = 1;
  Bytes bytes;
};

enum class Remark : std::uint8_t {
  explanation,  // Of the step, such as what an environment call did.
  finding,      // A broken rule, or an overwritten return address.
  recording,    // About the recording itself, such as that it stopped.
};

struct Note {
  Remark remark = Remark::explanation;
  std::string_view rule;  // A finding's.
  std::string_view text;
};

using Event = std::variant<Call, Return, Unwind, Step, RegisterChange, MemoryChange, MemoryLost,
                           Placement, Output, Note>;

enum class Cause : std::uint8_t { cut_short, exit, signal, fault, interrupt, limit };

struct Ending {
  Cause cause = Cause::cut_short;  // That is, the recorder died, or the file was truncated.
  std::uint32_t status = 0;        // The exit status or the signal.

  // In words, with the stack after a crash. It may have several lines.
  std::string explanation = {};
};

}  // namespace cairn::trace
