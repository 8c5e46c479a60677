#include "recognize/verdict.hpp"

#include <algorithm>

#include "recognize/company.hpp"
#include "recognize/signature.hpp"

namespace cairn::recognize {
namespace {

using abi::Party;
using abi::Scheme;

constexpr RegisterSet ecx = set_of(Register::rcx);

// A row that a function could follow.
struct Fit {
  std::uint8_t row;
  RegisterSet unused;  // Registers that the row would fill, and of which nothing was seen.
};

// An integer goes on the stack only when the registers have run out.
void fill_registers(const Row& row, RegisterSet used, Function& function) {
  if (row.integers.empty()) return;
  const std::size_t last = row.integers.size() - 1;
  if (row.convention->scheme == Scheme::sysv64) {
    const bool may_be_struct =
        function.stack_bytes >= 16 && (used & set_of(row.integers[last - 1])) == 0;
    if (may_be_struct || (used & set_of(row.floats.back())) != 0) return;
  } else if (row.convention->shadow_space > 0 && (used & set_of(row.floats[last])) != 0) {
    return;
  }
  function.registers = row.in_order(used | set_of(row.integers[last]));
}

bool lists(const Function& function, std::string_view name) {
  return function.convention_name() == name || std::ranges::count(function.also_fits, name) > 0;
}

class Judge {
 public:
  Judge(Knowledge& knowledge, std::span<const Usage> usages)
      : knowledge_(knowledge),
        layout_(knowledge.layout),
        rows_(knowledge.rows),
        usages_(usages),
        is_wide_(layout_.code.word_size() == 8),
        positions_(usages.size()) {}

  std::vector<Function> run() {
    std::vector<RoutineId> order;
    for (RoutineId id = 0; id < usages_.size(); ++id) {
      if (is_listed(id)) order.push_back(id);
    }
    std::ranges::sort(order, {}, [&](RoutineId id) { return layout_.routines[id].address; });
    functions_.resize(order.size());
    std::vector<Company::Vote> votes(usages_.size());
    for (std::uint32_t position = 0; position < order.size(); ++position) {
      positions_[order[position]] = position;
      votes[order[position]] = begin(order[position]);
    }
    if (!is_wide_) discount_stdcall(votes);
    const Company company(knowledge_, order, std::move(votes));
    for (const RoutineId id : order) decide(id, company);
    for (const RoutineId id : order) follow_relative(id);
    return std::move(functions_);
  }

 private:
  bool is_listed(RoutineId id) const {
    const Routine& routine = layout_.routines[id];
    if (routine.kind == Routine::Kind::import || routine.listing == Routine::Listing::never)
      return false;
    const RegisterSet odd = rows_.always_saved | set_of(Register::rax);
    if (routine.listing == Routine::Listing::if_plausible && (knowledge_.facts[id].used & odd) == 0)
      return true;
    return routine.listing == Routine::Listing::always || !usages_[id].sites.empty();
  }

  Function& function_of(RoutineId id) { return functions_[positions_[id]]; }

  // A thunk's callers count as those of what it leads to.
  RoutineId source_of(RoutineId id) const {
    const RoutineId target = knowledge_.facts[id].leads_to;
    return target != no_routine && layout_.routines[target].kind == Routine::Kind::import ? target
                                                                                          : id;
  }

  RegisterSet registers_of(RoutineId id) const {
    const Facts& facts = knowledge_.facts[id];
    const RegisterSet registers = usages_[source_of(id)].registers;
    if (rows_.records_context(registers) && (facts.reads_segment || !layout_.routines[id].returns))
      return 0;
    if (!is_wide_ || !stores_variadic_registers(facts)) return registers;
    RegisterSet named = (registers & facts.used & ~set_of(Register::rax)) | set_of(Register::rdi);
    const Row& row = rows_.named(facts.writes_shadow_space ? "ms64" : "sysv64");
    if (row.convention->shadow_space > 0) {
      const std::size_t count =
          std::clamp<std::size_t>(facts.address_taken.value_or(0) / 8, 1, row.integers.size());
      return row.filled(set_of(row.integers[count - 1]));
    }
    // Optimised code stores only the registers past the named ones.
    for (const Register which : row.integers) {
      if ((facts.spilled & set_of(which)) != 0) break;
      named |= set_of(which);
    }
    return named;
  }

