#include "riscv/sandbox.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "base/path.hpp"

namespace cairn::riscv {
namespace {

std::optional<std::string> existing(const std::string& path) {
  char resolved[PATH_MAX];
  if (realpath(path.c_str(), resolved) == nullptr) return {};
  return resolved;
}

// Where the kernel would end up. What does not exist is kept as it is written, so the system call
// fails on it as it would have. A link to nothing is followed, since creating a file follows it.
std::optional<std::string> destination(std::string path, bool follow_last, unsigned links = 0) {
  constexpr unsigned link_limit = 40;  // As Linux.
  if (path.size() >= PATH_MAX || links > link_limit) return {};
  while (path.size() > 1 && path.ends_with('/')) {
    path.pop_back();
    follow_last = true;
  }
  const std::string name(base_name(path));
  if (follow_last || name == "." || name == ".." || name.empty()) {
    if (auto resolved = existing(path)) return resolved;
    if (path == ".") return {};
  }
  const auto folder = destination(std::string(folder_of(path)), true, links);
  if (!folder) return {};
  std::string joined = (*folder == "/" ? "" : *folder) + '/' + name;

  char target[PATH_MAX];
  const ssize_t size = follow_last ? readlink(joined.c_str(), target, sizeof target) : -1;
  if (size <= 0) return joined;
  const std::string link(target, static_cast<std::size_t>(size));
  return destination(link.starts_with('/') ? link : *folder + '/' + link, true, links + 1);
}

}  // namespace

Sandbox::Sandbox(std::span<const std::string> program_files,
                 std::span<const std::string> allowed_folders) {
  if (auto folder = existing(".")) folders_.push_back(*folder);
  for (const std::string& file : program_files) {
    if (auto folder = existing(std::string(folder_of(file)))) folders_.push_back(*folder);
  }

  const auto allow = [this](const std::string& folder) {
    const auto resolved = existing(folder + "/.");
    if (!resolved) throw system_failure("cannot allow this folder", folder);
    folders_.push_back(*resolved);
  };
  for (const std::string& folder : allowed_folders) {
    if (folder.empty()) throw Failure("--allow-dir needs a folder");
    allow(folder);
  }
  const char* variable = std::getenv("CAIRN_ALLOW_DIR");
  for (std::string_view list = variable == nullptr ? "" : variable; !list.empty();) {
    const std::string_view folder = list.substr(0, list.find(':'));
    if (!folder.empty()) allow(std::string(folder));
    list.remove_prefix(std::min(list.size(), folder.size() + 1));
  }
}

bool Sandbox::contains(std::string_view resolved) const {
  return std::ranges::any_of(folders_, [&](const std::string& folder) {
    return folder == "/" || (resolved.starts_with(folder) &&
                             (resolved.size() == folder.size() || resolved[folder.size()] == '/'));
  });
}

bool Sandbox::allows(std::string_view path) const {
  const auto resolved = destination(std::string(path), true);
  return resolved && contains(*resolved);
}

std::optional<std::string> Sandbox::resolve(std::string_view path, bool follow_last) const {
  if (path.empty()) return std::string();  // It names nothing, as the system will say.
  auto resolved = destination(std::string(path), follow_last);
  if (resolved && contains(*resolved)) return resolved;
  write_all(
      STDERR_FILENO,
      concatenate("cairn: refused the program access to '", Printable{path.substr(0, PATH_MAX)},
                  resolved ? "': it is outside the working directory and the program's "
                             "folder (--allow-dir or CAIRN_ALLOW_DIR adds a folder)\n"
                           : "': the path is too long, or its links form a loop\n"));
  return {};
}

int Sandbox::open(std::string_view path, int flags, unsigned mode) const {
  const auto resolved = resolve(path, (flags & O_NOFOLLOW) == 0);
  if (!resolved) {
    errno = EPERM;  // Its number is 1, so even a bare system call returns -1.
    return -1;
  }
  return ::open(resolved->c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY, mode & 0777);
}

}  // namespace cairn::riscv
