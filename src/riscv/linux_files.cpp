// The system calls that take a path or a descriptor.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "riscv/core.hpp"
#include "riscv/linux_call.hpp"

namespace cairn::riscv {
namespace {

constexpr std::size_t most_files = 256;
constexpr std::size_t largest_transfer = 1 << 20;

template <typename T>
Bytes bytes_of(const T& value, std::size_t size = sizeof(T)) {
  return {reinterpret_cast<const std::uint8_t*>(&value), size};
}

// Gives the host's descriptor the lowest free number from `least` on.
std::int64_t adopt(const LinuxCall& call, int descriptor, std::size_t least = 0) {
  if (descriptor < 0) return -errno;
  Descriptor file(descriptor);
  std::vector<Descriptor>& files = call.process.files;
  while (least < files.size() && files[least]) ++least;
  if (least >= most_files) return -EMFILE;
  files.resize(std::max(files.size(), least + 1));
  files[least] = std::move(file);
  return static_cast<std::int64_t>(least);
}

// The path in argument `index`, which counts from the folder in the one before it.
std::string path_at(const LinuxCall& call, unsigned index) {
  std::string path(call.machine.read_string(call.word(index)));
  if (path.empty() || path.starts_with('/') || call.integer(index - 1) == AT_FDCWD) return path;
  return concatenate("/proc/self/fd/", call.descriptor(index - 1), '/', path);
}

template <typename Action>
std::int64_t with_path(const LinuxCall& call, unsigned index, bool follow_last, Action action) {
  const std::string path = path_at(call, index);
  if (path.empty()) return -ENOENT;
  const std::optional<std::string> resolved = call.process.sandbox->resolve(path, follow_last);
  return resolved ? or_errno(action(resolved->c_str())) : -EPERM;
}

std::int64_t open_file(const LinuxCall& call, const std::string& path, unsigned flags_index) {
  constexpr int allowed =
      O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_NONBLOCK | O_TMPFILE;
  const int flags = call.integer(flags_index) & allowed;
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const unsigned mode = creates ? call.integer(flags_index + 1) & 0777 : 0;
  if (path.empty()) return -ENOENT;
  return adopt(call, call.process.sandbox->open(path, flags | O_CLOEXEC, mode));
}

std::int64_t close_file(const LinuxCall& call) {
  if (call.descriptor(0) < 0) return -EBADF;
  call.process.files[static_cast<std::size_t>(call.integer(0))] = {};
  return 0;
}

std::int64_t duplicate(const LinuxCall& call, std::size_t least) {
  return adopt(call, fcntl(call.descriptor(0), F_DUPFD_CLOEXEC, 0), least);
}

std::int64_t duplicate_onto(const LinuxCall& call) {
  const auto wanted = static_cast<std::size_t>(call.integer(1));
  if (call.descriptor(0) < 0 || wanted >= most_files) return -EBADF;
  if (call.integer(0) == call.integer(1)) return -EINVAL;
  if (call.descriptor(1) >= 0) call.process.files[wanted] = {};
  return duplicate(call, wanted);
}

std::int64_t control_file(const LinuxCall& call) {
  switch (call.integer(1)) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC: return duplicate(call, static_cast<std::size_t>(call.integer(2)));
    case F_GETFL: return or_errno(fcntl(call.descriptor(0), F_GETFL));
    case F_GETFD:
    case F_SETFD:
    case F_SETFL: return call.descriptor(0) < 0 ? -EBADF : 0;
    default: return -EINVAL;
  }
}

// Only the questions by which a C library learns that it has a terminal.
std::int64_t control_device(const LinuxCall& call) {
  constexpr std::size_t kernel_termios_size = 36;
  const std::uint64_t request = call.word(1);
  if (request != TCGETS && request != TIOCGWINSZ) return -ENOTTY;
  std::array<std::uint8_t, 64> answer = {};
  if (ioctl(call.descriptor(0), request, answer.data()) != 0) return -errno;
  call.machine.write(call.word(2),
                     bytes_of(answer, request == TCGETS ? kernel_termios_size : sizeof(winsize)));
  return 0;
}

// `fill` is given a buffer, and says how much of it is filled.
template <typename Fill>
std::int64_t receive(const LinuxCall& call, std::uint64_t address, std::uint64_t size, Fill fill) {
  std::vector<std::uint8_t> buffer(std::min<std::uint64_t>(size, largest_transfer));
  const std::int64_t count = or_errno(fill(buffer.data(), buffer.size()));
  if (count > 0) call.machine.write(address, Bytes(buffer).first(static_cast<std::size_t>(count)));
  return count;
}

std::int64_t read_into(const LinuxCall& call, std::uint64_t address, std::uint64_t size) {
  return receive(call, address, size, [&](void* buffer, std::size_t most) {
    return read(call.descriptor(0), buffer, most);
  });
}

std::int64_t write_from(const LinuxCall& call, std::uint64_t address, std::uint64_t size) {
  const Bytes bytes = call.machine.read(address, size);
  if (!write_all(call.descriptor(0), as_text(bytes))) return -errno;
  const int file = call.integer(0);
  if (file == STDOUT_FILENO || file == STDERR_FILENO) call.machine.printed(file, bytes);
  return static_cast<std::int64_t>(size);
}

template <auto Transfer>
std::int64_t transfer_one(const LinuxCall& call) {
  return Transfer(call, call.word(1), call.word(2));
}

template <auto Transfer>
std::int64_t transfer_several(const LinuxCall& call) {
  const std::size_t word = call.word_size();
  if (call.word(2) > IOV_MAX) return -EINVAL;
  std::int64_t total = 0;
  for (std::uint64_t index = 0; index < call.word(2); ++index) {
    const std::uint64_t entry = call.word(1) + 2 * word * index;
    const std::uint64_t size = call.load(entry + word, word);
    const std::int64_t done = Transfer(call, call.load(entry, word), size);
    if (done < 0) return total > 0 ? total : done;
    total += done;
    if (static_cast<std::uint64_t>(done) < size) break;
  }
  return total;
}

std::int64_t read_at(const LinuxCall& call) {
  return receive(call, call.word(1), call.word(2), [&](void* buffer, std::size_t most) {
    return pread(call.descriptor(0), buffer, most, call.offset(3));
  });
}

std::int64_t write_at(const LinuxCall& call) {
  const Bytes bytes = call.machine.read(call.word(1), call.word(2));
  return or_errno(pwrite(call.descriptor(0), bytes.data(), bytes.size(), call.offset(3)));
}

std::int64_t list_folder(const LinuxCall& call) {
  return receive(call, call.word(1), call.word(2), [&](void* buffer, std::size_t most) {
    return syscall(SYS_getdents64, call.descriptor(0), buffer, most);
  });
}

// On RV32 the number is llseek's, but newlib, whose stub is `_lseek`, takes it for lseek's.
std::int64_t seek(const LinuxCall& call) {
  if (call.is_wide() || call.machine.image().find_symbol("_lseek") != nullptr) {
    return or_errno(lseek(call.descriptor(0), call.number(1), call.integer(2)));
  }
  const auto distance = static_cast<off_t>(call.word(1) << 32 | call.word(2));
  const off_t position = lseek(call.descriptor(0), distance, call.integer(4));
  if (position < 0) return -errno;
  call.store(call.word(3), 8, {position});
  return 0;
}

std::int64_t store_status(const LinuxCall& call, std::uint64_t address, const struct stat& file) {
  const auto pair = [](std::uint64_t low, std::uint64_t high) {
    return static_cast<std::int64_t>(high << 32 | low);
  };
  call.store(address, 8,
             {static_cast<std::int64_t>(file.st_dev), static_cast<std::int64_t>(file.st_ino),
              pair(file.st_mode, file.st_nlink), pair(file.st_uid, file.st_gid),
              static_cast<std::int64_t>(file.st_rdev), 0, file.st_size, file.st_blksize,
              file.st_blocks, file.st_atim.tv_sec, file.st_atim.tv_nsec, file.st_mtim.tv_sec,
              file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec, 0});
  return 0;
}

std::int64_t file_status(const LinuxCall& call) {
  struct stat file{};
  return fstat(call.descriptor(0), &file) != 0 ? -errno : store_status(call, call.word(1), file);
}

// `ask` takes what fstatat and statx do: a descriptor, a path and flags.
template <typename Ask>
std::int64_t ask_status(const LinuxCall& call, int flags, Ask ask) {
  if ((flags & AT_EMPTY_PATH) != 0 && path_at(call, 1).empty()) {
    return or_errno(ask(call.descriptor(0), "", AT_EMPTY_PATH));
  }
  return with_path(call, 1, (flags & AT_SYMLINK_NOFOLLOW) == 0,
                   [&](const char* path) { return ask(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW); });
}

std::int64_t path_status(const LinuxCall& call) {
  struct stat file{};
  const std::int64_t result = ask_status(call, call.integer(3), [&](int at, auto path, int flags) {
    return fstatat(at, path, &file, flags);
  });
  return result < 0 ? result : store_status(call, call.word(2), file);
}

std::int64_t extended_status(const LinuxCall& call) {
  struct statx file{};
  const std::int64_t result = ask_status(call, call.integer(2), [&](int at, auto path, int flags) {
    return statx(at, path, flags, STATX_BASIC_STATS, &file);
  });
  if (result == 0) call.machine.write(call.word(4), bytes_of(file));
  return result;
}

std::int64_t read_link(const LinuxCall& call) {
  // glibc asks as it starts, and does without.
  if (path_at(call, 1) == "/proc/self/exe") return -ENOENT;
  std::array<char, PATH_MAX> target;
  const std::int64_t size = with_path(call, 1, false, [&](const char* path) {
    return readlink(path, target.data(), std::min<std::uint64_t>(target.size(), call.word(3)));
  });
  if (size > 0) call.machine.write(call.word(2), bytes_of(target, static_cast<std::size_t>(size)));
  return size;
}

std::int64_t working_folder(const LinuxCall& call) {
  return receive(call, call.word(0), call.word(1),
                 [](void* buffer, std::size_t most) { return syscall(SYS_getcwd, buffer, most); });
}

std::int64_t rename_file(const LinuxCall& call) {
  const std::optional<std::string> target = call.process.sandbox->resolve(path_at(call, 3), false);
  if (!target) return -EPERM;
  return with_path(call, 1, false, [&](const char* path) {
    return renameat2(AT_FDCWD, path, AT_FDCWD, target->c_str(), call.integer(4) & RENAME_NOREPLACE);
  });
}

std::int64_t make_folder(const LinuxCall& call) {
  return with_path(call, 1, false,
                   [&](const char* path) { return mkdir(path, call.integer(2) & 0777); });
}

std::int64_t remove_file(const LinuxCall& call) {
  return with_path(call, 1, false, [&](const char* path) {
    return unlinkat(AT_FDCWD, path, call.integer(2) & AT_REMOVEDIR);
  });
}

std::int64_t test_access(const LinuxCall& call) {
  return with_path(call, 1, true, [&](const char* path) { return access(path, call.integer(2)); });
}

std::int64_t truncate_file(const LinuxCall& call) {
  return or_errno(ftruncate(call.descriptor(0), call.offset(1)));
}

constexpr LinuxRow rows[] = {
    {17, "getcwd", 2, working_folder},
    {23, "dup", 1, [](const LinuxCall& call) { return duplicate(call, 0); }},
    {24, "dup3", 2, duplicate_onto},
    {25, "fcntl", 2, control_file},
    {29, "ioctl", 2, control_device},
    {34, "mkdirat", 3, make_folder},
    {35, "unlinkat", 3, remove_file},
    {46, "ftruncate", 2, truncate_file},
    {48, "faccessat", 3, test_access},
    {56, "openat", 3, [](const LinuxCall& call) { return open_file(call, path_at(call, 1), 2); }},
    {57, "close", 1, close_file},
    {61, "getdents64", 3, list_folder},
    {62, "lseek", 3, seek},
    {63, "read", 3, transfer_one<read_into>},
    {64, "write", 3, transfer_one<write_from>},
    {65, "readv", 3, transfer_several<read_into>},
    {66, "writev", 3, transfer_several<write_from>},
    {67, "pread64", 4, read_at},
    {68, "pwrite64", 4, write_at},
    {78, "readlinkat", 4, read_link},
    {79, "newfstatat", 4, path_status},
    {80, "fstat", 2, file_status},
    {82, "fsync", 1, [](const LinuxCall& call) { return or_errno(fsync(call.descriptor(0))); }},
    {276, "renameat2", 4, rename_file},
    {291, "statx", 3, extended_status},
    {1024, "open", 2,
     [](const LinuxCall& call) {
       return open_file(call, std::string(call.machine.read_string(call.word(0))), 1);
     }},
};

}  // namespace

std::span<const LinuxRow> linux_file_calls() { return rows; }

}  // namespace cairn::riscv
