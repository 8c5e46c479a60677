// A temporary folder that cannot be left behind, even by `kill -9`.
//
// A keeper process leads a process group of its own, in which the tools run. It waits for the end
// of a pipe, which comes when this object or this process does. Then it ends the tools and
// removes the folder.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "base/children.hpp"
#include "base/descriptor.hpp"

namespace cairn::toolchain {

class BuildFolder {
 public:
  BuildFolder();
  BuildFolder(const BuildFolder&) = delete;
  BuildFolder& operator=(const BuildFolder&) = delete;
  ~BuildFolder();

  const std::filesystem::path& path() const { return path_; }

  enum class Messages : std::uint8_t { shown, hidden };

  // Runs a tool, with its own temporary files in the folder, no stdin, and its stdout on stderr.
  // True when it succeeds.
  bool run(std::vector<std::string> words, Messages messages = Messages::shown) const;

 private:
  [[noreturn]] void keep(const Descriptor& lifeline) const;

  ChildWatch children_;
  std::filesystem::path path_;
  Descriptor lifeline_;
  pid_t keeper_ = 0;
};

}  // namespace cairn::toolchain
