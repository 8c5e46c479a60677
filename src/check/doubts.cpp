// The rules about relying on a value: where doubt begins, how it travels, and what counts as use.
#include <algorithm>

#include "base/failure.hpp"
#include "check/checker.hpp"

namespace cairn::check {
namespace {

// The registers that RISC-V's psABI gives a second duty, which the table has no column for.
constexpr Register alternate_link = 5;
constexpr Register static_chain = 7;

constexpr std::uint64_t byte_bits(std::size_t index) { return 0xffULL << (8 * index); }

}  // namespace

// Calls only set bits, so the reason for one is worked out here, when it is wanted.
Doubt Checker::doubt_on(Register number, std::uint64_t address) const {
  if ((now_.copied & bit(number)) != 0) return doubts_[number];
  Doubt doubt{.source = number, .read_at = address, .cause = top_->entry, .time = time_};
  if ((clobberable_ & bit(number)) == 0) return doubt;
  if (depth() == 0 || (now_.written & bit(number)) != 0) {
    const Activation& latest = top_[1];
    doubt.rule = Rule::clobbered_read;
    doubt.cause = latest.site;
    doubt.callee = latest.entry;
    doubt.was_overwritten = (latest.wrote & bit(number)) != 0;
    return doubt;
  }
  // An argument is in doubt only if it was in the caller, perhaps through a call made there.
  constexpr std::size_t far_enough = 16;
  for (std::size_t up = 0; up < std::min(depth(), far_enough); ++up) {
    const Activation& call = *(top_ - up);
    if ((arguments_ & call.caller.undefined & bit(number)) == 0) break;
    if ((call.caller.written & bit(number)) != 0) {
      doubt.rule = Rule::clobbered_read;
      doubt.cause = call.earlier_site;
      break;
    }
  }
  return doubt;
}

bool Checker::is_reliance(const Doubt& doubt, Use how, bool is_direct, Author author) const {
  if (how == Use::commit) return true;
  const bool is_clobbered = doubt.rule == Rule::clobbered_read && is_direct;
  if (author == Author::person) {
    // Pushing every temporary, live or not, is a habit that does no harm.
    if (how == Use::spill) return false;
    if (how == Use::copy || how == Use::publish) return is_clobbered;
    return how != Use::mask || doubt.rule != Rule::unset_stack;
  }
  // An optimiser computes with an unset variable, and even branches on it, where the outcome does
  // not matter. It leaves such a variable in the first free register, which is an argument's.
  const bool is_sure = doubt.is_certain || (is_clobbered && (arguments_ & bit(doubt.source)) == 0);
  return is_sure && (how == Use::compute || how == Use::decide);
}

std::optional<Doubt> Checker::use(std::uint64_t address, Register number, Use how) {
  if (!is_doubtful(bit(number))) return {};
  const Author author = subject_->author_of(address);
  const bool is_direct = (now_.copied & bit(number)) == 0;
  const Doubt doubt = doubt_on(number, address);
  const bool is_return_address = number == alternate_link && doubt.rule == Rule::clobbered_read &&
                                 !doubt.was_overwritten && values_[number] == top_->return_address;
  const bool is_chain =
      number == static_chain && author == Author::compiler && doubt.rule == Rule::unset_register;
  if (is_direct && (is_return_address || is_chain)) return {};
  if (is_reliance(doubt, how, is_direct, author)) {
    report(doubt);
    // One mistake is one finding, however often the value is then used.
    now_.undefined &= ~bit(number);
    return {};
  }
  if (how == Use::mask && author == Author::compiler) return {};
  return doubt;
}

void Checker::cast_doubt(Register number, const Doubt& doubt) {
  if (doubt.bits == 0 || is_fixed(bit(number)) || number == stack_pointer_) return;
  now_.undefined |= bit(number);
  now_.copied |= bit(number);
  doubts_[number] = doubt;
}

void Checker::report(const Doubt& doubt) {
  const bool is_about_stack = doubt.rule == Rule::unset_stack || doubt.rule == Rule::dead_stack;
  const std::optional<Register> number =
      is_about_stack && is_fixed(bit(doubt.source)) ? std::nullopt : std::optional(doubt.source);
  if (!is_new(doubt.rule, number, doubt.read_at)) return;
  const std::string reader = name_of(doubt.read_at);
  const std::string_view name = machine_->name_of(doubt.source);
  std::uint64_t damage = doubt.cause;
  std::string message;
  if (doubt.rule == Rule::unset_register) {
    message =
        concatenate(reader, " uses ", name, " without setting it, and ",
                    (arguments_ & bit(doubt.source)) != 0 ? "its caller passed nothing there"
                                                          : "the convention passes nothing in it");
  } else if (doubt.rule == Rule::unset_stack) {
    damage = subject_->stack_mover(doubt.cause, doubt.read_at, 0);
    message = concatenate(reader, " uses a stack slot that nothing has written since its frame ",
                          "was made");
  } else if (doubt.rule == Rule::dead_stack) {
    message = concatenate(reader, " reads below ", machine_->name_of(stack_pointer_),
                          " after a call, which is free to overwrite all that is there");
  } else if (doubt.callee == 0) {
    message = concatenate(reader, " is passed ", name,
                          ", which was not set again after the call at ", line_of(doubt.cause));
  } else {
    const std::optional<std::uint64_t> writer = last_writer(doubt.source, doubt.time);
    const std::string callee = name_of(doubt.callee);
    message = concatenate(reader, " relies on ", name, " across the call to ", callee, " at ",
                          line_of(doubt.cause));
    const Frame call = subject_->frame_at(doubt.cause);
    const Frame written = subject_->frame_at(writer.value_or(0));
    if (doubt.was_overwritten) {
      damage = writer.value_or(damage);
      message += ", which overwrote it";
    } else if (writer && written.line == call.line && written.file == call.file) {
      message += ", and `call` itself overwrites it";
    } else if (writer &&
               std::ranges::count(subject_->stack(), written.function, &Frame::function) == 0) {
      damage = *writer;
      message += concatenate(", and an earlier call to ", name_of(*writer), " overwrote it");
    } else {
      message += concatenate("; ", callee, " happened to leave it alone, but need not");
    }
  }
  add(doubt.rule, number, doubt.read_at, damage, std::move(message));
}

bool Checker::is_unset(std::uint64_t address) const {
  const std::uint64_t marks = shadow_.marks(shadow_.offset_of(address), 1);
  return marks == 0 || (marks == StackShadow::popped && address >= values_[stack_pointer_]);
}

std::optional<Doubt> Checker::load(const MemoryAccess& access) {
  if (!shadow_.covers(access.address, access.size)) return {};
  const std::uint64_t offset = shadow_.offset_of(access.address);
  if (is_kept(access.value) ? try_restore(access.address, offset, access.size)
                            : try_load(access.address, offset, access.size)) {
    return {};
  }
  std::optional<Doubt> copied;
  std::uint64_t bits = 0;
  std::uint64_t unset = 0;
  for (std::size_t index = 0; index < access.size; ++index) {
    const std::uint64_t marks = shadow_.marks(offset + index, 1);
    if (is_unset(access.address + index)) unset |= byte_bits(index);
    if ((marks & StackShadow::suspect) == 0) continue;
    copied = suspects_[offset + index];
    bits |= copied->bits << (8 * index);
  }
  if (copied && copied->rule == Rule::caller_frame) {
    const bool is_reload = access.value == copied->source && !is_callers(access.address);
    if (is_reload && is_new(Rule::caller_frame, copied->source, copied->read_at)) {
      add(Rule::caller_frame, copied->source, copied->read_at, copied->read_at,
          concatenate(name_of(copied->read_at), " stores into the slot where ",
                      name_of(copied->cause), " saved ", machine_->name_of(copied->source), " at ",
                      line_of(copied->cause)));
    }
    return {};
  }
  if ((bits | unset) == 0) return {};
  // A compiler loads a member together with the padding beside it.
  const bool is_whole = (bits | unset) == StackShadow::spread(0xff, access.size);
  if (!is_whole && subject_->author_of(access.instruction) == Author::compiler) return {};
  std::optional<Doubt> doubt = copied ? copied : doubt_on_stack(access, offset);
  if (doubt) doubt->bits = bits | unset;
  return doubt;
}

std::optional<Doubt> Checker::doubt_on_stack(const MemoryAccess& access, std::uint64_t offset) {
  Doubt doubt{.rule = Rule::unset_stack,
              .source = access.value,
              .read_at = access.instruction,
              .cause = top_->entry};
  const bool by_person = subject_->author_of(access.instruction) == Author::person;
  const bool is_below = access.address < values_[stack_pointer_];
  const bool has_called = (now_.written & link_) != 0;
  if (is_below && has_called && shadow_.marks(offset, access.size) == 0 &&
      shadow_.writer(offset) != 0) {
    doubt.rule = Rule::dead_stack;
    doubt.cause = shadow_.writer(offset);
    doubt.is_certain = true;
    if (!by_person) return doubt;
    report(doubt);
    return {};
  }
  // Only unoptimised code reaches its variables through a frame pointer.
  doubt.is_certain =
      access.base == machine_->frame_pointer && values_[access.base] == top_->stack_pointer;
  return doubt;
}

void Checker::check_overwrite(const MemoryAccess& access, bool is_save) {
  const std::uint64_t offset = shadow_.offset_of(access.address);
  const std::uint64_t marks = shadow_.marks(offset, access.size);
  const std::uint64_t saved = marks & StackShadow::spread(StackShadow::saved, access.size);
  // Saving a register over anything of the caller's cannot be the passing of a result.
  const bool holds_value = (marks & StackShadow::set) != 0 && shadow_.writer(offset) != 0;
  if (saved == 0 && !(is_save && holds_value)) return;
  const std::uint64_t saver =
      shadow_.writer(offset + (saved != 0 ? std::countr_zero(saved) / 8 : 0));
  if (subject_->expects_overwrite(saver)) return;
  const std::optional<Register> victim = subject_->stored_by(saver);
  if (saved == 0 &&
      subject_->frame_at(saver).function == subject_->frame_at(access.instruction).function) {
    return;
  }
  if (!is_new(Rule::caller_frame, victim, access.instruction)) return;
  add(Rule::caller_frame, victim, access.instruction, access.instruction,
      concatenate(name_of(access.instruction), " stores into the slot where ", name_of(saver),
                  " saved ", victim ? machine_->name_of(*victim) : "a register", " at ",
                  line_of(saver)));
}

// A function may reuse a slot of its own, so this is no finding until a return goes wrong.
void Checker::note_spoiler(const MemoryAccess& access) {
  const std::uint64_t offset = shadow_.offset_of(access.address);
  if ((shadow_.marks(offset, 1) & StackShadow::saved) == 0) return;
  if (const std::optional<Register> victim = subject_->stored_by(shadow_.writer(offset))) {
    spoilers_[*victim] = {access.instruction, top_->site, top_->stack_pointer};
  }
}

std::optional<std::uint64_t> Checker::spoiler_of(Register number) const {
  const Spoiler& last = spoilers_[number];
  if (last.store == 0 || last.site != top_->site || last.stack_pointer != top_->stack_pointer) {
    return {};
  }
  return last.store;
}

void Checker::store(const MemoryAccess& access) {
  if (!shadow_.covers(access.address, access.size)) {
    use(access.instruction, access.value, Use::publish);
    return;
  }
  const std::uint64_t offset = shadow_.offset_of(access.address);
  const bool by_stack_pointer = access.base == stack_pointer_;
  const bool is_save = (by_stack_pointer || access.base == machine_->frame_pointer) &&
                       access.size >= 4 && (now_.unsaved & ~now_.written & bit(access.value)) != 0;
  if (is_save && !is_callers(access.address)) {
    shadow_.write(offset, access.size, StackShadow::spread(saved_mark, access.size),
                  access.instruction);
    now_.unsaved &= ~bit(access.value);
    return;
  }

  std::optional<Doubt> doubt = use(access.instruction, access.value, Use::spill);
  if (!is_callers(access.address)) {
    note_spoiler(access);
  } else if (!shadow_.trusts_everything()) {
    check_overwrite(access, is_save && by_stack_pointer);
    // The slot may be an argument or a result. It was a saved temporary if the callee never read
    // it, and the caller goes on to load it into the register that it came from.
    const std::uint64_t saver = shadow_.writer(offset);
    const bool is_unread = shadow_.marks(offset, 1) == StackShadow::set && saver != 0;
    if (by_stack_pointer && is_unread && !is_save &&
        subject_->author_of(access.instruction) == Author::person &&
        subject_->frame_at(saver).function != subject_->frame_at(access.instruction).function) {
      const std::optional<Register> victim = subject_->stored_by(saver);
      if (victim && !is_fixed(bit(*victim))) {
        doubt = {Rule::caller_frame, *victim, access.instruction, saver};
      }
    }
  }
  std::uint64_t marks = 0;
  for (std::size_t index = 0; index < access.size; ++index) {
    const std::uint64_t bits = doubt ? doubt->bits >> (8 * index) & 0xff : 0;
    marks |= std::uint64_t{bits != 0 ? StackShadow::suspect : StackShadow::set} << (8 * index);
    if (bits != 0) (suspects_[offset + index] = *doubt).bits = bits;
  }
  shadow_.end_save(offset);
  shadow_.write(offset, access.size, marks, access.instruction);
}

void Checker::store_bytes(std::uint64_t instruction, std::uint64_t address, std::uint64_t size) {
  if (!shadow_.covers(address, size)) return;
  for (std::uint64_t at = address; at < address + size; ++at) {
    const std::uint64_t offset = shadow_.offset_of(at);
    if (!is_callers(at)) {
      note_spoiler({instruction, at, 1});
    } else if (!shadow_.trusts_everything()) {
      check_overwrite({instruction, at, 1}, false);
    }
    shadow_.end_save(offset);
    shadow_.write(offset, 1, StackShadow::set, instruction);
  }
}

// A call may write out padding, so only a buffer that is wholly unset counts.
void Checker::use_bytes(std::uint64_t instruction, std::uint64_t address, std::uint64_t size) {
  if (size == 0 || !shadow_.covers(address, size)) return;
  const std::uint64_t offset = shadow_.offset_of(address);
  for (std::uint64_t index = 0; index < size; ++index) {
    if (!is_unset(address + index)) return;
  }
  if (subject_->author_of(instruction) != Author::person) return;
  if (const std::optional<Doubt> doubt = doubt_on_stack({instruction, address, 1}, offset)) {
    report(*doubt);
  }
}

}  // namespace cairn::check
