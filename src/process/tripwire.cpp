#include "process/tripwire.hpp"

#include <link.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "process/proc.hpp"

namespace cairn::process {
namespace {

using symbols::Search;

// The functions by which a program comes to run code that it did not start with.
constexpr auto gateways =
    std::to_array<std::string_view>({"dlopen", "dlmopen", "execl", "execle", "execlp", "execv",
                                     "execve", "execveat", "execvp", "execvpe", "fexecve"});

// The run-time address of a symbol, or 0.
std::uint64_t address_of(const LoadedModule& loaded, std::string_view name) {
  std::uint64_t address = 0;
  loaded.symbolizer->symbol_table().for_each_starting_with(name, [&](const object::Symbol& symbol) {
    if (symbol.name == name) address = symbol.address + loaded.bias;
  });
  return address;
}

// A library must import one; a static program has its own copy.
bool uses_gateway(const LoadedModule& loaded, bool is_program) {
  Arena arena;
  const object::SymbolTable table(loaded.symbolizer->module().file, arena);
  for (std::uint32_t index = 0; index < table.size(); ++index) {
    const object::Symbol symbol = table[index];
    if (!is_program && symbol.kind != object::SymbolKind::other) continue;
    if (std::ranges::count(gateways, symbol.name) != 0) return true;
  }
  return false;
}

}  // namespace

std::optional<symbols::Place> Tripwire::notice(const Event& event) {
  if (event.kind == Event::Kind::executed) {
    start_program(event.thread);
    return {};
  }
  if (event.address == loader_hook_) follow_loader(event.thread);
  const auto found = places_.find(event.address);
  if (found == places_.end()) return {};
  if (!found->second.is_resolver) return found->second;
  follow_resolver(event.thread, event.address);
  return {};
}

void Tripwire::start_program(pid_t thread) {
  mapped_.clear();
  searched_.clear();
  places_.clear();
  loader_hook_ = loader_state_ = 0;

  // The kernel has mapped the program and its loader, and starts in the loader if there is one.
  modules_.update(read_mappings(thread));
  program_ = modules_.module_at(read_entry_point(thread), tracee_.memory());
  const std::uint64_t start = tracee_.registers(thread).value_or(user_regs_struct{}).rip;
  const LoadedModule* starter = modules_.module_at(start, tracee_.memory());
  loader_ = starter != program_ ? starter : nullptr;
  is_starting_ = loader_ != nullptr;

  if (starter != nullptr && starter->symbolizer != nullptr) {
    loader_hook_ = address_of(*starter, "_dl_debug_state");
    loader_state_ = address_of(*starter, "_r_debug");
    if (loader_hook_ != 0) tracee_.memory().plant(loader_hook_);
  }
  update_modules(thread);
  if (program_ != nullptr && program_->symbolizer != nullptr) {
    searched_.insert(program_);
    search(*program_, Search::everything);
  }
  if (is_starting_) return;
  search_new_modules();
  give_up_if_hopeless();
}

void Tripwire::follow_loader(pid_t thread) {
  if (!loader_is_settled()) return;
  update_modules(thread);
  search_new_modules();
  if (!std::exchange(is_starting_, false)) return;

  // The first libraries are announced only after they are relocated, so their resolvers may
  // already have run for the last time. A later library's are still to run.
  for (const auto& [address, place] : std::map(places_)) {
    if (place.is_resolver) follow_resolver(thread, address);
  }
  give_up_if_hopeless();
}

bool Tripwire::loader_is_settled() {
  if (loader_state_ == 0) return true;  // musl keeps its state to itself.
  const auto state = tracee_.memory().read_integer(loader_state_ + offsetof(r_debug, r_state), 4);
  return state.value_or(r_debug::RT_CONSISTENT) == r_debug::RT_CONSISTENT;
}

void Tripwire::update_modules(pid_t thread) {
  modules_.update(read_mappings(thread));
  std::vector<const LoadedModule*> now;
  for (const Mapping& mapping : modules_.mappings()) {
    const LoadedModule* loaded = modules_.module_at(mapping.addresses.begin, tracee_.memory());
    if (loaded != nullptr && loaded->symbolizer != nullptr) now.push_back(loaded);
  }
  const std::set<const LoadedModule*> still_here(now.begin(), now.end());
  for (const LoadedModule* loaded : std::exchange(mapped_, now)) {
    const AddressRange range = loaded->code.addresses;
    if (still_here.contains(loaded)) continue;
    // A program that changes the protection of its code splits the mapping, but keeps the code.
    const Mapping* heir = modules_.mapping_at(range.begin);
    if (heir != nullptr && heir->name == loaded->code.name) continue;
    searched_.erase(loaded);
    tracee_.memory().forget(range);
    places_.erase(places_.lower_bound(range.begin), places_.lower_bound(range.end));
  }
}

// Separate debug files are a distribution's, large and compressed, so they are read only when
// nothing else matches. The loader comes last of all: it has private copies of common functions.
void Tripwire::search_new_modules() {
  std::vector<const LoadedModule*> skimmed;
  bool has_loader = false;
  for (const LoadedModule* loaded : mapped_) {
    if (!searched_.insert(loaded).second) continue;
    if (loaded == loader_) {
      has_loader = true;
    } else if (loaded->symbolizer->module().debug_file) {
      search(*loaded, Search::symbols);
      skimmed.push_back(loaded);
    } else {
      search(*loaded, Search::everything);
    }
  }
  if (!places_.empty()) return;
  for (const LoadedModule* loaded : skimmed) search(*loaded, Search::everything);
  if (places_.empty() && has_loader) search(*loader_, Search::everything);
}

void Tripwire::search(const LoadedModule& loaded, Search depth) {
  Arena arena;
  for (const symbols::Place& place : where_.find(*loaded.symbolizer, depth, arena)) {
    // Damaged or discarded debug information can point anywhere.
    const std::uint64_t address = place.address + loaded.bias;
    const Mapping* mapping = modules_.mapping_at(address);
    if (mapping == nullptr || !mapping->executable || mapping->name != loaded.code.name) continue;
    if (!tracee_.memory().plant(address)) continue;
    places_.insert_or_assign(address, place);
    was_found_ = true;
  }
}

// A GNU ifunc's symbol is a resolver, which returns the version that suits this processor.
void Tripwire::follow_resolver(pid_t thread, std::uint64_t resolver) {
  const std::optional<std::uint64_t> chosen = tracee_.call(thread, resolver);
  if (chosen && tracee_.memory().plant(*chosen)) places_.try_emplace(*chosen);
}

void Tripwire::give_up_if_hopeless() {
  is_hopeless_ = !was_found_ && std::ranges::none_of(mapped_, [&](const LoadedModule* loaded) {
    return uses_gateway(*loaded, loaded == program_);
  });
}

}  // namespace cairn::process
