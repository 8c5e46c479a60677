// What reading one function shows: about itself, and about each function that it calls. No
// convention is named here; verdict.hpp weighs these facts against the table.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "recognize/layout.hpp"
#include "recognize/rows.hpp"

namespace cairn::recognize {

// An instruction that tells something of a function: one of its own, or one of a caller's.
struct Clue {
  enum class Kind : std::uint8_t {
    reads_register,
    stores_register,
    passes_register,
    makes_room,
    saves_register,
    reads_stack,
    takes_address,
    returns,  // `number` is what it pops.
    sets_result,
    tail_call,
    caller_sets,
    caller_supplies,
    caller_removes,
    caller_restores,
    caller_reads_result,
    in_table,  // `address` is the place of a pointer to the function.
  };

  std::uint64_t address = 0;
  Kind kind;
  Register which = Register::none;
  std::uint32_t number = 0;  // Bytes, or an offset among the stack arguments.
};

// Code that a compiler calls to do a part of a prologue or an epilogue.
enum class Helper : std::uint8_t {
  none,
  makes_frame,    // __SEH_prolog4, __EH_prolog3
  ends_frame,     // __SEH_epilog4, __EH_epilog3
  allocates,      // 32-bit __chkstk and _alloca_probe lower the stack pointer by eax.
  probes,         // 64-bit __chkstk and ___chkstk_ms only touch the pages.
  finds_address,  // __x86.get_pc_thunk
};

struct Facts {
  bool is_known = false;

  // Registers whose value at entry...
  RegisterSet used = 0;         // is an argument;
  RegisterSet maybe_used = 0;   // is read, but perhaps only as a compiler's "any value will do";
  RegisterSet spilled = 0;      // is stored in the frame, and not so as to give it back;
  RegisterSet saved = 0;        // is stored, and given back;
  RegisterSet clobbered = 0;    // may be gone when it returns;
  RegisterSet overwritten = 0;  // is gone, and not just by what an unknown callee is allowed.

  // Registers that hold something of the function's making at every return, and of those, the ones
  // that it sets and never reads, at some return and at all.
  RegisterSet defined = 0;
  RegisterSet left = 0;
  RegisterSet always_left = 0;
  RegisterSet always_prepared = 0;      // Set just before every return, and not even compared.
  bool passes_result_on = false;        // From a callee that cannot be read.
  bool returns_first_argument = false;  // As the address of a result that it has filled.

  std::optional<std::uint32_t> pops = {};
  std::uint32_t stack_end = 0;  // Of the arguments that it touches, shadow space included.
  std::uint32_t named_end = 0;  // The same, less those that it reaches only through a pointer.
  std::optional<std::uint32_t> address_taken = {};  // The highest argument's that it takes.
  std::uint64_t words_used = 0;                     // One bit for each word of the stack arguments.
  bool reads_stack_words = false;                   // Not only doubles.
  bool writes_shadow_space = false;
  bool passes_address_first = false;  // That address is some call's first argument.
  bool reads_vector_count = false;    // In al, as System V's variadic functions do.
  bool steps_through_arguments = false;
  bool stores_address = false;  // In its frame, as `va_start` does.
  bool reads_segment = false;   // As only code that records a crash does.
  bool is_trivial = false;      // It calls nothing, and touches no global.

  Helper helper = Helper::none;
  std::vector<isa::x86::Instruction> helper_code = {};  // Of one that makes or ends a frame.
  RoutineId leads_to = no_routine;                      // It is a thunk: nothing but a jump.

  std::vector<AddressRange> prologue = {};
  std::vector<AddressRange> epilogue = {};
  std::vector<Clue> clues = {};
};

// A call or tail call.
struct Site {
  std::uint64_t address = 0;
  RoutineId caller = no_routine;
  RoutineId callee = no_routine;  // Past any thunks.

  // Registers, as the callee finds them.
  std::uint32_t prepared = 0;   // Set just before, and read by nothing else.
  std::uint32_t untouched = 0;  // As the caller got them.
  std::uint32_t maybe_untouched = 0;
  std::uint32_t garbage = 0;  // Left by an earlier call.

  // One bit for each word from the stack pointer up.
  std::uint64_t pushed = 0;
  std::uint64_t written = 0;
  std::int32_t depth = 0;

  std::uint32_t removed = 0;      // By the caller, just after.
  std::uint32_t pops = 0;         // By the callee, as the caller's stack depth implies.
  std::uint16_t cleanup = 0;      // From the call to the instruction that shows either.
  std::uint16_t result_read = 0;  // From the call to the first read of a result.
  RegisterSet results = 0;
  bool is_pop_certain = false;
  bool is_tail = false;
};

// All that is known of a program, by RoutineId.
struct Knowledge {
  explicit Knowledge(const object::ObjectFile& file) : layout(file), rows(layout.code) {}

  Layout layout;
  Rows rows;
  std::vector<Facts> facts;
  std::vector<Site> sites;
};

}  // namespace cairn::recognize
