// Keeps breakpoints on a named place while the program loads libraries and executes programs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "process/loader_watch.hpp"
#include "process/modules.hpp"
#include "process/tracee.hpp"
#include "process/where.hpp"

namespace cairn::process {

class Tripwire {
 public:
  // Where in a function: past its prologue, as a debugger stops, or before it.
  enum class Aim : std::uint8_t { body, entry };

  // The arguments must outlive it.
  Tripwire(const Where& where, Tracee& tracee, Modules& modules, Aim aim = Aim::body)
      : where_(where), aim_(aim), tracee_(tracee), modules_(modules), watch_(tracee, modules) {}

  // Takes every `executed` and `breakpoint` event. Returns the place when the event is a hit.
  std::optional<symbols::Place> notice(const Event& event);

  // Whether the place has been in any module so far.
  bool was_found() const { return was_found_; }

  // It is in no module, and the program has no way to load or execute another.
  bool is_hopeless() const { return is_hopeless_; }

 private:
  void start_program();
  void follow_loader(pid_t thread);
  void search_new_modules();
  void search(const LoadedModule& loaded, symbols::Search depth);
  void follow_resolver(pid_t thread, std::uint64_t resolver);
  void give_up_if_hopeless();

  const Where& where_;
  Aim aim_;
  Tracee& tracee_;
  Modules& modules_;

  LoaderWatch watch_;
  bool is_starting_ = false;  // The libraries that the program was linked to are to come.

  std::set<const LoadedModule*> searched_;
  std::map<std::uint64_t, symbols::Place> places_;  // By run-time address.
  bool was_found_ = false;
  bool is_hopeless_ = false;
};

}  // namespace cairn::process
