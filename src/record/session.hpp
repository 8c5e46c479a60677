// What the threads of one step recording share.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "process/tracee.hpp"
#include "record/output_watch.hpp"
#include "record/scopes.hpp"
#include "record/step_observer.hpp"
#include "record/step_recorder.hpp"
#include "record/value_capture.hpp"

namespace cairn::record {

// A return that went anywhere but to its caller.
struct StrayReturn {
  std::uint64_t target = 0;
  std::uint64_t stack_pointer = 0;  // Just after it.
  std::string text;
};

struct Session {
  const StepOptions& options;
  process::Tracee& tracee;
  process::Modules& modules;
  Journal journal;

  std::vector<Pattern> step_into = {};
  DirectMemory process = {};
  FunctionCatalog functions{journal.catalog, modules};
  UserCode code{journal.catalog, functions, step_into};
  KnownMemory memory{journal, process};
  Disclosure disclosure{memory, journal.catalog.types};
  Scopes scopes{journal, functions, memory, disclosure};
  ValueCapture values{journal.catalog.types};
  OutputWatch output{journal, process};

  // Where _Unwind_SetIP is: a personality routine tells it where an exception will land.
  std::set<std::uint64_t> landing_hooks = {};

  std::uint64_t steps = 0;
  std::uint32_t thread_count = 0;
  std::vector<std::string> findings = {};
  std::optional<StrayReturn> stray_return = {};  // The latest.
  bool is_over = false;

  void plant(std::uint64_t address) {
    if (!tracee.memory().has_breakpoint(address)) tracee.memory().plant(address);
  }

  // From here on the program runs at full speed.
  void stop(const std::string& why) {
    is_over = true;
    tracee.memory().retire_all();
    journal.write(trace::Note{.remark = trace::Remark::recording, .rule = {}, .text = why});
    journal.writer.flush();
    if (options.observer != nullptr) options.observer->stopped();
    if (options.say) options.say(why + std::string(how_to_end));
  }
};

}  // namespace cairn::record
