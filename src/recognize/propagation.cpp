#include "recognize/propagation.hpp"

#include <algorithm>
#include <map>

namespace cairn::recognize {
namespace {

class Propagation {
 public:
  explicit Propagation(Knowledge& knowledge)
      : knowledge_(knowledge),
        rows_(knowledge.rows),
        is_wide_(knowledge.layout.code.word_size() == 8),
        usages_(knowledge.facts.size()) {}

  std::vector<Usage> run() {
    std::vector<Site>& sites = knowledge_.sites;
    sort_by_callee();
    is_mixed_ =
        std::ranges::any_of(knowledge_.facts, [&](const Facts& it) { return is_foreign(it); });
    for (auto first = sites.begin(); first != sites.end();) {
      const auto last = std::find_if(first, sites.end(),
                                     [&](const Site& it) { return it.callee != first->callee; });
      if (first->callee != no_routine) usages_[first->callee].sites = {first, last};
      first = last;
    }
    for (RoutineId id = 0; id < usages_.size(); ++id) {
      begin(id);
      pending_.push_back(id);
    }
    for (const Site& site : sites) {
      const bool is_unknown = site.callee == no_routine || !knowledge_.facts[site.callee].is_known;
      if (is_unknown && site.is_tail) usages_[site.caller].has_unknown_tail = true;
      // Whoever is given a third argument is given a first and a second.
      if (!is_unknown || (site.prepared & rows_.any_argument) == 0) continue;
      const Row& row = row_called_at(site);
      RegisterSet taken = row.filled(site.prepared & row.arguments &
                                     ~(knowledge_.facts[site.caller].saved & vector_registers));
      for (std::size_t index = 0; index < row.convention->shadow_space / 8U; ++index) {
        const bool has_float =
            (set_of(row.floats[index]) & ~site.maybe_untouched & ~site.garbage) != 0;
        if (has_float) taken &= ~set_of(row.integers[index]);
      }
      hand_on(site, taken);
    }
    while (!pending_.empty()) {
      const RoutineId callee = pending_.back();
      pending_.pop_back();
      for (const Site& site : usages_[callee].sites) tell_caller(site);
    }
    return std::move(usages_);
  }

 private:
  // In a 64-bit file that mixes the two conventions, each call through a pointer may follow either.
  const Row& row_called_at(const Site& site) const {
    if (!is_mixed_) return rows_.usual();
    const Facts& caller = knowledge_.facts[site.caller];
    const Row& microsoft = rows_.named("ms64");
    const bool is_microsoft = caller.writes_shadow_space ||
                              (caller.saved & rows_.disputed()) != 0 ||
                              (caller.used & set_of(Register::rcx, Register::rdi, Register::rsi)) ==
                                  set_of(Register::rcx);
    const bool has_shadow_space = site.is_tail ? is_microsoft : site.depth <= -40;
    const RegisterSet given =
        site.prepared & rows_.any_argument & ~(caller.saved & vector_registers);
    const bool fits = (given & ~microsoft.filled(given & microsoft.arguments)) == 0;
    return fits && (has_shadow_space || &microsoft == &rows_.usual()) ? microsoft
                                                                      : rows_.named("sysv64");
  }

  bool is_foreign(const Facts& facts) const {
    const bool is_microsoft = rows_.usual().convention->shadow_space > 0;
    return ((is_microsoft ? (facts.used | facts.spilled) & rows_.any_argument
                          : facts.saved & vector_registers) &
            rows_.disputed()) != 0;
  }

  void sort_by_callee() {
    std::vector<std::size_t> next(usages_.size() + 2);
    const auto key = [&](const Site& site) {
      return std::min<std::size_t>(site.callee, usages_.size());
    };
    for (const Site& site : knowledge_.sites) ++next[key(site) + 1];
    for (std::size_t index = 1; index < next.size(); ++index) next[index] += next[index - 1];
    std::vector<Site> sorted(knowledge_.sites.size());
    for (const Site& site : knowledge_.sites) sorted[next[key(site)]++] = site;
    knowledge_.sites = std::move(sorted);
  }

