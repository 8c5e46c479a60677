// A frame's bytes as labelled slots, and their values as text. The page and the `steps` view both
// show these, so they cannot disagree.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/replay.hpp"
#include "trace/values.hpp"

namespace cairn::trace {

enum class SlotKind : std::uint8_t {
  parameter,
  local,
  saved_register,
  return_address,
  stack_argument,
  canary,
  temporary,
  padding,
  reserved,  // For a variable that is out of scope.
  library,
  global,
  pointee,  // What a pointer leads to, when that is neither a variable nor a known block.
  heap,
};

// "saved register".
std::string_view label_of(SlotKind kind);

// Where a slot lies, compared with the stack pointer.
enum class Zone : std::uint8_t { stack, red_zone, unprotected, off_stack };

std::string_view label_of(Zone zone);

struct Slot {
  SlotKind kind = SlotKind::padding;
  Zone zone = Zone::stack;
  std::uint64_t address = 0;  // 0 for a variable that is not in memory.
  std::uint64_t size = 0;
  VariableId variable = none;
  abi::TypeId type = abi::void_type;
  RegisterId holds = none;  // The register that it is a copy of, or that the variable is in.
  BlockId block = none;

  bool operator==(const Slot&) const = default;
};

// From the highest address down, with no gap; then the variables that are not in the frame.
void lay_out(const Replay& replay, const Frame& frame, std::vector<Slot>& slots);

// Of its variable or register, if it has one.
std::string name_of(const Catalog& catalog, const Slot& slot);

// Its address; or for a variable that has none, "in rdi" or "-".
std::string where_is(const Catalog& catalog, const Slot& slot);

struct Link {
  std::uint64_t target = 0;
  FrameId frame = global_frame;  // That it was meant to lead into.
  abi::TypeId type = abi::void_type;
  bool is_dead = false;  // Its frame has ended, or its block is freed.
  BlockId block = none;

  bool operator==(const Link&) const = default;
};

enum class Condition : std::uint8_t { set, unset, overwritten, dangling };

struct Reading {
  Condition condition = Condition::set;
  std::string value;
  std::string remark;  // "back to fact.c:8", "points to main's x".
  std::vector<Link> links;

  bool operator==(const Reading&) const = default;
};

// What a pointer leads to, unless a variable or a string shows that already. A block is an array of
// the pointer's type, if its size allows.
std::optional<Slot> object_behind(const Replay& replay, const Link& link);

// Reads through `memory`, which is the replay's, or something that watches it.
Reading read_slot(Replay& replay, const Frame& frame, const Slot& slot, Memory& memory);

// What is at an address, down to the member or element.
struct Place {
  std::string name;  // "n", "main's p.x", "the saved rbp". Empty when it has none.
  abi::TypeId type = abi::void_type;
};

// A `size` of 0 stands for that of whatever starts there. `from` is the frame that needs no naming.
Place place_at(const Replay& replay, std::uint64_t address, std::uint64_t size, const Frame* from);

// The same, as one of the frame's pointers reaches it: "node->next", "data[3]".
Place place_behind(Replay& replay, std::uint64_t address, std::uint64_t size, const Frame& frame);

// "return address", "saved rbx", "canary".
std::string name_of(const Catalog& catalog, const Guard& guard);

// Bits of unknown type: in decimal when they make a small number, and otherwise in hex.
std::string number_text(std::uint64_t bits, std::uint64_t size);

std::string register_text(const Machine& machine, RegisterId id, const RegisterValue& value);

}  // namespace cairn::trace
