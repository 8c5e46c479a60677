#include "process/attach.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <future>
#include <map>
#include <thread>

#include "base/failure.hpp"
#include "process/live_memory.hpp"
#include "process/proc.hpp"
#include "process/stack_taker.hpp"

namespace cairn::process {
namespace {

using namespace std::chrono_literals;

// A thread that waits for a disk, or for its vfork child, cannot stop until that is over.
constexpr auto patience = 500ms;

enum class State : std::uint8_t { running, stopped, gone };

// Collects only an ending, which a thread that is calling exec may be waiting for.
State state_of(pid_t thread) {
  siginfo_t change{};
  constexpr int peek = WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL;
  if (waitid(P_PID, thread, &change, peek) != 0) return State::gone;
  if (change.si_pid == 0) return State::running;
  if (change.si_code == CLD_TRAPPED) return State::stopped;
  waitid(P_PID, thread, &change, WEXITED | WNOHANG | __WALL);
  return State::gone;
}

Failure refusal(pid_t process, const ThreadStatus& status) {
  if (status.tracer != 0) {
    return Failure("cannot attach to process ", process, ": process ", status.tracer, " (",
                   Printable{thread_name(status.tracer)}, ") is already tracing it");
  }
  if (process == getpid()) return Failure("process ", process, " is Cairn itself");
  return Failure("cannot attach to process ", process,
                 ": ptrace is not allowed. Run as root; or as its owner, after `sudo sysctl "
                 "kernel.yama.ptrace_scope=0`. In a container, add the SYS_PTRACE capability");
}

class Pause {
 public:
  explicit Pause(pid_t process) : process_(process) {}

  // A thread that is still running may start another, so it looks again once all have stopped.
  void stop_all() {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (seize_new_threads()) {
      for (auto& [thread, state] : threads_) {
        while (state == State::running && (state = state_of(thread)) == State::running) {
          if (std::chrono::steady_clock::now() > deadline) break;
          std::this_thread::sleep_for(20us);
        }
      }
      if (std::chrono::steady_clock::now() > deadline) return;
    }
  }

  // `memory` is opened through the first thread that has stopped.
  std::vector<WalkedStack> walk_all(Modules& modules, std::optional<LiveMemory>& memory) const {
    std::vector<WalkedStack> stacks;
    for (const auto& [thread, state] : threads_) {
      if (state == State::running && !read_status(thread).has_ended) {
        stacks.push_back({.thread = thread});
      }
      user_regs_struct registers{};
      iovec room{.iov_base = &registers, .iov_len = sizeof registers};
      if (state != State::stopped || ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &room) != 0) {
        continue;
      }
      if (room.iov_len != sizeof registers) {
        throw Failure("process ", process_, " is a 32-bit one, which Cairn cannot unwind");
      }
      if (!memory) {
        memory.emplace(thread);
        modules.search.root = root_of(thread);
        modules.update(read_mappings(thread));
      }
      stacks.push_back(walk_thread(thread, registers, modules, *memory));
    }
    if (stacks.empty()) throw Failure("process ", process_, " has ended");
    // The thread that was named comes first, though ids wrap around.
    const auto first = std::ranges::find(stacks, process_, &WalkedStack::thread);
    if (first != stacks.end()) std::rotate(stacks.begin(), first, first + 1);
    return stacks;
  }

 private:
  bool seize_new_threads() {
    bool found = false;
    for (const pid_t thread : threads_of(process_)) {
      if (threads_.contains(thread)) continue;
      found = true;
      threads_[thread] = State::gone;
      if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) == 0) {
        ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
        threads_[thread] = State::running;
      } else if (const ThreadStatus status = read_status(thread); !status.has_ended) {
        throw refusal(process_, status);
      }
    }
    return found;
  }

  pid_t process_;
  std::map<pid_t, State> threads_;
};

void while_paused(pid_t process, const std::function<void(const Pause&)>& act) {
  // Ctrl-Z would suspend Cairn with the process still paused.
  sigset_t suspending;
  sigset_t before;
  sigemptyset(&suspending);
  sigaddset(&suspending, SIGTSTP);
  pthread_sigmask(SIG_BLOCK, &suspending, &before);
  std::future<void> tracer = std::async(std::launch::async, [&] {
    Pause pause(process);
    pause.stop_all();
    act(pause);
  });
  // Seizing waits for an exec to finish, which waits for those already seized to be collected.
  while (tracer.wait_for(50ms) != std::future_status::ready) {
    for (const pid_t thread : threads_of(process)) state_of(thread);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  tracer.get();
}

}  // namespace

Stop take_snapshot(pid_t process, Modules& modules, Inspect inspect) {
  if (threads_of(process).empty()) throw Failure("there is no process ", process);
  Stop stop{.reason = Stop::Reason::snapshot, .process = process};
  std::vector<WalkedStack> walked;
  std::optional<LiveMemory> memory;
  modules.reach = object::Reach::this_machine;
  while_paused(process, [&](const Pause& pause) { walked = pause.walk_all(modules, memory); });
  modules.fetch_debug_files();
  stop.stacks = resolve_stacks(walked);
  if (inspect != nullptr) {
    memory.reset();
    while_paused(process, [&](const Pause& pause) {
      walked = pause.walk_all(modules, memory);
      stop.stacks = resolve_stacks(walked);
      if (memory) inspect(stop.stacks, walked, modules, *memory);
    });
  }
  for (ThreadStack& thread : stop.stacks.threads) thread.name = thread_name(thread.id);
  return stop;
}

}  // namespace cairn::process
