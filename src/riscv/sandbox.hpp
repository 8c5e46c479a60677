// The files that a simulated program may reach. Graders run other people's code, so that is only
// what lies, once every link is resolved, under the working directory, the folders of the
// program's own files, and those that the user adds.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cairn::riscv {

class Sandbox {
 public:
  // Also allows the folders in CAIRN_ALLOW_DIR, which colons separate. Throws a Failure when one
  // of `allowed_folders` is not a folder.
  Sandbox(std::span<const std::string> program_files, std::span<const std::string> allowed_folders);

  // Whether `path`, which need not exist yet, is within reach. It says nothing.
  bool allows(std::string_view path) const;

  // The path to hand to the system, absolute and with links resolved. When it is out of reach,
  // there is none, and stderr is told why. Without `follow_last`, as for unlink, rename and lstat,
  // a link at the end of the path stands for itself.
  std::optional<std::string> resolve(std::string_view path, bool follow_last = true) const;

  // As open(2), with the host's flags: a descriptor, or -1 and errno, which is EACCES when refused.
  int open(std::string_view path, int flags, unsigned mode = 0666) const;

 private:
  bool contains(std::string_view resolved) const;

  std::vector<std::string> folders_;
};

}  // namespace cairn::riscv
