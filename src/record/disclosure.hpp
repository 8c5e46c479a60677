// Decides which bytes a trace may hold, besides those that user code reads and writes itself.
//
// People pass traces on, and library calls leave scraps of the environment on the stack, where the
// user's next frames are then built. So in the user's frames a byte is told only when a library
// call has changed it or been handed its variable. Below them nothing is. The environment is
// closed, but for a string that a call such as getenv returns. Other memory is told when a variable
// leads to it.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "record/known_memory.hpp"
#include "record/open_calls.hpp"

namespace cairn::record {

class Disclosure {
 public:
  enum class Purpose : std::uint8_t {
    learn,  // What is read becomes known.
    quote,  // For what an argument points to.
    copy,   // For an argument itself. What may not be told is read as zeros.
  };

  // Memory as far as it may be told, just now.
  class View final : public Memory {
   public:
    View(Disclosure& owner, Purpose purpose) : owner_(owner), purpose_(purpose) {}

    bool read(std::uint64_t address, std::span<std::uint8_t> into) override;

    // Tells the last of what has been learnt.
    void finish();

    std::int64_t reads = 0;

   private:
    Disclosure& owner_;
    Purpose purpose_;
    bool has_surveyed_ = false;
    AddressRange learnt_;  // A string is read a byte at a time, and told in one event.
  };

  // The arguments must outlive it.
  Disclosure(KnownMemory& memory, const abi::Types& types) : memory_(memory), types_(types) {}

  // Before a thread runs at full speed: watches what the code there is likely to change.
  void before_library(const OpenCalls& calls);

  // Tells what has changed since. Returns the parts of that which are in the user's frames.
  const std::vector<AddressRange>& after_library(const OpenCalls& calls);

  // The innermost call is returning `result`: tells what it may have filled without changing it.
  void after_return(const OpenCalls& calls, std::uint64_t result);

  AddressRange environment;
  std::set<const OpenCalls*> threads;

 private:
  enum class Zone : std::uint8_t { user_frames, closed, library_frames, data };

  struct Region {
    AddressRange range;
    Zone zone;
  };

  void survey();
  Region region_from(std::uint64_t address) const;
  bool is_open(AddressRange range) const;
  AddressRange widened(AddressRange change, const OpenCalls& calls);
  AddressRange string_at(std::uint64_t address);
  void tell_if_handed(AddressRange change, const OpenCalls& calls, std::uint64_t& handed);
  void tell_new_block(const OpenCall& call, std::uint64_t block);
  void hand_over(const trace::Placement& variable);

  KnownMemory& memory_;
  const abi::Types& types_;
  std::vector<Region> regions_;  // Where they overlap, the first counts.
  std::vector<AddressRange> frames_;
  std::vector<AddressRange> changed_;
};

}  // namespace cairn::record