  void begin(RoutineId id) {
    Usage& usage = usages_[id];
    Facts& facts = knowledge_.facts[id];
    std::array<std::size_t, followed_count> times_prepared{};
    for (const Site& site : usage.sites) {
      usage.ever_prepared |= site.prepared;
      usage.ever_garbage |= site.garbage;
      usage.results_read |= site.results;
      for_each_register(site.prepared & rows_.any_argument,
                        [&](Register it) { ++times_prepared[unsigned(it)]; });
    }
    RegisterSet given = 0;
    for_each_register(usage.ever_prepared & rows_.any_argument & ~usage.ever_garbage,
                      [&](Register it) {
                        if (3 * times_prepared[unsigned(it)] >= usage.sites.size())
                          given |= set_of(it);
                      });
    usage.registers = facts.used | facts.spilled | believable(id, facts.maybe_used);
    usage.registers |= fitting(id, given, usage.registers);
    if (!facts.pops && knowledge_.layout.routines[id].returns)
      facts.pops = pops_by_callers(usage.sites);
  }

  // Of registers that callers set and the function ignores, those that can be arguments.
  RegisterSet fitting(RoutineId id, RegisterSet given, RegisterSet used) const {
    const Facts& facts = knowledge_.facts[id];
    if (facts.helper != Helper::none) return 0;
    if (is_wide_) {
      const Row& row = (used & rows_.usual().saved) != 0 ? rows_.named("sysv64") : rows_.usual();
      // What System V passes in, Microsoft's callers keep their variables in.
      if (is_mixed_ && (used & rows_.disputed() & ~vector_registers) == 0)
        given &= ~rows_.disputed();
      if (row.convention->shadow_space == 0) return given & row.arguments;
      // A position has one argument, though a caller may set both of its registers.
      for (std::size_t index = 0; index < row.integers.size(); ++index) {
        const RegisterSet both = set_of(row.integers[index], row.floats[index]);
        if ((used & both) != 0) given &= ~both;
      }
      return given & row.arguments;
    }
    constexpr RegisterSet eax = set_of(Register::rax);
    constexpr RegisterSet ecx = set_of(Register::rcx);
    constexpr RegisterSet edx = set_of(Register::rdx);
    const RegisterSet all = given | used;
    // Microsoft's order is ecx, edx; and GCC's, for a static function, eax, edx, ecx.
    const bool may_be_regparm = rows_.platform != abi::Platform::microsoft && facts.is_known &&
                                facts.pops == 0U && (all & eax) != 0 && (used & ~ecx) != 0;
    if (may_be_regparm) return given & (eax | edx | ((all & edx) != 0 ? ecx : 0));
    // No convention has ecx beside stack arguments that the caller removes.
    const bool is_cdecl = used == 0 && facts.pops == 0U && facts.stack_end > 0;
    if (is_cdecl || (used & eax) != 0) return 0;
    return given & (ecx | ((all & ecx) != 0 ? edx : 0) |
                    ((used & vector_registers) != 0 ? vector_registers : 0));
  }

  // Of registers that may be read only because any value will do, those that are arguments.
  RegisterSet believable(RoutineId id, RegisterSet doubtful) const {
    const Usage& usage = usages_[id];
    if (doubtful == 0) return 0;
    RegisterSet plausible = is_wide_ ? rows_.usual().arguments : set_of(Register::rcx);
    if (!is_wide_ && rows_.platform == abi::Platform::gnu_linux) plausible = 0;
    // Microsoft's link-time optimiser passes arguments in any register.
    RegisterSet given = usage.ever_prepared & rows_.any_argument;
    if (rows_.platform == abi::Platform::microsoft && !is_wide_ && !usage.sites.empty()) {
      RegisterSet always = followed;
      for (const Site& site : usage.sites.first(std::min<std::size_t>(usage.sites.size(), 16)))
        always &= site.prepared;
      given |= always;
    }
    return doubtful & (plausible | given) & ~knowledge_.facts[id].saved & ~usage.ever_garbage;
  }