  // Returns its row if that is plain enough to be a guide to others.
  Company::Vote begin(RoutineId id) {
    const Routine& routine = layout_.routines[id];
    Facts& facts = knowledge_.facts[id];
    Function& function = function_of(id);
    function = {.address = routine.address,
                .returns = routine.returns,
                .helper = facts.helper,
                .is_part = routine.kind == Routine::Kind::part,
                .prologue = std::move(facts.prologue),
                .epilogue = std::move(facts.epilogue),
                .clues = std::move(facts.clues)};
    const RoutineId source = source_of(id);
    if (!is_wide_)
      measure_stack(knowledge_, knowledge_.facts[source], usages_[source], 0, function);
    if (function.is_part || facts.leads_to != no_routine) return {};
    std::vector<Fit> fits = fits_of(id);
    std::erase_if(fits, [](const Fit& fit) { return fit.unused != 0; });
    if (fits.size() == 1) return {.row = fits.front().row};
    if (is_wide_ || fits.empty() || registers_of(id) != ecx) return {};
    return {.row = rows_.index_of("thiscall"), .is_for_tables = true};
  }

  // Where members are common, many that look like stdcall are members that ignore `this`.
  void discount_stdcall(std::vector<Company::Vote>& votes) const {
    const auto count = [&](std::string_view name) {
      return std::ranges::count(votes, rows_.index_of(name), &Company::Vote::row);
    };
    if (count("thiscall") <= 2 * count("stdcall")) return;
    const std::uint8_t stdcall = rows_.index_of("stdcall");
    for (RoutineId id = 0; id < votes.size(); ++id) {
      if (votes[id].row == stdcall && (usages_[id].ever_garbage & ecx) == 0)
        votes[id].weight = 0.05F;
    }
  }

  std::vector<Fit> fits_of(RoutineId id) {
    std::vector<Fit> fits;
    const RegisterSet used = registers_of(id);
    for (std::size_t index = 0; index < rows_.all.size(); ++index) {
      const Row& row = rows_.all[index];
      if ((used & ~row.arguments) != 0) continue;
      const auto unused =
          is_wide_ ? unused_if_wide(id, row, used) : unused_if_narrow(id, row, used);
      if (unused) fits.push_back({static_cast<std::uint8_t>(index), *unused});
    }
    return fits;
  }

  // Nothing when the row is ruled out.
  std::optional<RegisterSet> unused_if_narrow(RoutineId id, const Row& row, RegisterSet used) {
    const Function& function = function_of(id);
    const std::optional<std::uint32_t> pops = knowledge_.facts[source_of(id)].pops;
    const bool callee_cleans = row.convention->cleanup == Party::callee;
    if (function.is_result_indirect) {
      if (callee_cleans && function.stack_bytes > 4) return {};
    } else if (callee_cleans ? function.is_variadic || (pops && *pops != function.stack_bytes)
                             : pops > 0U) {
      return {};
    }
    const RegisterSet integers = row.arguments & ~vector_registers;
    switch (row.convention->scheme) {
      case Scheme::x86_regparm:
        return used == row.arguments ? std::optional<RegisterSet>(0) : std::nullopt;
      case Scheme::x86_thiscall: return integers & ~used;
      case Scheme::x86_vectorcall:
        return (used & vector_registers) != 0 ? std::optional<RegisterSet>(0) : std::nullopt;
      default: {
        // Doubles go on the stack while registers are free.
        const Facts& facts = knowledge_.facts[id];
        const bool has_words = function.stack_bytes > 0 &&
                               (facts.reads_stack_words || usages_[id].has_unknown_tail ||
                                function.stack_bytes > 4U * std::popcount(facts.words_used));
        return (has_words ? integers : row.filled(used)) & ~used;
      }
    }
  }

  std::optional<RegisterSet> unused_if_wide(RoutineId id, const Row& row, RegisterSet used) const {
    const Facts& facts = knowledge_.facts[id];
    const bool is_microsoft = row.convention->shadow_space > 0;

    if (facts.pops > 0U) return {};
    if (is_microsoft && (facts.overwritten & rows_.disputed()) != 0) return {};
    if (!is_microsoft &&
        ((facts.saved & rows_.disputed() & ~used) != 0 || facts.writes_shadow_space) &&
        (used & rows_.disputed()) == 0)
      return {};
    const bool needs_vectorcall = (used & ~rows_.named("ms64").arguments) != 0;
    if (row.convention->scheme == Scheme::ms64_vectorcall && !needs_vectorcall) return {};
    return row.filled(used) & ~used;
  }

