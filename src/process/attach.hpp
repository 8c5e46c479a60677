// The stacks of a running process, which is paused only while they are walked.
//
// Threads are seized (ptrace(2)), which sends no signal, by a thread of Cairn's that exists for
// that alone. They are let go by that thread ending, so the kernel does just the same if Cairn is
// killed: no stop is ever collected, and a signal that was on its way is still delivered.
#pragma once

#include <sys/types.h>

#include "process/run_to_stop.hpp"

namespace cairn::process {

// The stacks' text lives as long as `modules`. For `inspect` the process is paused a second time,
// after the slow reading of its debug information.
Stop take_snapshot(pid_t process, Modules& modules, Inspect inspect = nullptr);

}  // namespace cairn::process
