#include "toolchain/build_folder.hpp"

#include <fcntl.h>

#include <array>
#include <cstdlib>

#include "base/failure.hpp"
#include "base/file.hpp"

namespace cairn::toolchain {

namespace fs = std::filesystem;

BuildFolder::BuildFolder() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_failure("cannot start the compiler");
  const Descriptor keepers_end(ends[0]);
  lifeline_ = Descriptor(ends[1]);

  const char* chosen = std::getenv("TMPDIR");
  const fs::path parent = fs::absolute(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp");
  std::string name = parent / "cairn-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw system_failure("cannot make a temporary folder", parent.native());
  }
  path_ = name;

  keeper_ = fork();
  if (keeper_ < 0) {
    const int cause = errno;
    rmdir(name.c_str());
    throw Failure(Error{.cause = "cannot start the compiler", .system_code = cause});
  }
  setpgid(keeper_, keeper_);  // In both processes, so that it is done whichever runs first.
  if (keeper_ == 0) {
    lifeline_ = {};
    keep(keepers_end);
  }
}

BuildFolder::~BuildFolder() {
  lifeline_ = {};
  while (waitpid(-keeper_, nullptr, 0) > 0) {
  }
}

void BuildFolder::keep(const Descriptor& lifeline) const {
  char never_sent = 0;
  while (read(lifeline.get(), &never_sent, 1) > 0) {
  }
  kill(0, SIGTERM);  // The keeper itself still holds that signal back.

  // A tool may make one more file as it dies, but none once the folder is gone.
  constexpr int attempts = 100;
  std::error_code failure;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    fs::remove_all(path_, failure);
    if (!failure) break;
  }
  _exit(0);
}

bool BuildFolder::run(std::vector<std::string> words, Messages messages) const {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  const pid_t tool = fork();
  if (tool < 0) throw system_failure("cannot start", words.front());
  setpgid(tool, keeper_);
  if (tool == 0) {
    children_.restore();
    std::signal(SIGTERM, SIG_DFL);
    std::signal(SIGTTOU, SIG_IGN);  // Its group is in the background, but may write to a terminal.
    setenv("TMPDIR", path_.c_str(), 1);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    if (messages == Messages::hidden) dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execv(arguments.front(), arguments.data());
    write_all(STDERR_FILENO, concatenate(system_failure("cannot run", words.front()).what(), '\n'));
    _exit(1);
  }
  return children_.wait(tool).status == 0;
}

}  // namespace cairn::toolchain
