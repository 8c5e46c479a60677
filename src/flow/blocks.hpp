// A function as basic blocks: all that can run from its entry until it returns or leaves.
//
// Code is followed, never swept, so data between functions does no harm, and a jump into the middle
// of an instruction is only another path. Code that only an exception reaches is left out.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "flow/code.hpp"
#include "flow/jump_tables.hpp"

namespace cairn::flow {

// Instructions that run one after another. A call that returns does not end a block.
struct Block {
  std::uint32_t begin = 0;  // Indexes of instructions.
  std::uint32_t end = 0;
  std::uint32_t successors_begin = 0;
  std::uint32_t successors_end = 0;

  // Another function that it jumps, branches or runs into.
  std::optional<std::uint64_t> leaves_for = {};
};

struct Body {
  // Each block's lie together. The entry comes first, and the rest mostly in order of address.
  std::vector<isa::x86::Instruction> instructions;
  std::vector<Block> blocks;
  std::vector<std::uint32_t> successors;
  std::vector<JumpTable> tables;
  bool is_damaged = false;  // A path reaches bytes that are no instruction, or not code.
  bool is_cut = false;      // At the limit that was set.

  std::span<const isa::x86::Instruction> code_of(const Block& block) const {
    return std::span(instructions).subspan(block.begin, block.end - block.begin);
  }
  std::span<const std::uint32_t> successors_of(const Block& block) const {
    return std::span(successors)
        .subspan(block.successors_begin, block.successors_end - block.successors_begin);
  }

  // Indexes of blocks, each before those that it leads to, unless by a loop.
  std::vector<std::uint32_t> in_running_order() const;
};

// What the rest of the program says about a function's edges.
class Surroundings {
 public:
  enum class Start : std::uint8_t {
    none,
    part,  // Of a function, such as GCC's ".cold": jumps enter it, but no code runs into it.
    function,
  };

  virtual Start start_at(std::uint64_t address) = 0;

  // Asked of each call as it is reached.
  virtual bool returns(const isa::x86::Instruction& call) = 0;

  // Whether an entry of a jump table could be meant to lead there.
  virtual bool may_be_case(std::uint64_t jump, std::uint64_t target, bool is_bounded) = 0;

 protected:
  ~Surroundings() = default;
};

// Keeps its memory from one function to the next.
class BodyReader {
 public:
  // `code` must outlive this. `global_table` is Imports::table_address().
  BodyReader(const Code& code, std::uint64_t global_table)
      : code_(&code), global_table_(global_table) {}

  // Valid until the next call. `limit` counts instructions and the entries of jump tables.
  const Body& read(std::uint64_t entry, Surroundings& surroundings, std::size_t limit);

 private:
  struct Edge {
    std::uint32_t from;  // An instruction.
    std::uint64_t to;
    bool leaves = false;
  };

  void follow(std::uint64_t address, std::uint32_t from);
  bool take_transfer(std::uint32_t index);
  void take_table(std::uint32_t index);
  void add_edge(std::uint32_t from, std::uint64_t to);
  bool ends_in_call(std::uint32_t index) const;
  std::uint32_t& slot_of(std::uint64_t address);
  void remember(std::uint32_t index);
  void make_blocks();

  const Code* code_;
  std::uint64_t global_table_;
  Surroundings* surroundings_ = nullptr;
  std::uint64_t entry_ = 0;
  std::size_t allowance_ = 0;
  Body body_;
  std::vector<std::uint32_t> before_;
  std::vector<std::uint32_t> block_of_;
  std::vector<Edge> edges_;
  std::vector<std::pair<std::uint64_t, std::uint32_t>> pending_;  // A heap, by distance from entry.
  std::vector<std::uint32_t> indexes_;                            // A hash table, by address.
};

}  // namespace cairn::flow