  // How likely it is that the function follows a row, against its other fits. 0 drops the row.
  float weigh(RoutineId id, const Fit& fit, const Company& company,
              const Company::Opinion& opinion) const {
    const Usage& usage = usages_[source_of(id)];
    const abi::Convention& convention = *rows_.all[fit.row].convention;
    const float support =
        3 * opinion.table[fit.row] + opinion.neighbours[fit.row] + opinion.file[fit.row] / 2;
    const bool is_usual = fit.row == 0;
    if (is_wide_) return weigh_if_wide(id, fit, company, opinion);
    const bool is_fastcall = convention.scheme == Scheme::x86_fastcall;
    if (fit.unused == 0) {
      if (is_fastcall && usage.registers == 0) return company.has(fit.row) ? 0.01F : 0;
      const bool is_commoner = is_usual || convention.scheme == Scheme::x86_thiscall;
      const bool is_rare = rows_.platform == abi::Platform::gnu_linux && !is_commoner;
      return is_rare ? 0.02F : support + (is_commoner ? 0.1F : 0.05F);
    }
    if (support < 0.2F || rows_.platform == abi::Platform::gnu_linux) return 0;
    return weigh_with_unused(id, fit, company, opinion, support);
  }

  float weigh_if_wide(RoutineId id, const Fit& fit, const Company& company,
                      const Company::Opinion& opinion) const {
    if (fit.row == 0) return 1.0F / static_cast<float>(1 + std::popcount(fit.unused));
    // With none of its own registers in use, a foreign convention needs a witness.
    const bool is_shown =
        (registers_of(id) & ~vector_registers) != 0 && fit.unused == 0 && opinion.place == 0;
    if (is_shown) return 0.4F;
    return company.has(fit.row) && fit.unused == 0 ? 0.1F : 0;
  }

  // A 32-bit row that needs a register of which nothing was seen.
  float weigh_with_unused(RoutineId id, const Fit& fit, const Company& company,
                          const Company::Opinion& opinion, float support) const {
    const Usage& usage = usages_[source_of(id)];
    const bool is_fastcall = rows_.all[fit.row].convention->scheme == Scheme::x86_fastcall;
    // A caller that leaves garbage in a register passes nothing there. But linkers fold functions
    // whose code is the same, so one that others can reach may be a member too.
    const bool is_exported = layout_.routines[id].is_exported;
    if ((fit.unused & usage.ever_garbage) != 0)
      return !is_fastcall && (is_exported || opinion.place != 0) ? 0.02F : 0;
    if (is_fastcall) return usage.registers == 0 || usage.sites.size() > 1 ? 0 : 0.02F;
    const auto is_call = [](const Site& site) { return !site.is_tail; };
    if (opinion.place != 0) return support;
    // Its callers show nothing, so only a file that is full of members speaks for one more.
    if (std::ranges::any_of(usage.sites, is_call) || (opinion.is_callback && !is_exported))
      return company.has(fit.row, 8) ? 0.02F : 0;
    // Outside a table, a member that ignores `this` seldom does anything else either.
    const Facts& facts = knowledge_.facts[source_of(id)];
    return support / (facts.is_trivial || facts.pops > 0U ? 4 : 40);
  }

  void decide(RoutineId id, const Company& company) {
    Function& function = function_of(id);
    const Facts& facts = knowledge_.facts[source_of(id)];
    const Usage& usage = usages_[source_of(id)];
    const Company::Opinion opinion = company.opinion_of(id);
    std::vector<Fit> fits = function.helper == Helper::none ? fits_of(id) : std::vector<Fit>();
    Votes weights{};
    for (const Fit& fit : fits) weights[fit.row] = weigh(id, fit, company, opinion);
    std::ranges::sort(fits, {},
                      [&](const Fit& fit) { return std::pair(-weights[fit.row], fit.row); });
    while (fits.size() > 1 && weights[fits.back().row] == 0) fits.pop_back();

    const RegisterSet used = registers_of(id);
    if (fits.empty()) {
      for_each_register(used, [&](Register which) { function.registers.push_back(which); });
      function.cleanup = facts.pops > 0U ? Party::callee : Party::caller;
    } else {
      const Row& row = rows_.all[fits.front().row];
      function.convention = row.convention;
      function.cleanup = row.convention->cleanup;
      function.registers = row.in_order(used | fits.front().unused);
      for (const Fit& fit : std::span(fits).subspan(1))
        function.also_fits.push_back(rows_.all[fit.row].convention->name);
      if ((fits.front().unused & ecx) != 0 && opinion.place != 0 && !is_wide_) {
        function.clues.push_back({opinion.place, Clue::Kind::in_table});
      }
    }
    if (is_wide_) {
      const Row& row = fits.empty() ? rows_.usual() : rows_.all[fits.front().row];
      measure_stack(knowledge_, facts, usage, row.convention->shadow_space, function);
    }
    if (!fits.empty() && function.stack_bytes > 0)
      fill_registers(rows_.all[fits.front().row], used, function);
    if (function.convention != nullptr && function.cleanup == Party::callee && facts.pops) {
      function.is_lower_bound = false;
      function.is_result_indirect = false;
    }
    find_results(knowledge_, knowledge_.facts[id], usage, function);
    choose_clues(facts, usage, function);
  }

