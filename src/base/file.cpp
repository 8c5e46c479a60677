#include "base/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace cairn {

Result<Bytes> map_file(std::string_view path, Arena& arena) {
  path = arena.copy(path);
  const auto failure = [path](std::string_view cause, int code = 0) {
    return Error{.cause = cause, .file = path, .system_code = code};
  };

  // Ask before opening: opening a pipe or a device can block, or have effects of its own.
  struct stat status{};
  if (stat(path.data(), &status) != 0) return failure("cannot open", errno);
  if (S_ISDIR(status.st_mode)) return failure("is a directory, not a file");
  if (!S_ISREG(status.st_mode)) return failure("is not a regular file");

  const Descriptor file(open(path.data(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file || fstat(file.get(), &status) != 0) return failure("cannot open", errno);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return Bytes{};

  const void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (memory == MAP_FAILED) return failure("cannot read", errno);
  const Bytes bytes(static_cast<const std::uint8_t*>(memory), size);
  if (!arena.adopt(bytes)) return out_of_memory.in_file(path);
  return bytes;
}

std::string_view real_path(std::string_view path, Arena& arena) {
  // realpath(3) may allocate. The kernel keeps the same answer for every open file.
  path = arena.copy(path);
  const Descriptor file(open(path.data(), O_PATH | O_CLOEXEC));
  if (!file) return path;
  Text link(arena);
  link << "/proc/self/fd/" << file.get();
  std::array<char, PATH_MAX> target{};
  const ssize_t size = readlink(link.c_str(), target.data(), target.size());
  return size > 0 ? arena.copy({target.data(), static_cast<std::size_t>(size)}) : path;
}

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

}  // namespace cairn
