#include "process/child.hpp"

#include <elf.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/failure.hpp"
#include "object/object_file.hpp"
#include "process/proc.hpp"

namespace cairn::process {
namespace {

// EXITKILL ends the program even when Cairn is killed outright.
constexpr long trace_options = PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                               PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
                               PTRACE_O_TRACESYSGOOD;

constexpr std::string_view how_to_allow_ptrace =
    ". Start a container with --cap-add=SYS_PTRACE; elsewhere, run `sudo sysctl "
    "kernel.yama.ptrace_scope=1`. A program that another debugger follows cannot be traced";

// execve would say only "Exec format error", or let the program start and crash.
void check_runnable(const std::string& path) {
  Arena arena;
  const object::ObjectFile file = value_or_fail(object::open_object(path, arena));
  const auto refuse = [&](std::string_view cause, std::string_view part = {}) {
    throw Failure(Error{.cause = cause, .file = path, .part = part});
  };
  if (file.type == ET_CORE) refuse("is a core dump; `cairn stack --core` reads it");
  if (file.type != ET_EXEC && file.type != ET_DYN) refuse("is an ELF file, but not a program");
  if (file.machine != EM_X86_64 || file.address_size != 8) {
    refuse("is not an x86-64 program, and Cairn runs no other kind");
  }
  if (file.entry == 0) refuse("is a library; name a program that loads it");
  if (file.loaded_from(file.entry).empty()) refuse("holds no code at its entry point");
  if (const object::Segment* interpreter = file.segment(PT_INTERP)) {
    const std::string loader(string_in(interpreter->stored, 0));
    if (access(loader.c_str(), X_OK) != 0) refuse("needs a loader that is not here", loader);
  }
  if (access(path.c_str(), X_OK) != 0) refuse("is not executable; `chmod +x` makes it so");
}

}  // namespace

Child::Child(const Launch& launch) : name_(launch.path), strangers_(children_of(getpid())) {
  check_runnable(launch.path);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_failure("cannot run", name_);
  }
  channel_ = Descriptor(ends[0]);
  const Descriptor childs_end(ends[1]);

  // The program's orphans come to us, not to init, and so can be found.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  id_ = fork();
  if (id_ < 0) throw system_failure("cannot run", name_);
  if (id_ == 0) {
    channel_ = {};
    become(launch, childs_end);
  }
  // Unlike PTRACE_TRACEME, seizing keeps job control working, and lets us stop a thread unseen.
  if (ptrace(PTRACE_SEIZE, id_, nullptr, trace_options) != 0) {
    const Error refusal{.cause = "ptrace is not allowed here", .system_code = errno};
    kill_all();
    throw Failure(refusal, how_to_allow_ptrace);
  }
  send(channel_.get(), "", 1, MSG_NOSIGNAL);
}

Child::~Child() {
  if (!ended_) kill_all();
  prctl(PR_SET_CHILD_SUBREAPER, 0);
}

void Child::become(const Launch& launch, const Descriptor& channel) const {
  std::vector<char*> arguments;
  for (const std::string& word : launch.arguments) {
    arguments.push_back(const_cast<char*>(word.c_str()));
  }
  arguments.push_back(nullptr);
  if (launch.stdout_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
  // Some containers refuse, and then the addresses are merely less tidy.
  if (launch.fixed_addresses) personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE);

  char seized = 0;
  if (read(channel.get(), &seized, 1) == 1) {
    watch_.restore();
    execv(launch.path.c_str(), arguments.data());
    const int cause = errno;
    send(channel.get(), &cause, sizeof cause, MSG_NOSIGNAL);
  }
  _exit(1);
}

ChildWatch::Change Child::wait() { return noted(watch_.wait(-1)); }

std::optional<ChildWatch::Change> Child::poll() {
  ChildWatch::Change change{};
  change.id = waitpid(-1, &change.status, __WALL | WNOHANG);
  if (change.id <= 0) return {};
  return noted(change);
}

ChildWatch::Change Child::noted(ChildWatch::Change change) {
  if (change.id != id_ || WIFSTOPPED(change.status)) return change;
  ended_ = true;
  int cause = 0;
  if (recv(channel_.get(), &cause, sizeof cause, MSG_DONTWAIT) == sizeof cause) {
    throw Failure(Error{.cause = "cannot run", .file = name_, .system_code = cause});
  }
  return change;
}

// A generation at a time: each process that dies leaves its children to us.
void Child::kill_all() const {
  for (std::vector<pid_t> doomed = {id_}; !doomed.empty(); doomed = children_of(getpid())) {
    std::erase_if(doomed, [this](pid_t process) {
      return std::ranges::count(strangers_, process) != 0 || kill(process, SIGKILL) != 0;
    });
    if (doomed.empty()) return;
    while (!doomed.empty()) {
      int status = 0;
      const pid_t changed = waitpid(-1, &status, __WALL);
      if (changed < 0) return;
      // Even a killed thread reports that it is exiting, and waits to be let go.
      if (WIFSTOPPED(status)) {
        ptrace(PTRACE_CONT, changed, nullptr, nullptr);
      } else {
        std::erase(doomed, changed);
      }
    }
  }
}

}  // namespace cairn::process
