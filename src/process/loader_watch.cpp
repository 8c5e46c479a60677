#include "process/loader_watch.hpp"

#include <link.h>

#include <cstddef>
#include <set>

#include "process/proc.hpp"

namespace cairn::process {

std::uint64_t address_of(const LoadedModule& loaded, std::string_view name) {
  std::uint64_t address = 0;
  loaded.symbolizer->symbol_table().for_each_starting_with(name, [&](const object::Symbol& symbol) {
    if (symbol.name == name) address = symbol.address + loaded.bias;
  });
  return address;
}

bool LoaderWatch::notice(const Event& event) {
  if (event.kind == Event::Kind::executed) {
    start_program(event.thread);
  } else if (event.address != loader_hook_ || !loader_is_settled()) {
    return false;
  }
  update_modules(event.thread);
  return true;
}

void LoaderWatch::start_program(pid_t thread) {
  mapped_.clear();
  loader_hook_ = loader_state_ = 0;

  // The kernel has mapped the program and its loader, and starts in the loader if there is one.
  modules_.update(read_mappings(thread));
  program_ = modules_.module_at(read_entry_point(thread), tracee_.memory());
  const std::uint64_t start = tracee_.registers(thread).value_or(user_regs_struct{}).rip;
  const LoadedModule* starter = modules_.module_at(start, tracee_.memory());
  loader_ = starter != program_ ? starter : nullptr;

  if (starter != nullptr && starter->symbolizer != nullptr) {
    loader_hook_ = address_of(*starter, "_dl_debug_state");
    loader_state_ = address_of(*starter, "_r_debug");
    if (loader_hook_ != 0) tracee_.memory().plant(loader_hook_);
  }
}

bool LoaderWatch::loader_is_settled() {
  if (loader_state_ == 0) return true;  // musl keeps its state to itself.
  const auto state = tracee_.memory().read_integer(loader_state_ + offsetof(r_debug, r_state), 4);
  return state.value_or(r_debug::RT_CONSISTENT) == r_debug::RT_CONSISTENT;
}

void LoaderWatch::update_modules(pid_t thread) {
  modules_.update(read_mappings(thread));
  std::vector<const LoadedModule*> now;
  for (const Mapping& mapping : modules_.mappings()) {
    const LoadedModule* loaded = modules_.module_at(mapping.addresses.begin, tracee_.memory());
    if (loaded != nullptr && loaded->symbolizer != nullptr) now.push_back(loaded);
  }
  unloaded_.clear();
  const std::set<const LoadedModule*> still_here(now.begin(), now.end());
  for (const LoadedModule* loaded : std::exchange(mapped_, now)) {
    const AddressRange range = loaded->code.addresses;
    if (still_here.contains(loaded)) continue;
    // A program that changes the protection of its code splits the mapping, but keeps the code.
    const Mapping* heir = modules_.mapping_at(range.begin);
    if (heir != nullptr && heir->name == loaded->code.name) continue;
    unloaded_.push_back(loaded);
    tracee_.memory().forget(range);
  }
}

}  // namespace cairn::process
