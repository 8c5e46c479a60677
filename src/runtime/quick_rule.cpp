#include "runtime/quick_rule.hpp"

#include "runtime/host.hpp"
#include "runtime/this_process.hpp"

namespace cairn::runtime {
namespace {

constinit RuleCache unloadable_rules;

[[gnu::noinline]] QuickRule learn(std::uint64_t return_address, bool is_unloadable,
                                  RuleCache& cache, std::uint64_t key) {
  ThisProcess process;
  const unwind::Walk walk(host::machine, process,
                          {.address = CodeAddress::return_address(return_address)});
  if (process.missed_a_file()) return {};
  const QuickRule rule = QuickRule::from(walk.rule(), is_unloadable);
  cache.add(key, rule);
  return rule;
}

}  // namespace

constinit RuleCache permanent_rules;

QuickRule QuickRule::from(const unwind::Rule& rule, bool is_unloadable) {
  using Where = dwarf::RegisterRule::Kind;
  const dwarf::FrameRow& row = rule.row;
  if (rule.search != dwarf::RowSearch::found || rule.is_guess || row.is_signal_frame) return {};
  const auto make = [&](Kind kind, std::uint64_t offsets) {
    return QuickRule(static_cast<unsigned>(kind) | (is_unloadable ? unloadable_bit : 0) | offsets);
  };
  const dwarf::RegisterRule return_address = row.registers[row.return_address];
  if (return_address.kind == Where::undefined) return make(Kind::outermost, 0);

  const dwarf::RegisterRule frame_pointer = row.registers[host::machine.frame_pointer];
  const bool is_kept =
      frame_pointer.kind == Where::unspecified || frame_pointer.kind == Where::same_value;
  const auto offset = static_cast<std::uint64_t>(row.cfa_offset);
  const std::uint64_t saved = is_kept ? 0 : 0 - static_cast<std::uint64_t>(frame_pointer.operand);
  const std::uint64_t below = host::frame_record_floats ? saved : 2 * word_size;
  const bool is_by_frame_pointer = row.cfa_register == host::machine.frame_pointer;
  const std::uint64_t room = offset + (is_by_frame_pointer ? host::frame_record_below : 0);
  const bool fits_the_form =
      below > word_size && !row.cfa_expression &&
      row.registers[host::machine.stack_pointer].kind == Where::unspecified &&
      return_address.kind == Where::at_offset && return_address.operand + below == word_size &&
      (is_kept || (frame_pointer.kind == Where::at_offset && saved > 0));
  const bool fits_the_word =
      room > 0 && saved <= room && (offset & ~offset_bits) == 0 && (saved & ~saved_bits) == 0;
  if (!fits_the_form || !fits_the_word) return {};

  const std::uint64_t offsets = offset | saved << saved_shift;
  if (row.cfa_register == host::machine.stack_pointer) return make(Kind::by_stack_pointer, offsets);
  if (is_by_frame_pointer) return make(Kind::by_frame_pointer, offsets);
  return {};
}

// Two that race may lose an entry, which is only learnt again.
void RuleCache::add(std::uint64_t key, QuickRule rule) {
  if (tag(key, 0) >> (64 - QuickRule::width) != 0) return;
  unsigned way = 0;
  while (way < ways && entries_[place(key, way)].load(std::memory_order_relaxed) != 0) ++way;
  if (way == ways) way = evictions_.fetch_add(1, std::memory_order_relaxed) % ways;
  entries_[place(key, way)].store(tag(key, way) << QuickRule::width | rule.bits(),
                                  std::memory_order_relaxed);
}

QuickRule find_other_rule(std::uint64_t return_address, const LoadedModule*& module) {
  const std::uint64_t call = CodeAddress::return_address(return_address).for_lookup();
  if (module == nullptr || !module->range.contains(call)) module = module_at(call);
  if (module == nullptr) return {};
  if (module->kind != LoadedModule::Kind::unloadable) {
    return learn(return_address, false, permanent_rules, return_address);
  }
  if (!module->first_key) return {};
  // An empty entry would match the lowest keys.
  constexpr std::uint64_t lowest_key = std::uint64_t{1} << 32;
  const std::uint64_t key = lowest_key + *module->first_key + (call - module->range.begin);
  QuickRule rule;
  return unloadable_rules.find(key, rule) ? rule
                                          : learn(return_address, true, unloadable_rules, key);
}

}  // namespace cairn::runtime