  static std::optional<std::uint32_t> pops_by_callers(std::span<const Site> sites) {
    std::map<std::uint32_t, std::size_t> votes;
    for (const Site& site : sites) {
      if (!site.is_tail && site.pops <= 1024)
        votes[site.pops] += site.is_pop_certain ? 4 : site.pops > 0 ? 1 : 0;
    }
    const auto best = std::ranges::max_element(votes, {}, [](const auto& it) { return it.second; });
    return best != votes.end() && best->second > 0 ? std::optional(best->first) : std::nullopt;
  }

  void hand_on(const Site& site, RegisterSet taken) {
    Usage& caller = usages_[site.caller];

    if ((taken & site.maybe_untouched & ~caller.registers) == 0 || rows_.records_context(taken))
      return;
    const bool is_thunk = knowledge_.facts[site.caller].leads_to != no_routine;
    const RegisterSet sure = taken & site.untouched &
                             (is_thunk ? followed
                                       : rows_.any_argument & ~caller.ever_garbage &
                                             ~knowledge_.facts[site.caller].saved);
    const RegisterSet news =
        (sure | believable(site.caller, taken & site.maybe_untouched)) & ~caller.registers;
    if (news == 0) return;
    caller.registers |= news;
    for_each_register(news, [&](Register which) {
      knowledge_.facts[site.caller].clues.push_back(
          {site.address, Clue::Kind::passes_register, which});
    });
    pending_.push_back(site.caller);
  }

  void tell_caller(const Site& site) {
    const Facts& callee = knowledge_.facts[site.callee];
    const Usage& usage = usages_[site.callee];
    // A variadic function stores every register that could hold an argument.
    const bool takes_any =
        is_wide_ && callee.address_taken && (callee.spilled & set_of(Register::r9)) != 0;
    RegisterSet taken =
        takes_any ? (usage.registers & ~callee.spilled) | callee.used : usage.registers;
    if (is_wide_) taken &= ~set_of(Register::rax);
    hand_on(site, taken);
    if (!site.is_tail || site.depth != 0) return;

    Facts& caller = knowledge_.facts[site.caller];
    Usage& callers_usage = usages_[site.caller];
    const bool returns = knowledge_.layout.routines[site.callee].returns;
    const bool has_news = (!caller.pops && callee.pops && returns) ||
                          (usage.has_unknown_tail && !callers_usage.has_unknown_tail) ||
                          callee.stack_end > caller.stack_end;
    if (!caller.pops && returns) caller.pops = callee.pops;
    callers_usage.has_unknown_tail = callers_usage.has_unknown_tail || usage.has_unknown_tail;
    caller.stack_end = std::max(caller.stack_end, callee.stack_end);
    caller.named_end = std::max(caller.named_end, callee.named_end);
    // A chain of tail calls could otherwise be walked once for each size.
    constexpr std::uint8_t most_rounds = 16;
    rounds_.resize(usages_.size());
    if (has_news && rounds_[site.caller] < most_rounds) {
      ++rounds_[site.caller];
      pending_.push_back(site.caller);
    }
  }

  Knowledge& knowledge_;
  const Rows& rows_;
  bool is_wide_;
  bool is_mixed_ = false;
  std::vector<Usage> usages_;
  std::vector<RoutineId> pending_;
  std::vector<std::uint8_t> rounds_;
};

}  // namespace

std::vector<Usage> propagate(Knowledge& knowledge) { return Propagation(knowledge).run(); }

std::optional<std::uint32_t> bytes_supplied(const Site& site, unsigned word,
                                            unsigned shadow_space) {
  if (site.is_tail) return {};
  const unsigned skipped = shadow_space / word;
  const auto bytes =
      static_cast<std::uint32_t>(word * std::countr_one((site.pushed | site.written) >> skipped));
  const bool has_pushes =
      bytes > 0 && (site.pushed >> skipped & (UINT64_MAX >> (64 - bytes / word))) != 0;
  if (!has_pushes) return bytes;
  // Pushes that nothing removes just after may be for a later call.
  if (site.removed == 0) return {};
  return std::min(bytes, site.removed + site.pops);
}

}  // namespace cairn::recognize
