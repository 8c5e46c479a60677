#include "runtime/this_process.hpp"

#include <cstring>

#include "runtime/host.hpp"
#include "runtime/keep.hpp"
#include "runtime/mappings.hpp"
#include "runtime/modules.hpp"
#include "runtime/pool.hpp"
#include "runtime/readable.hpp"

namespace cairn::runtime {
namespace {

// .debug_frame is not loaded, and a static program's .eh_frame has no index that leads to it.
// Threads that race each read the file, rather than wait, and all but one throw theirs away.
[[gnu::noinline]] unwind::ModuleRules* rules_in_file(const LoadedModule& module) {
  unwind::ModuleRules* published = module.file_rules->load(std::memory_order_acquire);
  if (published != nullptr) return published;

  const KeepErrno keep;
  const KeepUncancelled uncancelled;
  constexpr std::size_t size = 2 * sizeof(Arena);
  auto* memory = static_cast<Arena*>(allocate(size));
  if (memory == nullptr) return nullptr;
  Arena& arena = *new (memory + 1) Arena;
  const object::Module* files = open_files(module, arena);
  if (auto* rules = files != nullptr ? arena.make<unwind::ModuleRules>(*files, arena) : nullptr) {
    rules->prepare();
    if (!arena.exhausted() && module.file_rules->compare_exchange_strong(published, rules)) {
      return rules;
    }
  }
  arena.~Arena();
  release(memory, size);
  return published;
}

}  // namespace

bool ThisProcess::can_read(std::uint64_t address) {
  if (thread_stack.seen().contains(address)) return true;
  if (page_of(address) == 0) return false;
  std::uint64_t& remembered = readable_pages_[address / page_size % readable_pages_.size()];
  if (remembered != page_of(address) && !is_readable(address)) return false;
  remembered = page_of(address);
  return true;
}

bool ThisProcess::read(std::uint64_t address, std::span<std::uint8_t> into) {
  for (std::size_t done = 0; done < into.size();) {
    // An aligned word is in one page.
    const std::uint64_t skipped = (address + done) % sizeof(std::uint64_t);
    if (!can_read(address + done)) return false;
    const std::uint64_t word = peek(address + done - skipped) >> (8 * skipped);
    const std::size_t count = std::min(sizeof word - skipped, into.size() - done);
    std::memcpy(&into[done], &word, count);
    done += count;
  }
  return true;
}

unwind::Rule ThisProcess::rule_at(std::uint64_t address) {
  unwind::Rule rule;
  const LoadedModule* module = module_at(address);
  if (module == nullptr) return rule;
  rule.bias = module->bias;
  rule.search = module->loaded_frames.find_row(address - rule.bias, rule.row);
  if (rule.search != dwarf::RowSearch::absent) return rule;
  if (unwind::ModuleRules* rules = rules_in_file(*module)) {
    rule = rules->rule_at(address, rule.bias);
  } else {
    missed_a_file_ = true;
  }
  return rule;
}

std::uint64_t ThisProcess::signature_bits() {
  constexpr std::uint64_t highest_user_address = UINT64_MAX >> 9;
  return highest_user_address ^ host::unsign(highest_user_address);
}

bool ThisProcess::is_code(std::uint64_t address) {
  const LoadedModule* module = module_at(address);
  const auto* segment = module != nullptr ? module->segment_at(address) : nullptr;
  return segment != nullptr ? (segment->p_flags & PF_X) != 0 : is_mapped_executable(address);
}

}  // namespace cairn::runtime
