// A core dump (core(5)): an ELF file whose segments are a process's memory, and whose notes hold
// each thread's registers and the names of the files that were mapped. What those files hold
// unchanged is left out, apart from the first page of each.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/memory.hpp"
#include "object/object_file.hpp"
#include "process/mapping.hpp"
#include "unwind/machine.hpp"

namespace cairn::process {

struct CoreThread {
  pid_t id = 0;
  int signal = 0;
  Bytes registers;                // A `user_regs_struct`.
  Bytes floating_registers = {};  // A `user_fpregs_struct`, if there is one.
};

class CoreFile final : public Memory {
 public:
  // Throws a Failure unless it is a core, with a thread, of a machine that Cairn can unwind.
  explicit CoreFile(const std::string& path);

  // Only what was dumped.
  bool read(std::uint64_t address, std::span<std::uint8_t> into) override;

  // Whether `address` is in a part that was dumped, even if the file has since lost it.
  bool was_dumped(std::uint64_t address) const;
  bool is_truncated() const;

  // An AT_* value of the auxiliary vector, or 0.
  std::uint64_t auxiliary(std::uint64_t type) const;

  // `files` together with the core's other segments, in order of address.
  std::vector<Mapping> mappings_with(std::vector<Mapping> files) const;

  object::ObjectFile file;
  const unwind::Machine* machine = nullptr;
  std::vector<CoreThread> threads;  // The one that was signalled first.
  pid_t process = 0;
  std::string name;
  std::optional<siginfo_t> signal;
  std::optional<std::uint64_t> signature_bits;  // Of AArch64's signed return addresses.
  std::vector<Mapping> mapped_files;            // Empty in a core from QEMU.

 private:
  void read_notes(Bytes notes);
  void read_mapped_files(Bytes note);
  const object::Segment* segment_at(std::uint64_t address) const;

  Arena arena_;
  std::vector<object::Segment> loaded_;  // In order of address.
  Bytes auxiliary_;
};

}  // namespace cairn::process
