#include "recognize/signature.hpp"

#include <algorithm>

namespace cairn::recognize {
namespace {

struct Supply {
  const Site* least = nullptr;  // Of the callers that give enough.
  std::uint32_t least_bytes = 0;
  std::uint32_t most_bytes = 0;
  std::size_t count = 0;
};

// A stray word beside the arguments can only add to them, so the least is the surest.
Supply supply_of(const Usage& usage, std::uint32_t needed, unsigned word, unsigned shadow_space) {
  Supply supply;
  for (const Site& site : usage.sites) {
    const std::optional<std::uint32_t> bytes = bytes_supplied(site, word, shadow_space);
    if (!bytes || *bytes < needed) continue;
    const bool is_plainer =
        supply.least != nullptr && *bytes == supply.least_bytes && supply.least->cleanup == 0;
    if (supply.least == nullptr || *bytes < supply.least_bytes || is_plainer) {
      supply.least = &site;
      supply.least_bytes = *bytes;
    }
    supply.most_bytes = std::max(supply.most_bytes, *bytes);
    ++supply.count;
  }
  return supply;
}

// `va_start` takes the address just past the named arguments, but so does `&last`.
bool walks_arguments(const Facts& facts, const Supply& supply) {
  if (!facts.address_taken || *facts.address_taken == 0 || *facts.address_taken < facts.named_end)
    return false;
  if (facts.steps_through_arguments) return true;
  // A va_list follows its format.
  if (supply.count == 0) return !facts.passes_address_first;
  if (supply.least_bytes <= *facts.address_taken) return true;
  if (supply.least_bytes != supply.most_bytes) return true;
  // Every caller gives the same. One word past the address is `&last`; more may be a struct.
  return supply.least_bytes > *facts.address_taken + 4 &&
         (supply.count == 1 || facts.stack_end > facts.named_end);
}

// On Linux the callee pops the address of a struct that it returns, and leaves it in eax.
bool pops_result_address(const Knowledge& knowledge, const Facts& facts) {
  return knowledge.rows.platform == abi::Platform::gnu_linux && facts.pops == 4U &&
         (facts.returns_first_argument || facts.stack_end > 4 || facts.passes_result_on);
}

// System V returns a struct of two words in a register for each. Empty unless one is a vector.
std::vector<Register> floating_pair(const Facts& facts, const Usage& usage) {
  const auto pair_in = [](RegisterSet set) -> std::vector<Register> {
    // The first half may be an argument that stays where it came.
    if ((set & set_of(xmm1)) != 0) return {Register::xmm0, xmm1};
    constexpr RegisterSet mixed = set_of(Register::rax, Register::xmm0);
    if ((set & mixed) == mixed) return {Register::rax, Register::xmm0};
    return {};
  };
  for (const Site& site : usage.sites) {
    std::vector<Register> pair = pair_in(site.results & facts.defined);
    if (!pair.empty()) return pair;
  }
  return pair_in(facts.always_prepared);
}

void add_result_clue(const Usage& usage, RegisterSet found, Function& function) {
  const auto reads = [&](const Site& it) {
    return (it.results & found) != 0 && it.result_read != 0;
  };
  const auto site = std::ranges::find_if(usage.sites, reads);
  if (site == usage.sites.end() || function.results.empty()) return;
  function.clues.push_back({site->address + site->result_read, Clue::Kind::caller_reads_result});
}

}  // namespace

bool stores_variadic_registers(const Facts& facts) {
  const bool counts_vectors = facts.reads_vector_count && (facts.spilled & vector_registers) != 0;
  return counts_vectors ||
         (facts.address_taken && (facts.spilled & ~facts.used & set_of(Register::r9)) != 0);
}

void measure_stack(const Knowledge& knowledge, const Facts& facts, const Usage& usage,
                   unsigned shadow_space, Function& function) {
  const unsigned word = knowledge.layout.code.word_size();
  const auto past_shadow = [&](std::uint32_t end) { return end - std::min(end, shadow_space); };
  function.is_result_indirect = usage.registers == 0 && pops_result_address(knowledge, facts);
  if (facts.pops > 0U && !function.is_result_indirect) {
    function.stack_bytes = *facts.pops;
    const auto restores = [](const Site& it) { return it.cleanup != 0 && it.removed == 0; };
    if (const auto site = std::ranges::find_if(usage.sites, restores); site != usage.sites.end()) {
      function.clues.push_back({site->address + site->cleanup, Clue::Kind::caller_restores,
                                Register::none, *facts.pops});
    }
    return;
  }

  const std::uint32_t named = std::max(past_shadow(facts.named_end), facts.pops.value_or(0));
  // With four named arguments, Microsoft's x64 has no register left to store.
  const bool starts_list_on_stack = shadow_space > 0 && facts.stores_address &&
                                    facts.address_taken >= std::max(facts.named_end, shadow_space);
  function.is_variadic = word == 8 ? stores_variadic_registers(facts) || starts_list_on_stack
                                   : walks_arguments(facts, supply_of(usage, named, word, 0));
  const std::uint32_t addressed =
      facts.address_taken ? *facts.address_taken + (function.is_variadic ? 0 : word) : 0;
  function.stack_bytes =
      std::max(named, past_shadow(std::max(addressed, function.is_variadic ? 0 : facts.stack_end)));
  function.stack_bytes = static_cast<std::uint32_t>(round_up(function.stack_bytes, word));

  const Supply supply = supply_of(usage, function.stack_bytes, word, shadow_space);
  function.is_lower_bound = supply.least == nullptr && !function.is_variadic;
  if (supply.least == nullptr) return;
  // With arguments in registers, or a callee that would pop, words that lie there prove little.
  const bool is_doubtful =
      function.stack_bytes == 0 && supply.least->removed == 0 &&
      (word == 8 ? std::popcount(usage.registers) < 4 : usage.registers != 0 && facts.pops);
  if (is_doubtful || supply.least_bytes == 0) return;
  if (!function.is_variadic) function.stack_bytes = supply.least_bytes;
  const Site& site = *supply.least;
  if (site.removed > 0 && (site.pushed != 0 || site.removed == supply.least_bytes)) {
    function.clues.push_back({site.address + site.cleanup, Clue::Kind::caller_removes,
                              Register::none, supply.least_bytes});
  } else {
    function.clues.push_back(
        {site.address, Clue::Kind::caller_supplies, Register::none, supply.least_bytes});
  }
}

void find_results(const Knowledge& knowledge, const Facts& facts, const Usage& usage,
                  Function& function) {
  constexpr RegisterSet x87 = set_of(Register::x87);
  constexpr RegisterSet rax = set_of(Register::rax);
  constexpr RegisterSet rdx = set_of(Register::rdx);
  constexpr RegisterSet xmm0 = set_of(Register::xmm0);
  if (!function.returns) return;
  const bool is_wide = knowledge.layout.code.word_size() == 8;
  const bool returns_vectors = is_wide || (usage.registers & vector_registers) != 0;
  const RegisterSet possible = rax | rdx | x87 | (returns_vectors ? xmm0 : 0);
  RegisterSet found = usage.results_read & facts.defined & possible;
  if ((facts.left & x87) != 0) found = x87;
  if (found == 0)
    found = facts.always_left & possible & ((facts.always_left & rax) != 0 ? ~xmm0 : ~rdx);
  if (found == 0) found = facts.left & possible & ((facts.left & rax) != 0 ? rax : xmm0);
  if (found == 0 && facts.passes_result_on && usage.sites.empty()) found = rax;

  const bool is_system_v =
      function.convention != nullptr && function.convention->scheme == abi::Scheme::sysv64;
  std::vector<Register> pair = is_system_v ? floating_pair(facts, usage) : std::vector<Register>();

  if ((found & x87) != 0) {
    function.results = {Register::x87};
  } else if (!pair.empty()) {
    found = set_of(pair[0], pair[1]);
    function.results = std::move(pair);
  } else if ((found & xmm0) != 0) {
    function.results = {Register::xmm0};
  } else if ((found & rax) != 0 || function.is_result_indirect) {
    function.results = {Register::rax};
    const bool has_pairs =
        function.convention == nullptr || function.convention->integer_results.size() > 1;
    if ((found & rdx) != 0 && has_pairs && !function.is_result_indirect)
      function.results.push_back(Register::rdx);
  }
  add_result_clue(usage, found, function);
}

}  // namespace cairn::recognize