  void choose_clues(const Facts& facts, const Usage& usage, Function& function) const {
    RegisterSet arguments = 0;
    for (const Register which : function.registers) arguments |= set_of(which);
    RegisterSet explained = 0;
    RegisterSet shown_as_room = 0;
    std::erase_if(function.clues, [&](const Clue& clue) {
      const RegisterSet bit = set_of(clue.which);
      switch (clue.kind) {
        case Clue::Kind::reads_register:
        case Clue::Kind::stores_register:
        case Clue::Kind::passes_register:
          return (arguments & bit) == 0 || (std::exchange(explained, explained | bit) & bit) != 0;
        case Clue::Kind::makes_room:
          return (arguments & bit) != 0 ||
                 (std::exchange(shown_as_room, shown_as_room | bit) & bit) != 0;
        case Clue::Kind::saves_register: return (facts.saved & rows_.disputed() & bit) == 0;
        case Clue::Kind::reads_stack: return function.stack_bytes == 0 || function.is_variadic;
        case Clue::Kind::takes_address:
          return !facts.address_taken || (!function.is_variadic && clue.number < facts.stack_end);
        case Clue::Kind::returns: return is_wide_;
        case Clue::Kind::sets_result: return function.results.empty();
        default: return false;
      }
    });
    for_each_register(arguments & usage.ever_prepared & ~explained, [&](Register which) {
      const auto sets = [&](const Site& it) { return (it.prepared & set_of(which)) != 0; };
      function.clues.push_back(
          {std::ranges::find_if(usage.sites, sets)->address, Clue::Kind::caller_sets, which});
    });
    std::ranges::sort(function.clues, {}, [](const Clue& it) {
      return std::tuple(std::max(it.kind, Clue::Kind::passes_register), it.address, it.which);
    });
  }

  // A thunk is as what it leads to, and a part as its owner.
  void follow_relative(RoutineId id) {
    Function& function = function_of(id);
    const RoutineId relative =
        function.is_part ? layout_.routines[id].owner : knowledge_.facts[id].leads_to;
    if (relative == no_routine) return;
    (function.is_part ? function.part_of : function.thunk_to) = layout_.routines[relative].address;
    if (!is_listed(relative)) return;
    const Function& other = function_of(relative);
    // A member that ignores `this` may be nothing but a jump to a plain function.
    const bool may_be_member = layout_.routines[id].is_exported && other.registers.empty() &&
                               !is_wide_ && !lists(other, "thiscall") &&
                               lists(function, "thiscall") &&
                               (other.stack_bytes == 0 || other.cleanup == Party::callee);
    function.convention = other.convention;
    function.also_fits = other.also_fits;
    if (may_be_member) function.also_fits.emplace_back("thiscall");
    function.registers = other.registers;
    function.stack_bytes = other.stack_bytes;
    function.cleanup = other.cleanup;
    function.results = other.results;
    function.is_result_indirect = other.is_result_indirect;
    function.is_variadic = other.is_variadic;
    function.is_lower_bound = other.is_lower_bound;
  }

  Knowledge& knowledge_;
  const Layout& layout_;
  const Rows& rows_;
  std::span<const Usage> usages_;
  bool is_wide_;
  std::vector<std::uint32_t> positions_;  // In `functions_`, by RoutineId.
  std::vector<Function> functions_;
};

}  // namespace

std::vector<Function> judge(Knowledge& knowledge, std::span<const Usage> usages) {
  return Judge(knowledge, usages).run();
}

}  // namespace cairn::recognize
