// What is known of the registers and the stack at one point of a function, in terms of how they
// were at its entry.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "recognize/rows.hpp"

namespace cairn::recognize {

struct Value {
  enum class Kind : std::uint8_t {
    unknown,
    entry,           // What the one register in `origins` held at entry.
    first_argument,  // What the first word of the stack arguments held.
    constant,        // `number`
    import,          // The address of the routine `number`.
    stack,           // An address: `number` bytes into `frame`.
  };

  std::uint32_t origins = 0;  // The registers whose values at entry it may be, on some path.
  std::int32_t number = 0;

  // The last call that popped an unknown amount before a stack address was taken. See depth.hpp.
  std::uint16_t epoch = 0;

  // Frame 0 counts from the return address. Aligning the stack, or `alloca`, starts another.
  std::uint8_t frame = 0;
  Kind kind = Kind::unknown;

  bool is_stack() const { return kind == Kind::stack; }
  bool is_same(const Value& other) const {
    return kind == other.kind && origins == other.origins && number == other.number &&
           frame == other.frame;
  }

  // Wraps, as hostile code may add anything.
  Value plus(std::int64_t bytes) const {
    Value sum = *this;
    sum.number = static_cast<std::int32_t>(std::uint64_t(number) + std::uint64_t(bytes));
    return sum;
  }
};

struct Slot {
  Value value;
  std::int32_t offset = 0;
  std::uint8_t frame = 0;
  std::uint8_t size = 0;
  bool is_pushed = false;
};

struct State {
  std::array<Value, followed_count> registers;
  std::vector<Slot> slots;  // Only those that hold something known.

  RegisterSet prepared = 0;  // Set since the last call or branch, and not read since.
  RegisterSet unread = 0;    // Set, and since then at most compared.
  RegisterSet garbage = 0;   // Clobbered by a call.
  RegisterSet returned = 0;  // May hold a result of `last_site`.
  RegisterSet carried = 0;   // Prepared before a call, and kept by it and by all since.
  std::uint32_t last_site = 0;
  std::array<std::uint32_t, followed_count> carried_from = {};  // The site of that call.

  // Words from the stack pointer up that may be arguments of the next call.
  std::uint64_t pushed = 0;
  std::uint64_t written = 0;
  int x87_depth = 0;

  // The last instruction was a call, which may be one that never returns.
  enum class Arrival : std::uint8_t { sure, from_unknown_call, from_known_call };
  Arrival arrival = Arrival::sure;

  static State at_entry();

  Value& operator[](Register which) { return registers[static_cast<unsigned>(which)]; }
  const Value& operator[](Register which) const { return registers[static_cast<unsigned>(which)]; }
  Value& top() { return (*this)[Register::rsp]; }

  // The registers that hold their own value from entry: on every path, or on some.
  RegisterSet untouched() const;
  RegisterSet maybe_untouched() const;

  // Null when nothing is known of it.
  const Slot* slot_at(const Value& address) const;
  void store(const Value& address, unsigned size, const Value& value, bool is_pushed);

  // Moves the stack pointer, and forgets what that frees.
  void move_top(const Value& address, unsigned word);

  // Keeps what holds on both paths.
  void merge(const State& other);
};

}  // namespace cairn::recognize
