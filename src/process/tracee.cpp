#include "process/tracee.hpp"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "process/proc.hpp"
#include "process/signals.hpp"

namespace cairn::process {
namespace {

// Any request fails when its thread has just been killed. The next wait tells of that, so results
// are checked only where something is read.

constexpr int system_call_stop = SIGTRAP | 0x80;
constexpr std::uint64_t syscall_instruction = 0x050f;

// An instruction raises these itself. If one were blocked, the kernel would drop its handler.
constexpr SignalSet faults = signal_set(SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS);

int event_of(int status) { return status >> 16; }

std::optional<user_regs_struct> read_registers(pid_t thread) {
  user_regs_struct registers{};
  if (ptrace(PTRACE_GETREGS, thread, nullptr, &registers) != 0) return {};
  return registers;
}

void write_registers(pid_t thread, const user_regs_struct& registers) {
  ptrace(PTRACE_SETREGS, thread, nullptr, &registers);
}

siginfo_t read_signal(pid_t thread) {
  siginfo_t signal{};
  ptrace(PTRACE_GETSIGINFO, thread, nullptr, &signal);
  return signal;
}

// ptrace's events go by the child's exit signal, which says nothing of what it shares.
std::uint64_t clone_flags(pid_t parent, Memory& memory) {
  const user_regs_struct call = read_registers(parent).value_or(user_regs_struct{});
  switch (call.orig_rax) {
    case SYS_clone: return call.rdi;
    case SYS_clone3: return memory.read_integer(call.rdi, 8).value_or(0);
    case SYS_vfork: return CLONE_VM;
    default: return 0;
  }
}

// Whether `status` is the end of a step, and no trap of the program's own.
bool ends_step(pid_t thread, int status) {
  if (!WIFSTOPPED(status) || event_of(status) != 0) return false;
  if (WSTOPSIG(status) == system_call_stop) return true;
  return WSTOPSIG(status) == SIGTRAP && read_signal(thread).si_code == TRAP_TRACE;
}

void set_mask(pid_t thread, SignalSet mask) {
  ptrace(PTRACE_SETSIGMASK, thread, sizeof mask, &mask);
}

// Blocks more of a stopped thread's signals, and returns the mask to give back to `set_mask`.
SignalSet block(pid_t thread, SignalSet signals) {
  SignalSet blocked = 0;
  ptrace(PTRACE_GETSIGMASK, thread, sizeof blocked, &blocked);
  set_mask(thread, blocked | signals);
  return blocked;
}

__ptrace_request request_for(Pace pace) {
  if (pace == Pace::free) return PTRACE_CONT;
  return pace == Pace::one_step ? PTRACE_SINGLESTEP : PTRACE_SYSCALL;
}

}  // namespace

Tracee::Tracee(const Launch& launch) : child_(launch) { threads_[id()] = {}; }

Event Tracee::run() {
  for (;;) {
    if (events_.empty()) {
      pass_breakpoints();
      resume_all();
    }
    if (events_.empty()) {
      absorb(child_.wait());
      // waitpid prefers the same thread each time, which would starve the others.
      while (const auto change = threads_.size() > 1 ? child_.poll() : std::nullopt) {
        absorb(*change);
      }
      continue;
    }
    const Event event = events_.front();
    events_.pop_front();
    return event;
  }
}

// While a breakpoint is out, no other thread may run, or it could slip past uncounted.
void Tracee::pass_breakpoints() {
  const auto at_breakpoint = [](const auto& entry) { return entry.second.at_breakpoint; };
  while (std::ranges::any_of(threads_, at_breakpoint)) {
    stop_all();
    const auto waiting = std::ranges::find_if(threads_, at_breakpoint);
    if (!events_.empty() || waiting == threads_.end()) return;
    waiting->second.at_breakpoint = false;
    const pid_t id = waiting->first;
    const bool is_stepping = waiting->second.pace == Pace::one_step;
    if (step(id) && is_stepping) events_.push_back({.kind = Event::Kind::stepped, .thread = id});
  }
}

// All but those that have something to report, or a breakpoint to pass.
void Tracee::resume_all() {
  for (auto& [id, thread] : threads_) {
    if (thread.at_breakpoint || std::ranges::count(events_, id, &Event::thread) != 0) continue;
    if (thread.state == State::stopped) {
      ptrace(request_for(thread.pace), id, nullptr, long{std::exchange(thread.signal, 0)});
    } else if (thread.state == State::suspended) {
      ptrace(PTRACE_LISTEN, id, nullptr, nullptr);
    } else {
      continue;
    }
    thread.state = State::running;
  }
}

void Tracee::ask_all_to_stop() {
  for (auto& [id, thread] : threads_) {
    if (thread.state != State::running) continue;
    ptrace(PTRACE_INTERRUPT, id, nullptr, nullptr);
    thread.state = State::asked;
  }
}

void Tracee::stop_all() {
  const auto is_asked = [](const auto& entry) { return entry.second.state == State::asked; };
  for (ask_all_to_stop(); std::ranges::any_of(threads_, is_asked);) absorb(child_.wait());
}

// Runs one instruction. False when something else came of it: a fault, or the thread's end.
bool Tracee::step(pid_t id) {
  const std::optional<user_regs_struct> before = read_registers(id);
  if (!before) return false;

  // A system call may wait for a thread that we have stopped, so go only as far as its start.
  const bool is_system_call = memory_.read_integer(before->rip, 2) == syscall_instruction;

  // A handler that ran first would come back to the breakpoint, and count as a second hit.
  const SignalSet blocked = block(id, ~faults);
  memory_.set_armed(before->rip, false);

  bool stepped = false;
  for (bool again = true; again;) {
    const long signal = std::exchange(threads_.at(id).signal, 0);
    ptrace(is_system_call ? PTRACE_SYSCALL : PTRACE_SINGLESTEP, id, nullptr, signal);
    ChildWatch::Change change = child_.wait();
    for (; change.id != id; change = child_.wait()) {
      absorb(change);
      if (!threads_.contains(id)) return false;  // Another thread executed a program.
    }
    stepped = ends_step(id, change.status);
    if (stepped) break;
    absorb(change);
    // A late answer to our own asking, or SIGSTOP, which cannot be blocked.
    again = WIFSTOPPED(change.status) &&
            (event_of(change.status) == PTRACE_EVENT_STOP || WSTOPSIG(change.status) == SIGSTOP);
  }
  memory_.set_armed(before->rip, true);
  set_mask(id, blocked);
  return stepped;
}

void Tracee::set_pace(pid_t thread, Pace pace) {
  if (const auto known = threads_.find(thread); known != threads_.end()) known->second.pace = pace;
}

void Tracee::set_registers(pid_t thread, const user_regs_struct& registers, bool skips_breakpoint) {
  const auto known = threads_.find(thread);
  if (known == threads_.end()) return;
  write_registers(thread, registers);
  known->second.at_breakpoint = skips_breakpoint && memory_.has_breakpoint(registers.rip);
}

void Tracee::deliver(pid_t thread, const siginfo_t& signal) {
  const auto known = threads_.find(thread);
  if (known == threads_.end()) return;
  ptrace(PTRACE_SETSIGINFO, thread, nullptr, &signal);
  known->second.signal = signal.si_signo;
}

// The kernel queues a signal again when it is passed to a thread that blocks it. The thread cannot
// see its mask without a system call.
void Tracee::postpone(pid_t thread, int signal, std::chrono::microseconds delay) {
  const SignalSet blocked = block(thread, signal_set(signal));
  if (ptrace(PTRACE_SYSCALL, thread, nullptr, long{signal}) != 0) return;
  std::this_thread::sleep_for(delay);
  int status = 0;
  if (waitpid(thread, &status, __WALL | WNOHANG) != thread) {
    ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
    if (waitpid(thread, &status, __WALL) != thread) return;
  }
  set_mask(thread, blocked);
  absorb({.id = thread, .status = status});
}

void Tracee::hold(pid_t thread) {
  if (const auto known = threads_.find(thread); known != threads_.end()) {
    known->second.state = State::held;
  }
}

std::optional<std::int64_t> Tracee::system_call(pid_t thread, std::uint64_t place,
                                                const std::array<std::uint64_t, 7>& call) {
  const std::optional<user_regs_struct> saved = read_registers(thread);
  if (!saved) return {};
  std::optional<user_regs_struct> now = saved;
  std::tie(now->rax, now->rdi, now->rsi, now->rdx, now->r10, now->r8, now->r9) =
      std::tuple_cat(call);
  now->rip = place;
  now->orig_rax = UINT64_MAX;
  write_registers(thread, *now);
  const SignalSet blocked = block(thread, ~faults);

  for (int stops = 0; stops < 2;) {  // At its start, and at its end.
    int status = 0;
    ptrace(PTRACE_SYSCALL, thread, nullptr, nullptr);
    if (waitpid(thread, &status, __WALL) != thread) return {};
    if (!WIFSTOPPED(status) || event_of(status) == PTRACE_EVENT_EXIT) {
      absorb({.id = thread, .status = status});
      return {};
    }
    if (WSTOPSIG(status) == system_call_stop) {
      ++stops;
    } else if (WSTOPSIG(status) == SIGSTOP) {
      threads_.at(thread).signal = SIGSTOP;
    }
  }
  now = read_registers(thread);
  write_registers(thread, *saved);
  set_mask(thread, blocked);
  if (!now) return {};
  return static_cast<std::int64_t>(now->rax);
}

std::optional<std::uint64_t> Tracee::call(pid_t thread, std::uint64_t function) {
  constexpr int most_steps = 100'000;
  const std::optional<user_regs_struct> saved = read_registers(thread);
  if (!saved) return {};

  // The function takes the place of the one being entered, and returns to the same caller.
  std::optional<user_regs_struct> now = saved;
  now->rip = function;
  write_registers(thread, *now);
  for (int steps = 0; now && now->rsp <= saved->rsp; ++steps) {
    now = steps < most_steps && step(thread) ? read_registers(thread) : std::nullopt;
  }
  write_registers(thread, *saved);
  if (!now) return {};
  return now->rax;
}

std::optional<user_regs_struct> Tracee::registers(pid_t thread) const {
  std::optional<user_regs_struct> registers = read_registers(thread);
  // We may have stopped it after it ran a breakpoint, but before it could say so.
  if (registers && memory_.has_breakpoint(registers->rip - 1) &&
      (read_signal_state(thread).pending & signal_set(SIGTRAP)) != 0) {
    --registers->rip;
  }
  return registers;
}

std::vector<pid_t> Tracee::threads() const {
  std::vector<pid_t> ids;
  for (const auto& [id, thread] : threads_) {
    if (!thread.is_guest) ids.push_back(id);
  }
  return ids;
}

void Tracee::absorb(ChildWatch::Change change) {
  const auto [id, status] = change;
  if (!WIFSTOPPED(status)) {
    drop(id);
    if (id == child_.id()) events_ = {{.kind = Event::Kind::ended, .thread = id, .status = status}};
    return;
  }
  if (event_of(status) == PTRACE_EVENT_EXEC) return absorb_exec(id);
  if (event_of(status) == PTRACE_EVENT_EXIT) {
    // The last that we hear of a first thread that exits while the others run on.
    drop(id);
    ptrace(PTRACE_CONT, id, nullptr, nullptr);
    return;
  }
  const auto known = threads_.find(id);
  if (known == threads_.end()) {
    unannounced_.insert(id);
    return;
  }
  Thread& thread = known->second;
  thread.state = State::stopped;
  switch (event_of(status)) {
    case PTRACE_EVENT_CLONE:
    case PTRACE_EVENT_FORK: return absorb_birth(id, false);
    case PTRACE_EVENT_VFORK: return absorb_birth(id, true);
    case PTRACE_EVENT_STOP:
      if (WSTOPSIG(status) != SIGTRAP) thread.state = State::suspended;
      return;
    default: return absorb_signal(id, thread, WSTOPSIG(status));
  }
}

void Tracee::absorb_signal(pid_t id, Thread& thread, int signal) {
  const auto report = [&](Event::Kind kind) { events_.push_back({.kind = kind, .thread = id}); };
  if (signal == system_call_stop) return report(Event::Kind::system_call);
  const siginfo_t details = read_signal(id);
  if (details.si_signo == 0) return;
  const bool is_stepping = thread.pace == Pace::one_step;
  if (is_stepping && signal == SIGTRAP && details.si_code == TRAP_TRACE) {
    return report(Event::Kind::stepped);
  }
  if (signal == SIGTRAP && details.si_code == SI_KERNEL) {
    std::optional<user_regs_struct> registers = read_registers(id);
    if (registers && memory_.has_breakpoint(--registers->rip)) {
      write_registers(id, *registers);
      thread.at_breakpoint = true;
      if (thread.is_guest) return;
      events_.push_back({.kind = Event::Kind::breakpoint, .thread = id, .address = registers->rip});
      return;
    }
  }
  if (clean_)
    return events_.push_back({.kind = Event::Kind::signal, .thread = id, .signal = details});
  thread.signal = signal;
  if (!thread.is_guest && would_be_fatal(id, signal)) {
    events_.push_back({.kind = Event::Kind::fatal_signal, .thread = id, .signal = details});
  } else if (is_stepping && (read_signal_state(id).caught & signal_set(signal)) != 0) {
    report(Event::Kind::caught_signal);
  }
}

void Tracee::absorb_birth(pid_t parent, bool is_vfork) {
  unsigned long message = 0;
  if (ptrace(PTRACE_GETEVENTMSG, parent, nullptr, &message) != 0) return;
  const auto id = static_cast<pid_t>(message);
  const std::uint64_t flags = clone_flags(parent, memory_);
  if (unannounced_.erase(id) == 0) {
    int status = 0;  // It stops before its first instruction, so this wait is short.
    if (waitpid(id, &status, __WALL) != id) return;
    if (event_of(status) != PTRACE_EVENT_STOP) return absorb({.id = id, .status = status});
  }
  Thread& creator = threads_.at(parent);
  const auto report = [&](Event::Kind kind) { events_.push_back({.kind = kind, .thread = id}); };
  if ((flags & CLONE_THREAD) != 0) {
    const Pace pace = creator.pace == Pace::free ? Pace::free : Pace::system_calls;
    threads_[id] = {.state = State::stopped, .pace = pace, .is_guest = creator.is_guest};
    if (clean_) report(creator.is_guest ? Event::Kind::guest_started : Event::Kind::thread_started);
    return;
  }
  has_started_processes_ = true;
  if ((flags & CLONE_VM) != 0 && (clean_ || memory_.has_breakpoints())) {
    // It runs on our very breakpoints. The parent of a vfork could not answer if we asked it to
    // stop, so it stays stopped here instead.
    threads_[id] = {.state = State::stopped, .is_guest = true, .holds = is_vfork ? parent : 0};
    if (is_vfork) creator.state = State::held;
    if (clean_) report(Event::Kind::guest_started);
    return;
  }
  if (clean_) clean_(id);
  memory_.clean_copy(id);
  ptrace(PTRACE_DETACH, id, nullptr, nullptr);
}

void Tracee::absorb_exec(pid_t id) {
  if (id != child_.id()) {
    drop(id);
    ptrace(PTRACE_DETACH, id, nullptr, nullptr);
    return;
  }
  // The other threads are gone, and the one that called execve has taken the first one's id.
  std::erase_if(threads_, [](const auto& entry) { return !entry.second.is_guest; });
  threads_[id] = {.state = State::stopped};
  memory_ = LiveMemory(id);
  events_ = {{.kind = Event::Kind::executed, .thread = id}};
}

void Tracee::drop(pid_t id) {
  unannounced_.erase(id);
  const auto dropped = threads_.extract(id);
  if (dropped.empty()) return;
  std::erase_if(events_, [id](const Event& event) { return event.thread == id; });
  if (clean_ || dropped.mapped().pace != Pace::free) {
    events_.push_back({.kind = Event::Kind::thread_ended, .thread = id});
  }
  const auto parent = threads_.find(dropped.mapped().holds);
  if (parent != threads_.end()) parent->second.state = State::stopped;
}

}  // namespace cairn::process
