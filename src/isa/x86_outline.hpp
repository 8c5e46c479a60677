// As much of an x86-64 instruction as moving it to another address takes: its size, where control
// goes, and the address that it mentions. This is several times as fast as decoding its operands.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/bytes.hpp"

namespace cairn::isa::x86 {

struct Outline {
  enum class Kind : std::uint8_t {
    invalid,
    unmovable,  // Far transfers, transactions, and whatever uses the gs segment.
    plain,
    padding,
    stop,  // ud2 and hlt.
    return_to_caller,
    call,
    jump,
    branch,
    counted_branch,  // loop and jrcxz, which reach only 128 bytes.
    indirect_call,
    indirect_jump,
  };

  enum class Mention : std::uint8_t {
    nothing,
    memory,   // It reads or writes at `target`, perhaps with an index.
    address,  // It puts `target` somewhere. A constant may only happen to be an address.
  };

  std::uint64_t target = 0;
  std::uint8_t size = 1;
  Kind kind = Kind::invalid;
  Mention mention = Mention::nothing;
  std::uint8_t relative_at = 0;  // The offset of a displacement from rip, or 0.
  std::uint8_t condition = 0;    // A branch's, as its opcode has it.
};

// An instruction's bytes before its displacement and immediate decide all but `target`, and a
// program has few such beginnings. So each is decoded once.
class Outliner {
 public:
  // `code` is at `address`.
  Outline operator()(Bytes code, std::uint64_t address);

 private:
  struct Shape {
    Outline outline;            // Without its target,
    std::uint8_t value_at = 0;  // which is this signed field,
    std::uint8_t value_size = 0;
    bool is_relative = false;  // perhaps from the instruction's end.
  };

  // A tree by bytes. A link is 0 for none, a node's index, or the complement of a shape's.
  using Node = std::array<std::int16_t, 256>;

  Shape shape_of(Bytes code);
  Shape learn(Bytes code);

  std::vector<Node> nodes_{1};
  std::vector<Shape> shapes_;
};

}  // namespace cairn::isa::x86
