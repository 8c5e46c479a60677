// Puts moved code and channels into a stopped program, by having it make system calls.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "process/loader_watch.hpp"
#include "record/calls/channels.hpp"
#include "record/calls/mover.hpp"

namespace cairn::record::calls {

// Serves one executed program. Each function takes a thread that is stopped outside a system call.
class Installer {
 public:
  // The arguments must outlive it.
  Installer(process::Tracee& tracee, process::Modules& modules, Routines& routines,
            Selection& selection, bool limits_depth)
      : tracee_(tracee),
        modules_(modules),
        routines_(routines),
        selection_(selection),
        limits_depth_(limits_depth) {}

  // More each time, as a program that has many threads will have more.
  std::vector<Channel> add_channels(pid_t thread);

  // Moves the code of the modules that have just been loaded, of which none has run yet. Appends
  // "NAME: REASON" to `refusals` for each function that stays untouched.
  void update(pid_t thread, const process::LoaderWatch& watch, std::vector<std::string>& refusals);

  // Of the modules that are loaded.
  std::vector<const MovedCode*> moved() const;

 private:
  struct Installed {
    MovedCode code;  // A module that is loaded at the same address again still has its copy.
    bool is_loaded = false;
  };

  // Throws a Failure that starts with `purpose` when the call fails. 0 when the thread has died.
  std::uint64_t system_call(pid_t thread, const std::array<std::uint64_t, 7>& call,
                            std::string_view purpose);
  std::uint64_t allocate_near(pid_t thread, const process::LoadedModule& module,
                              std::uint64_t size);
  void install(pid_t thread, const Plan& plan);
  void patch(Installed& installed);

  process::Tracee& tracee_;
  process::Modules& modules_;
  Routines& routines_;
  Selection& selection_;
  bool limits_depth_;
  std::uint64_t system_call_ = 0;  // The address of a `syscall` instruction.
  std::size_t channel_count_ = 0;
  SymbolSet reporting_;
  std::map<const process::LoadedModule*, Installed> installed_;
};

}  // namespace cairn::record::calls
