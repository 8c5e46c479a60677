// The functions whose calls are recorded, and the places in the program that report them.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "record/calls/capture.hpp"
#include "record/calls/pieces.hpp"
#include "record/calls/selection.hpp"
#include "record/functions.hpp"
#include "trace/forms.hpp"

namespace cairn::record::calls {

struct Routine {
  // Its entry in the catalog. Most functions of a large program never run, and never get one.
  const Callee* callee = nullptr;
  std::optional<trace::Series> calls = {};
  std::optional<trace::Series> returns = {};
  Capture arguments = {};
  Capture result = {};

  std::optional<trace::Series> tail_calls = {};
  bool may_jump = true;          // To another function.
  bool switches_stacks = false;  // As swapcontext does.
  bool is_formatted = false;     // As printf is. `arguments` is then `capture_formatted()`.
  bool is_wanted = true;

  // What making its entry takes.
  const process::LoadedModule* module = nullptr;
  std::uint64_t address = 0;
  std::string_view symbol = {};
  dwarf::Entry description = {};

  bool has_result() const { return !result.value_sizes.empty() && result.value_sizes[0] > 0; }
};

// What a record means. Its words are given after each.
struct Site {
  enum class Kind : std::uint8_t {
    enter,             // The return address and `routine`'s arguments.
    exit,              // Its result.
    library_call,      // As `enter`, just before the call.
    library_jump,      // As `enter`, just before a tail call.
    library_returned,  // As `exit`, just after the call.
    unknown_call,      // Through a pointer: return address, target, and `argument_registers`.
    unknown_jump,      // The same.
    leave,             // Nothing. The function jumps to code that is not recorded.
    returned,          // `result_registers`, after a call whose end nothing else has told.
    landed,            // Nothing. An exception has come here.
  };

  Kind kind;
  Routine* routine = nullptr;
  Routine* owner = nullptr;   // The function that the site is in, if that is recorded.
  std::uint64_t address = 0;  // At run time.

  // What its usual event adds to, once that is known to be nothing but the record's words.
  trace::Series* series = nullptr;
};

// Routines last as long as it does.
class Routines {
 public:
  // The arguments must outlive it.
  Routines(trace::Catalog& of_trace, process::Modules& modules, Selection& selection)
      : catalog(of_trace, modules), modules_(modules), selection_(selection) {
    catalog.types().stop_at_pointers();
  }

  using Descriptions = std::unordered_map<std::uint64_t, dwarf::Entry>;  // By file address.
  static Descriptions describe(const process::LoadedModule& module);

  Routine& for_piece(const process::LoadedModule& module, const Piece& piece,
                     const Descriptions& descriptions);

  // What `transfer` reaches through a stub or a slot of the GOT.
  Routine& for_import(const process::LoadedModule& module, const Transfer& transfer);

  // What `site` reaches through a pointer. Null for a function that reports its own calls.
  Routine* for_target(const Site& site, std::uint64_t target);

  // Gives it `callee` and its series.
  void enter_in_catalog(Routine& routine);

  // For code that is no longer mapped.
  void forget(AddressRange range);

  // Whether a run-time address is in code that has been moved.
  bool is_moved(std::uint64_t address) const;
  void add_moved(AddressRange range) { moved_[range.end] = range.begin; }

  FunctionCatalog catalog;
  std::vector<Site> sites;
  std::vector<std::uint64_t> signal_returns;  // The return addresses of signal handlers.
  bool may_switch_stacks = false;             // One of them does.

 private:
  Routine& for_library(const Callee& callee);
  void plan(Routine& routine, const Callee& callee);

  process::Modules& modules_;
  Selection& selection_;
  std::deque<Routine> routines_;
  std::unordered_map<const Callee*, Routine*> by_callee_;
  std::unordered_map<std::uint64_t, Routine*> by_target_;
  std::map<std::uint64_t, std::uint64_t> moved_;  // From each range's end to its start.
};

// "area" for "_Z4areai", and "parse" for "parse.isra.0". With no symbol, "sub_1a20".
std::string name_for(const process::LoadedModule& module, std::string_view symbol,
                     std::uint64_t file_address);

}  // namespace cairn::record::calls
