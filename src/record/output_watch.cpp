#include "record/output_watch.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>

namespace cairn::record {

void OutputWatch::tell(std::uint32_t descriptor, std::uint64_t address, std::uint64_t size) {
  if (size == 0 || room_ == 0) return;
  bytes_.resize(std::min(size, room_));
  if (memory_.read(address, bytes_)) tell(descriptor, bytes_);
}

void OutputWatch::tell(std::uint32_t descriptor, Bytes bytes) {
  bytes = bytes.first(std::min(bytes.size(), room_));
  if (bytes.empty()) return;
  journal_.write(trace::Output{.descriptor = descriptor, .bytes = bytes});
  if ((room_ -= bytes.size()) > 0) return;
  journal_.write(trace::Note{.remark = trace::Remark::recording,
                             .rule = {},
                             .text = "The program's further output is left out of the trace."});
}

void OutputWatch::written(std::uint32_t descriptor, std::uint64_t address, std::uint64_t size) {
  std::uint64_t skipped = 0;
  if (address == buffer_) {
    skipped = std::min(size, told_);
    told_ -= skipped;
    buffer_ += skipped;
  }
  if (descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO) {
    tell(descriptor, address + skipped, size - skipped);
  }
}

bool OutputWatch::is_write(const user_regs_struct& registers) {
  return registers.orig_rax == SYS_write || registers.orig_rax == SYS_writev;
}

void OutputWatch::at_write(const user_regs_struct& registers) {
  // On the way in, the result is -ENOSYS.
  if (static_cast<std::int64_t>(registers.rax) <= 0) return;
  const auto descriptor = static_cast<std::uint32_t>(registers.rdi);
  if (registers.orig_rax == SYS_write) return written(descriptor, registers.rsi, registers.rax);
  std::uint64_t left = registers.rax;
  for (std::uint64_t index = 0; index < registers.rdx && left > 0; ++index) {
    const std::uint64_t piece = registers.rsi + index * sizeof(iovec);
    const std::uint64_t size =
        std::min(left, memory_.read_integer(piece + offsetof(iovec, iov_len), 8).value_or(0));
    written(descriptor, memory_.read_integer(piece, 8).value_or(0), size);
    left -= size;
  }
}

void OutputWatch::after_library() {
  if (stdout_file == 0) return;
  const auto field = [&](std::size_t offset, std::size_t size = 8) {
    return memory_.read_integer(stdout_file + offset, size).value_or(0);
  };
  const std::uint64_t start = field(offsetof(FILE, _IO_write_base));
  if (start == 0 || field(offsetof(FILE, _IO_write_ptr)) <= start + told_) return;
  // Another thread that holds the lock may have written the buffer, and not yet emptied it.
  if (memory_.read_integer(field(offsetof(FILE, _lock)), 4) != 0U) return;
  if (field(offsetof(FILE, _fileno), 4) != STDOUT_FILENO) return;
  const std::uint64_t size = field(offsetof(FILE, _IO_write_ptr)) - start;
  if (size <= told_) return;
  tell(STDOUT_FILENO, start + told_, size - told_);
  buffer_ = start;
  told_ = size;
}

}  // namespace cairn::record
