#include "process/tripwire.hpp"

#include <algorithm>
#include <array>

#include "base/path.hpp"

namespace cairn::process {
namespace {

using symbols::Search;

// The functions by which a program comes to run code that it did not start with.
constexpr auto gateways =
    std::to_array<std::string_view>({"dlopen", "dlmopen", "execl", "execle", "execlp", "execv",
                                     "execve", "execveat", "execvp", "execvpe", "fexecve"});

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

bool is_c_library(const LoadedModule& loaded) {
  const std::string_view name = base_name(loaded.code.name);
  return name.starts_with("libc.so") || name.starts_with("libm.so");
}

}  // namespace

std::optional<symbols::Place> Tripwire::notice(const Event& event) {
  const bool has_changed = watch_.notice(event);
  if (event.kind == Event::Kind::executed) {
    start_program();
    return {};
  }
  if (has_changed) follow_loader(event.thread);
  const auto found = places_.find(event.address);
  if (found == places_.end()) return {};
  if (!found->second.is_resolver) return found->second;
  follow_resolver(event.thread, event.address);
  return {};
}

void Tripwire::start_program() {
  searched_.clear();
  places_.clear();
  is_starting_ = watch_.loader() != nullptr;
  const LoadedModule* program = watch_.program();
  if (program != nullptr && program->symbolizer != nullptr) {
    searched_.insert(program);
    search(*program, Search::everything);
  }
  if (is_starting_) return;
  search_new_modules();
  give_up_if_hopeless();
}

void Tripwire::follow_loader(pid_t thread) {
  for (const LoadedModule* loaded : watch_.unloaded()) {
    const AddressRange range = loaded->code.addresses;
    searched_.erase(loaded);
    places_.erase(places_.lower_bound(range.begin), places_.lower_bound(range.end));
  }
  search_new_modules();
  if (!std::exchange(is_starting_, false)) return;

  // The first libraries are announced only after they are relocated, so their resolvers may
  // already have run for the last time. A later library's are still to run.
  for (const auto& [address, place] : std::map(places_)) {
    if (place.is_resolver) follow_resolver(thread, address);
  }
  give_up_if_hopeless();
}

// Inflating the C library's debug file takes longer than all the rest, so it is read only when
// nothing else matches. The loader comes last of all: it has private copies of common functions.
void Tripwire::search_new_modules() {
  std::vector<const LoadedModule*> skimmed;
  bool has_loader = false;
  for (const LoadedModule* loaded : watch_.mapped()) {
    if (!searched_.insert(loaded).second) continue;
    if (loaded == watch_.loader()) {
      has_loader = true;
    } else if (is_c_library(*loaded)) {
      search(*loaded, Search::symbols);
      skimmed.push_back(loaded);
    } else {
      search(*loaded, Search::everything);
    }
  }
  if (!places_.empty()) return;
  for (const LoadedModule* loaded : skimmed) search(*loaded, Search::everything);
  if (places_.empty() && has_loader) search(*watch_.loader(), Search::everything);
}

void Tripwire::search(const LoadedModule& loaded, Search depth) {
  Arena arena;
  for (const symbols::Place& place : where_.find(*loaded.symbolizer, depth, arena)) {
    const bool at_entry = aim_ == Aim::entry && place.entry != 0;
    const std::uint64_t address = (at_entry ? place.entry : place.address) + loaded.bias;
    // Damaged or discarded debug information can point anywhere.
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
  is_hopeless_ =
      !was_found_ && std::ranges::none_of(watch_.mapped(), [&](const LoadedModule* loaded) {
        return uses_gateway(*loaded, loaded == watch_.program());
      });
}

}  // namespace cairn::process
