// Copies what a program writes to stdout and stderr into its trace, without coming between the
// program and its terminal.
//
// Writes are seen as system calls. But into a pipe or file, printf writes only when its buffer is
// full, which for a small program is at exit. So glibc's buffer is read after each library call,
// and the text is told at the call that made it.
#pragma once

#include <sys/user.h>

#include <cstdint>
#include <vector>

#include "base/memory.hpp"
#include "record/journal.hpp"

namespace cairn::record {

class OutputWatch {
 public:
  // The arguments must outlive it.
  OutputWatch(Journal& journal, Memory& memory) : journal_(journal), memory_(memory) {}

  // At either end of a system call.
  static bool is_write(const user_regs_struct& registers);
  void at_write(const user_regs_struct& registers);

  // The same, for one who has decoded the call, or has bytes that were never in memory.
  void written(std::uint32_t descriptor, std::uint64_t address, std::uint64_t size);
  void tell(std::uint32_t descriptor, Bytes bytes);

  void after_library();

  // How much has been told that the program has yet to write.
  std::uint64_t buffered() const { return told_; }

  std::uint64_t stdout_file = 0;  // The address of glibc's FILE, if the program has one.

 private:
  void tell(std::uint32_t descriptor, std::uint64_t address, std::uint64_t size);

  Journal& journal_;
  Memory& memory_;
  std::uint64_t buffer_ = 0;
  std::uint64_t told_ = 0;  // From the buffer's start.
  std::uint64_t room_ = 4 << 20;
  std::vector<std::uint8_t> bytes_;
};

}  // namespace cairn::record
