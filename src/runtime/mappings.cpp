#include "runtime/mappings.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <climits>

#include "base/address.hpp"
#include "runtime/keep.hpp"
#include "runtime/pool.hpp"
#include "runtime/readable.hpp"

namespace cairn::runtime {
namespace {

// One line: "55d0c8a00000-55d0c8a21000 r-xp 00002000 fe:00 1234     /usr/bin/program"
struct Mapping {
  AddressRange range;
  bool is_writable = false;
  bool is_executable = false;
  std::string_view path;
};

Mapping parse(std::string_view line) {
  Mapping mapping;
  const char* end = line.data() + line.size();
  const char* dash = std::from_chars(line.data(), end, mapping.range.begin, 16).ptr;
  if (dash == end) return {};
  const std::string_view rest(std::from_chars(dash + 1, end, mapping.range.end, 16).ptr, end);
  mapping.is_writable = rest.size() > 2 && rest[2] == 'w';
  mapping.is_executable = rest.size() > 3 && rest[3] == 'x';
  mapping.path = rest.substr(std::min(rest.find('/'), rest.size()));
  constexpr std::string_view deleted = " (deleted)";
  if (mapping.path.ends_with(deleted)) mapping.path.remove_suffix(deleted.size());
  return mapping;
}

// By raw system calls: the C library's are points of cancellation, and tracers interpose them.
// /proc/self would be empty once the first thread has exited.
template <typename Is>
void find_mapping(Is is_found) {
  const KeepErrno keep;
  const Scratch<char> buffer(2 * PATH_MAX);
  const long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  std::string_view unread;
  while (true) {
    const std::size_t newline = unread.find('\n');
    if (newline == std::string_view::npos) {
      const auto free = std::copy(unread.begin(), unread.end(), buffer.begin());
      const long count = syscall(SYS_read, file, std::to_address(free), buffer.end() - free);
      if (count <= 0) break;
      unread = {buffer.data(), unread.size() + count};
      continue;
    }
    if (is_found(parse(unread.substr(0, newline)))) break;
    unread.remove_prefix(newline + 1);
  }
  syscall(SYS_close, file);
}

template <typename Use>
void with_mapping_at(std::uint64_t address, Use use) {
  find_mapping([&](const Mapping& mapping) {
    if (mapping.range.contains(address)) use(mapping);
    return mapping.range.end > address;
  });
}

constinit std::array<std::atomic<std::uint64_t>, 256> executable_pages{};

}  // namespace

bool is_mapped_executable(std::uint64_t address) {
  if (!is_readable(address)) return false;
  auto& remembered = executable_pages[address / page_size % executable_pages.size()];
  if (remembered.load(std::memory_order_relaxed) == page_of(address)) return true;
  bool is_executable = false;
  with_mapping_at(address, [&](const Mapping& mapping) { is_executable = mapping.is_executable; });
  if (is_executable) remembered.store(page_of(address), std::memory_order_relaxed);
  return is_executable;
}

AddressRange writable_mapping_from(std::uint64_t address) {
  AddressRange found;
  find_mapping([&](const Mapping& mapping) {
    if (mapping.is_writable && mapping.range.end > address) found = mapping.range;
    return !found.empty();
  });
  return found;
}

std::string_view mapped_path(std::uint64_t address) {
  std::string_view path;
  with_mapping_at(address, [&](const Mapping& mapping) { path = copy_forever(mapping.path); });
  return path;
}

}  // namespace cairn::runtime
