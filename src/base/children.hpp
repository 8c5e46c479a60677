// How the command's floors wait for child processes, and still clean up on Ctrl-C.
//
// While a ChildWatch lives, the signals that ask a command to end are held back, and `wait` turns
// them into an exception. Destructors then do the cleaning, with no handler and no race.
#pragma once

#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <exception>

#include "base/failure.hpp"

namespace cairn {

// The status that a shell gives a process which `signal` ended.
constexpr int status_after(int signal) { return 128 + signal; }

struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}
  const char* what() const noexcept override { return "interrupted"; }

  int signal;
};

// Make it before starting any thread, which would otherwise take the signals for itself.
class ChildWatch {
 public:
  struct Change {
    pid_t id;
    int status;  // As from waitpid(2).
  };

  ChildWatch() : child_action_(std::signal(SIGCHLD, SIG_DFL)) {
    sigemptyset(&endings_);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
      // A blocked signal is queued even when it is ignored, as SIGHUP is under nohup.
      struct sigaction action{};
      sigaction(signal, nullptr, &action);
      if (action.sa_handler != SIG_IGN) sigaddset(&endings_, signal);
    }
    watched_ = endings_;
    sigaddset(&watched_, SIGCHLD);
    sigprocmask(SIG_BLOCK, &watched_, &mask_);
  }

  ChildWatch(const ChildWatch&) = delete;
  ChildWatch& operator=(const ChildWatch&) = delete;
  ~ChildWatch() { restore(); }

  // Puts signals back as they were. A child calls this before it executes a program.
  void restore() const {
    std::signal(SIGCHLD, child_action_);
    sigprocmask(SIG_SETMASK, &mask_, nullptr);
  }

  // The next change in the child or traced thread `id`, or with -1 in any. Throws Interrupted.
  Change wait(pid_t id) const {
    constexpr timespec at_once{};
    for (int signal = sigtimedwait(&endings_, nullptr, &at_once);;
         signal = sigwaitinfo(&watched_, nullptr)) {
      if (signal > 0 && signal != SIGCHLD) throw Interrupted(signal);
      Change change{};
      change.id = waitpid(id, &change.status, __WALL | WNOHANG);
      if (change.id > 0) return change;
      if (change.id < 0) throw system_failure("cannot wait for the program");
    }
  }

 private:
  void (*child_action_)(int);
  sigset_t endings_{};
  sigset_t watched_{};
  sigset_t mask_{};
};

}  // namespace cairn
