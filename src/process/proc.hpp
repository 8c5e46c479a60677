// What /proc says about a live thread (proc(5)). A thread that has gone gives empty answers.
//
// Ask through a thread that is stopped, not through the process's own id: once the first thread
// has called pthread_exit, its files are empty though the others run on.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "process/mapping.hpp"

namespace cairn::process {

// "/proc/THREAD/NAME".
std::string proc_path(pid_t thread, std::string_view name);

std::string thread_name(pid_t thread);

// In order of address.
std::vector<Mapping> read_mappings(pid_t thread);

// The run-time address of the program's own first instruction, not its loader's.
std::uint64_t read_entry_point(pid_t thread);

// Where the strings of the environment that the program started with are.
AddressRange read_environment_range(pid_t thread);

// The kernel's form for a set of signals.
using SignalSet = std::uint64_t;

template <typename... Signals>
constexpr SignalSet signal_set(Signals... signals) {
  return ((SignalSet{1} << (signals - 1)) | ...);
}

struct SignalState {
  SignalSet pending = 0;  // For this thread alone.
  SignalSet ignored = 0;
  SignalSet caught = 0;
};

SignalState read_signal_state(pid_t thread);

struct ThreadStatus {
  bool has_ended = true;
  pid_t tracer = 0;
};

ThreadStatus read_status(pid_t thread);

// All the threads of the process that `thread` is in.
std::vector<pid_t> threads_of(pid_t thread);

// The folder that is "/" for a thread in another mount namespace; otherwise empty.
std::string root_of(pid_t thread);

// The processes whose parent is `thread`.
std::vector<pid_t> children_of(pid_t thread);

}  // namespace cairn::process
