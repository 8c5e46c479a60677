// Knows which modules a traced program has, while it loads libraries and executes programs.
//
// The dynamic loader calls an empty function, _dl_debug_state, before and after each change to its
// list of libraries, and before any of their constructors run (<link.h>). A breakpoint there is
// the moment to look at the mappings again.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "process/modules.hpp"
#include "process/tracee.hpp"

namespace cairn::process {

// The run-time address of a symbol, or 0. `loaded` must have a symbolizer.
std::uint64_t address_of(const LoadedModule& loaded, std::string_view name);

class LoaderWatch {
 public:
  // The arguments must outlive it.
  LoaderWatch(Tracee& tracee, Modules& modules) : tracee_(tracee), modules_(modules) {}

  // Takes every `executed` and `breakpoint` event. True when the modules may have changed.
  bool notice(const Event& event);

  const LoadedModule* program() const { return program_; }
  const LoadedModule* loader() const { return loader_; }  // Null for a static program.

  // Those that could be read, in order of address.
  const std::vector<const LoadedModule*>& mapped() const { return mapped_; }

  // Those that the latest change took away. Their breakpoints are forgotten.
  const std::vector<const LoadedModule*>& unloaded() const { return unloaded_; }

 private:
  void start_program(pid_t thread);
  bool loader_is_settled();
  void update_modules(pid_t thread);

  Tracee& tracee_;
  Modules& modules_;
  const LoadedModule* program_ = nullptr;
  const LoadedModule* loader_ = nullptr;
  std::uint64_t loader_hook_ = 0;
  std::uint64_t loader_state_ = 0;  // The address of `_r_debug`.
  std::vector<const LoadedModule*> mapped_;
  std::vector<const LoadedModule*> unloaded_;
};

}  // namespace cairn::process
