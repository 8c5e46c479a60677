// The rules that are judged at calls and returns, and the making of findings.
#include <algorithm>
#include <utility>

#include "base/failure.hpp"
#include "check/checker.hpp"

namespace cairn::check {
namespace {

Mask mask_of(abi::RegisterList registers) {
  Mask mask = 0;
  for (const Register number : registers) mask |= number < 64 ? bit(number) : 0;
  return mask;
}

// Whether a wrong stack pointer would break the rule by itself.
bool follows_from_upset(Rule rule) {
  return rule != Rule::clobbered_read && rule != Rule::unset_register &&
         rule != Rule::fixed_register && rule != Rule::fall_through &&
         rule != Rule::stack_overflow && rule != Rule::direction_flag;
}

}  // namespace

Checker::Checker(const abi::Convention& convention, RuleSet rules)
    : stack_pointer_(convention.machine().stack_pointer),
      convention_(&convention),
      machine_(&convention.machine()),
      rules_(rules) {
  Mask all = 0;
  for (const abi::RegisterInfo& info : machine_->registers) {
    if (info.number < 64) (info.is_fixed ? fixed_ : all) |= bit(info.number);
  }
  promised_ = mask_of(convention.callee_saved);
  link_ = machine_->link ? bit(*machine_->link) : 0;
  kept_ = promised_ | link_;
  arguments_ = mask_of(convention.integer_arguments) | mask_of(convention.floating_arguments);
  results_ = mask_of(convention.integer_results) | mask_of(convention.floating_results);
  clobberable_ = all & ~kept_ & ~results_ & ~bit(stack_pointer_);
  lasting_ = promised_ | clobberable_;
  not_given_ = promised_ | (clobberable_ & ~arguments_);
  if (rules.has(Rule::alignment)) misalignment_ = convention.stack_alignment - 1U;
}

void Checker::start(Subject& subject, const std::uint64_t* values, std::uint64_t entry) {
  subject_ = &subject;
  values_ = values;
  debts_.resize(256);
  activations_.assign(64, {.entry = entry, .stack_pointer = UINT64_MAX, .debts = debts_.data()});
  top_ = activations_.data();
  debts_end_ = debts_.data();
  now_ = {.unsaved = kept_};
  make_room();
}

void Checker::watch_stack(AddressRange addresses) {
  shadow_.cover(addresses, values_[stack_pointer_]);
}

// Leaves room for one more call, and for it and its caller to owe every register.
void Checker::make_room() {
  constexpr std::size_t spare = 2 * 64;
  const std::size_t calls = depth();
  const auto debts = static_cast<std::size_t>(debts_end_ - debts_.data());
  if (calls + 2 >= activations_.size()) activations_.resize(2 * activations_.size());
  if (debts + spare >= debts_.size()) {
    std::vector<Debt> more(2 * debts_.size());
    std::ranges::copy(debts_, more.begin());
    for (Activation& call : std::span(activations_).first(calls + 1)) {
      call.debts = &more[call.debts - debts_.data()];
    }
    debts_ = std::move(more);
  }
  top_ = &activations_[calls];
  last_ = &activations_[activations_.size() - 2];
  debts_end_ = &debts_[debts];
  debts_limit_ = &debts_[debts_.size() - spare];
}

void Checker::call(const CallSite& site) {
  const std::uint64_t excess = values_[stack_pointer_] & misalignment_;
  if (excess != 0 && site.author == Author::person &&
      is_new(Rule::alignment, stack_pointer_, site.address)) {
    add(Rule::alignment, stack_pointer_, site.address,
        subject_->stack_mover(top_->entry, site.address, 0),
        concatenate(name_of(site.address), " calls ", name_of(site.target), " with ",
                    machine_->name_of(stack_pointer_), " at 0x", Hex{values_[stack_pointer_]},
                    ", which is ", excess, " past a multiple of ", misalignment_ + 1));
  }
  make_room();
  call_quickly(site, values_[stack_pointer_]);
}

void Checker::check_return(std::uint64_t address, std::uint64_t target) {
  const bool has_caller = depth() > 0;
  const auto moved = static_cast<std::int64_t>(values_[stack_pointer_] - top_->stack_pointer);
  if (has_caller && moved != 0) {
    if (is_new(Rule::stack_pointer, stack_pointer_, address)) {
      add(Rule::stack_pointer, stack_pointer_, address,
          subject_->stack_mover(top_->entry, address, moved),
          concatenate(name_of(address), " returns with ", machine_->name_of(stack_pointer_), ' ',
                      moved < 0 ? -moved : moved, " bytes ", moved < 0 ? "lower" : "higher",
                      " than when it was called"));
    }
    if (depth() > 1) top_[-1].is_upset = true;
  }
  for (const Debt* debt = top_->debts; has_caller && debt != debts_end_; ++debt) {
    check_debt(address, *debt);
  }
  if (target != top_->return_address) {
    check_target(address, target);
    top_->is_upset = true;
  } else if (is_doubtful(link_) && doubts_[*machine_->link].rule == Rule::unset_stack) {
    report(doubts_[*machine_->link]);
  }
}

void Checker::check_debt(std::uint64_t address, const Debt& debt) {
  const Register number = debt.number;
  const std::uint64_t value = values_[number];
  const Doubt* doubt =
      (now_.undefined & now_.copied & bit(number)) != 0 ? &doubts_[number] : nullptr;
  const bool is_from_nowhere = doubt != nullptr && doubt->rule == Rule::unset_stack;
  const bool was_saved = (debt.unsaved & bit(number)) == 0;
  if (value == debt.value || is_excused(number)) {
    // It is right by luck, if it came from a slot that it was never saved in.
    if (is_from_nowhere) report(*doubt);
    return;
  }
  if (machine_->find(number)->bank == abi::Bank::floating) {
    const bool by_compiler = subject_->author_of(debt.block) == Author::compiler;
    // Assembly does not say whether it was compiled to keep singles, doubles or neither.
    if (by_compiler && !was_saved && !is_from_nowhere) return;
    const bool held_a_double = debt.value >> 32 != 0 && debt.value >> 32 != UINT32_MAX;
    const bool kept_a_single = value == (debt.value | ~std::uint64_t{UINT32_MAX});
    if (kept_a_single && (by_compiler || !held_a_double)) return;
  }
  excuse_callers(debt);
  if (!is_new(Rule::saved_register, number, address)) return;
  const std::optional<std::uint64_t> spoiler = spoiler_of(number);
  std::string_view cause = was_saved ? ": it was saved, but not restored from there" : "";
  if (spoiler) cause = ": the slot where it was saved was overwritten";
  if (is_from_nowhere) cause = ": it is loaded from a slot that it was not saved in";
  add(Rule::saved_register, number, address,
      spoiler ? *spoiler : subject_->writer_from(debt.block, number),
      concatenate(name_of(address), " returns with ", machine_->name_of(number), " changed from ",
                  value_text(number, debt.value), " to ", value_text(number, value), cause));
}

// A caller that has yet to write the register will log the spoiled value, and is not to blame for
// restoring the true one.
void Checker::excuse_callers(const Debt& debt) {
  for (std::size_t level = depth(); level > 0; --level) {
    if ((activations_[level].caller.written & bit(debt.number)) != 0) return;
    std::map<Register, std::uint64_t>& given = given_[level - 1];
    if (!std::exchange(activations_[level - 1].was_let_down, true)) given.clear();
    if (!given.try_emplace(debt.number, debt.value).second) return;
  }
}

bool Checker::is_excused(Register number) {
  if (!top_->was_let_down) return false;
  const std::map<Register, std::uint64_t>& given = given_[depth()];
  const auto found = given.find(number);
  return found != given.end() && found->second == values_[number];
}

void Checker::check_target(std::uint64_t address, std::uint64_t target) {
  const std::optional<Register> link = machine_->link;
  if (!is_new(Rule::return_address, link, address)) return;
  const Activation& nested = top_[1];
  std::uint64_t damage = address;
  std::string cause;
  if (!link) {
    const auto moved = static_cast<std::int64_t>(values_[stack_pointer_] - top_->stack_pointer);
    damage = subject_->stack_mover(top_->entry, address, moved);
    cause = moved != 0 ? ": the stack pointer is not at the return address"
                       : ": the return address was overwritten";
  } else if (const std::optional<std::uint64_t> spoiler = spoiler_of(*link)) {
    damage = *spoiler;
    cause = concatenate(": the slot where it saved ", machine_->name_of(*link), " was overwritten");
  } else if (nested.site != 0 && target == nested.return_address && values_[*link] == target) {
    damage = nested.site;
    cause = concatenate(": the call to ", name_of(nested.entry), " overwrote ",
                        machine_->name_of(*link));
  } else {
    damage = last_writer(*link, time_).value_or(address);
    if (is_doubtful(bit(*link)) && doubts_[*link].rule == Rule::unset_stack) {
      cause = concatenate(": ", machine_->name_of(*link),
                          " is loaded from a slot that it was not saved in");
    }
  }
  const bool is_called = depth() > 0 && top_->site != 0;
  add(Rule::return_address, link, address, damage,
      concatenate(name_of(address), " returns to ", line_of(target), ", not to its caller",
                  is_called ? " at " + line_of(top_->site) : "", cause));
}

void Checker::abandon() {
  const Activation& callee = *top_--;
  debts_end_ = callee.debts;
  now_ = {.written = callee.caller.written | (now_.written & clobberable_) | link_};
  shadow_.wipe_below(values_[stack_pointer_]);
}

void Checker::enter_handler(std::uint64_t address, std::uint64_t handler) {
  make_room();
  *++top_ = {.site = address,
             .entry = handler,
             .stack_pointer = UINT64_MAX,
             .caller = now_,
             .debts = debts_end_};
  now_ = {};
}

void Checker::leave_handler() {
  const Activation& handler = *top_--;
  debts_end_ = handler.debts;
  const Mask supplied = now_.written;
  now_ = handler.caller;
  now_.undefined &= ~supplied;
}

void Checker::wrote_fixed(std::uint64_t address, Register number, std::uint64_t old_value) {
  // Start-up code gives them their values, and so may a handler.
  const bool is_first_value = old_value == 0 && subject_->author_of(address) == Author::compiler;
  if (top_->stack_pointer == UINT64_MAX || values_[number] == old_value || is_first_value) return;
  if (!is_new(Rule::fixed_register, number, address)) return;
  add(Rule::fixed_register, number, address, address,
      concatenate(name_of(address), " changes ", machine_->name_of(number), ", the ",
                  machine_->find(number)->duty, ", which belongs to the whole program"));
}

void Checker::fell_through(std::uint64_t address, std::uint64_t function) {
  // A function may be entered in the middle of its loop.
  if (function == top_->entry || !is_new(Rule::fall_through, {}, address)) return;
  add(Rule::fall_through, {}, address, address,
      concatenate("execution runs off the end of ", name_of(address), " into ", name_of(function),
                  ", a function that is called elsewhere"));
  if (depth() == 0) top_->is_upset = true;  // That function has no caller to return to.
}

void Checker::overflowed(std::uint64_t address, std::uint64_t stack_size) {
  if (!is_new(Rule::stack_overflow, stack_pointer_, address)) return;
  constexpr std::size_t surely_recursion = 100;
  const bool by_calls = depth() >= surely_recursion;
  add(Rule::stack_overflow, stack_pointer_, address,
      by_calls ? top_->site : subject_->stack_mover(top_->entry, address, 0),
      concatenate("the stack's ", stack_size >> 20, " MiB ran out in ", name_of(address),
                  by_calls ? concatenate(", ", depth(), " calls deep") : ""));
}

void Checker::left_direction_set(std::uint64_t address, std::uint64_t setter, bool at_call) {
  if (!is_new(Rule::direction_flag, {}, address)) return;
  add(Rule::direction_flag, {}, address, setter,
      concatenate(name_of(address), at_call ? " makes a call" : " returns",
                  " with the direction flag set, so string instructions will run backwards"));
}

std::optional<std::uint64_t> Checker::last_writer(Register number, std::uint64_t time) {
  for (; time > 0 && time_ - time < history_size; --time) {
    const Block& block = history_[time % history_size];
    if ((block.writes & bit(number)) != 0) return subject_->writer_from(block.address, number);
  }
  return {};
}

bool Checker::is_new(Rule rule, std::optional<Register> number, std::uint64_t address) {
  if (!rules_.has(rule)) return false;
  const auto known = places_.find({rule, number, address});
  if (known == places_.end()) return !(top_->is_upset && follows_from_upset(rule));
  Finding& finding = findings_[known->second];
  ++finding.count;
  if (repeat_listener) repeat_listener(finding);
  return false;
}

void Checker::add(Rule rule, std::optional<Register> number, std::uint64_t address,
                  std::uint64_t damage, std::string message) {
  places_[{rule, number, address}] = findings_.size();
  Finding& finding = findings_.emplace_back(Finding{
      .rule = rule,
      .register_name = number ? machine_->name_of(*number) : "",
      .place = subject_->frame_at(address),
      .damage = subject_->frame_at(damage),
      .message = std::move(message),
      .stack = subject_->stack(),
  });
  finding.depth = finding.stack.size();
  if (listener) listener(finding);
  finding.stack.resize(std::min(finding.stack.size(), Finding::kept_frames));
  finding.stack.shrink_to_fit();
}

std::string Checker::name_of(std::uint64_t address) {
  const std::string_view name = subject_->frame_at(address).function;
  return name.empty() ? "the code at " + line_of(address) : concatenate('`', name, '`');
}

std::string Checker::line_of(std::uint64_t address) {
  const Frame frame = subject_->frame_at(address);
  return frame.line != 0 ? concatenate("line ", frame.line) : concatenate("0x", Hex{address, 8});
}

std::string Checker::value_text(Register number, std::uint64_t value) const {
  constexpr std::int64_t small = 100'000;
  const auto as_signed = static_cast<std::int64_t>(value);
  if (machine_->find(number)->bank != abi::Bank::integer) return concatenate("0x", Hex{value, 16});
  if (-small < as_signed && as_signed < small) return concatenate(as_signed);
  return concatenate("0x", Hex{machine_->word_size == 4 ? value & UINT32_MAX : value, 8});
}

}  // namespace cairn::check
