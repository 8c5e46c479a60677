// Starts a program under ptrace, and sees to it that nothing of it is left afterwards.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/children.hpp"
#include "base/descriptor.hpp"

namespace cairn::process {

struct Launch {
  std::string path;
  std::vector<std::string> arguments;  // From argv[0].
  bool fixed_addresses = false;        // Turn address randomisation off, where that is allowed.
  bool stdout_to_stderr = false;
};

// One at a time in a process, and no other child may matter meanwhile: it waits for any of them.
class Child {
 public:
  // Returns with the child seized and on its way to `execve`. Throws a Failure that names the
  // cause when the file is no x86-64 program or ptrace is refused.
  explicit Child(const Launch& launch);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Kills the program and every process that it started, unless it ended by itself.
  ~Child();

  pid_t id() const { return id_; }

  // The next change in any traced thread. Throws Interrupted on Ctrl-C, and a Failure when
  // the child could not execute the program.
  ChildWatch::Change wait();

  // The same, if there is one already.
  std::optional<ChildWatch::Change> poll();

 private:
  [[noreturn]] void become(const Launch& launch, const Descriptor& channel) const;
  ChildWatch::Change noted(ChildWatch::Change change);
  void kill_all() const;

  ChildWatch watch_;
  std::string name_;
  std::vector<pid_t> strangers_;  // Children that a shell left us, as with `> >(tee log)`.
  Descriptor channel_;
  pid_t id_ = 0;
  bool ended_ = false;
};

}  // namespace cairn::process
