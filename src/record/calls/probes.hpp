// Writes probes: the instructions that append one record to a thread's channel.
//
// A probe saves the registers that it needs, builds the record, commits it by moving the head, and
// restores them. It changes nothing else that the program can see, not even the red zone. So at any
// instruction of it Cairn can undo it, or after the commit finish it, from the channel alone.
#pragma once

#include <optional>
#include <vector>

#include "base/address.hpp"
#include "record/calls/capture.hpp"
#include "record/calls/emitter.hpp"

namespace cairn::record::calls {

// Offsets in a probe: from these on, the program's rax, rcx and rdx, and then its flags too, are
// those in the channel.
inline constexpr std::uint32_t registers_saved = 27;
inline constexpr std::uint32_t flags_saved = 39;

struct Report {
  enum class Effect : std::uint8_t {
    opens,          // A call, at the function's entry.
    opens_library,  // A call that will report no exit.
    leaves,         // For code that will report no exit.
    exits,
    closes,
  };

  std::uint32_t site = 0;
  Effect effect = Effect::opens;
  std::int32_t slot = 0;  // From the stack pointer: 0 inside the call, and -8 outside it.
  const Capture* capture = nullptr;
  std::uint64_t return_address = 0;  // A file address, when the call has yet to push it.
  bool has_target = false;
};

// The code must start with the helpers. A probe is `begin`, any tests, `report`, and `end`.
class Probes {
 public:
  Probes(Emitter& code, bool limits_depth);

  void begin();

  // Works out where an indirect call or jump goes, into rdx and CHANNEL_TARGET.
  void load_target(const Place& operand);

  // These skip the report when: that target is in the module's `range`; it is in `range` and has an
  // entry in `table`, where it then goes; the call at `slot` has reported its exit.
  void skip_if_inside(AddressRange range);
  void skip_if_translated(AddressRange range, std::uint32_t table);
  void skip_if_returned(std::int32_t slot);

  void forget_returned();
  void report(const Report& report);

  // Returns the offset in the code from which the probe counts as done.
  std::uint32_t end();

 private:
  void compare_target(AddressRange range);
  void call_helper(const std::uint8_t* helper, Bytes table = {});
  void check_depth(const Report& report);
  void store(const Store& store, std::int32_t slot);

  Emitter& code_;
  bool limits_depth_;
  std::vector<std::uint8_t> save_;
  std::vector<std::uint8_t> restore_;
  std::vector<std::uint32_t> skips_;
};

}  // namespace cairn::record::calls
