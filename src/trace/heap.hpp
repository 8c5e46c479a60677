// The blocks that a program's own code got from malloc or new, as its calls show them.
//
// Libraries allocate too, unseen, and may be given an address that the program has freed. So being
// dangling belongs to a pointer and not to an address: each stored pointer remembers its block. A
// freed block's address keeps leading to it only until a library hands that address out again.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "trace/events.hpp"

namespace cairn::trace {

using BlockId = std::uint32_t;

class Heap {
 public:
  struct Block {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    bool is_one_object = false;  // From `new`, so a size above its pointer's is a derived class.
    bool is_freed = false;
    std::vector<bool> is_unset = {};  // For its first bytes.
  };

  explicit Heap(const Catalog& catalog);

  bool is_allocator(FunctionId function) const { return jobs_[function] != Job::other; }

  void begin_call(std::uint32_t thread, const Call& call);
  void end_call(std::uint32_t thread, FunctionId function, const Return& event);

  // A library is about to run with this in a register, and may write there with no change to show.
  void hand_over(std::uint64_t address);

  // A word has come from elsewhere than the program's own instructions.
  void receive(std::uint64_t address);

  void note_write(std::uint64_t address, std::uint64_t size);
  void note_pointer(std::uint64_t holder, std::uint64_t target);

  // The block that a pointer leads into, or `none`. `holder` is where it is stored, or 0.
  BlockId block_for(std::uint64_t holder, std::uint64_t target) const;

  BlockId live_block_at(std::uint64_t address) const;
  const Block& operator[](BlockId id) const { return blocks_[id]; }

  // Whether the bytes lie in a block, and still hold the leftovers that it came with.
  bool is_unset(std::uint64_t address, std::uint64_t size) const;

  // Blocks that were freed, resized or handed over. The replay clears it at each step.
  std::vector<BlockId> changed;

 private:
  enum class Job : std::uint8_t { other, allocate, allocate_one, allocate_zeros, resize, release };

  struct Request {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
  };

  void add(Block block);
  void release(std::uint64_t address);

  std::vector<Job> jobs_;                                // By function.
  std::unordered_map<std::uint32_t, Request> requests_;  // By thread.
  std::vector<Block> blocks_;
  std::map<std::uint64_t, BlockId> live_;
  std::unordered_map<std::uint64_t, BlockId> freed_;
  std::unordered_map<std::uint64_t, BlockId> holders_;
};

}  // namespace cairn::trace
