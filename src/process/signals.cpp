#include "process/signals.hpp"

#include "process/proc.hpp"

namespace cairn::process {
namespace {

// By default these are ignored, or only stop or continue a process (signal(7)).
constexpr SignalSet harmless =
    signal_set(SIGCHLD, SIGURG, SIGWINCH, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU);

}  // namespace

std::string signal_name(int signal) {
  Arena arena;
  Text text(arena);
  symbols::append_signal_name(text, signal);
  return std::string(text.view());
}

bool would_be_fatal(pid_t thread, int signal) {
  if ((harmless & signal_set(signal)) != 0) return false;
  const SignalState state = read_signal_state(thread);
  return ((state.caught | state.ignored) & signal_set(signal)) == 0;
}

std::string explain_signal(const siginfo_t& signal, const Scene& scene) {
  Arena arena;
  Text text(arena);
  symbols::append_cause(text, signal, scene);
  return std::string(text.view());
}

}  // namespace cairn::process
