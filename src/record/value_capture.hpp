// Copies a call's arguments or result out of a stopped thread, with the memory that showing them
// takes, such as a string's characters.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "record/functions.hpp"
#include "trace/events.hpp"

namespace cairn::record {

// What it returns is valid until it is next called.
class ValueCapture {
 public:
  struct Sources {
    abi::RegisterFile& registers;
    Memory& passed;   // For a value that is itself in memory.
    Memory& reached;  // For what a value points to.
  };

  explicit ValueCapture(const abi::Types& types) : types_(types) {}

  // What debug information says of each parameter at a function's entry, where the convention may
  // not hold: its bytes, or none for one that is lost. Any that it leaves out follow the
  // convention.
  using Described = std::vector<std::optional<std::vector<std::uint8_t>>>;

  // At the function's entry. `frame_address` is the stack pointer just before the call.
  trace::Values arguments(const Callee& callee, const Sources& from, std::uint64_t frame_address,
                          const Described& described = {});

  // Just after it has returned.
  trace::Values result(const Callee& callee, const Sources& from);

 private:
  struct Piece {
    std::uint64_t address = 0;
    std::size_t offset = 0;  // In `bytes_`.
    std::size_t size = 0;
  };
  class Log;

  void start();
  void keep_value(abi::TypeId type, Memory& reached);
  trace::Values finish();

  const abi::Types& types_;
  std::vector<std::uint8_t> value_;
  std::vector<std::uint8_t> bytes_;
  std::vector<Piece> value_pieces_;
  std::vector<Piece> reached_pieces_;
  std::vector<Bytes> contents_;
  std::vector<trace::Extent> reached_;
};

// Whether a value of this kind may hold a pointer.
constexpr bool may_point(abi::Kind kind) {
  using enum abi::Kind;
  return kind == pointer || kind == reference || kind == array || kind == record ||
         kind == union_type;
}

}  // namespace cairn::record
