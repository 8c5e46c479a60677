// The memory of a traced process, and the breakpoints planted in it.
//
// A breakpoint is the one-byte instruction int3, written over the first byte of another. A tracer
// may write to code through /proc/PID/mem, and the kernel gives the process its own copy of the
// page. Reads see through breakpoints, to the bytes that they replaced.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>

#include "base/address.hpp"
#include "base/bytes.hpp"
#include "base/descriptor.hpp"
#include "base/memory.hpp"

namespace cairn::process {

class LiveMemory final : public Memory {
 public:
  LiveMemory() = default;

  // Valid until the process executes another program.
  explicit LiveMemory(pid_t process);

  bool read(std::uint64_t address, std::span<std::uint8_t> into) override;

  // Even to code. False when some of it cannot be written.
  bool write(std::uint64_t address, Bytes bytes) const;

  // False when the address cannot be written.
  bool plant(std::uint64_t address);
  bool has_breakpoint(std::uint64_t address) const { return replaced_.contains(address); }
  bool has_breakpoints() const { return !replaced_.empty(); }

  // Takes a breakpoint out or puts it back, to run the instruction under it. Without one at
  // `address`, it does nothing.
  void set_armed(std::uint64_t address, bool armed);

  // Takes every breakpoint out for good. They stay known, as a thread may have just run one.
  void retire_all();

  // For code that is no longer mapped.
  void forget(AddressRange range);

  // Takes the breakpoints out of the copy of this memory that `child` got by forking.
  void clean_copy(pid_t child) const;

 private:
  bool write(std::uint64_t address, std::uint8_t byte) const;

  Descriptor file_;
  std::map<std::uint64_t, std::uint8_t> replaced_;
  bool is_retired_ = false;
};

}  // namespace cairn::process
