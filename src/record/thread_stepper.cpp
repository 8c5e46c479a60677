#include "record/thread_stepper.hpp"

#include <algorithm>

namespace cairn::record {
namespace {

using Kind = process::Event::Kind;
using process::Pace;

// A real step now and then lets signals in, and gives other threads their turn.
constexpr unsigned longest_emulated_run = 512;

}  // namespace

void ThreadStepper::become_current() {
  if (number_ == 0) number_ = ++session_.thread_count;
  session_.journal.thread = number_;
}

bool ThreadStepper::may_be_shared(std::uint64_t address) const {
  return has_company_ && !follower_.calls.stack.contains(address);
}

// Really stepping past one means stopping every other thread.
bool ThreadStepper::is_under_breakpoint() const {
  return session_.tracee.memory().has_breakpoint(site_->instruction.address);
}

void ThreadStepper::log(std::uint64_t address, Bytes bytes, bool is_write) {
  touches_.push_back({address, touched_bytes_.size(), bytes.size(), is_write});
  touched_bytes_.insert(touched_bytes_.end(), bytes.begin(), bytes.end());
}

// The kernel may copy a word in pieces, which matters where another thread uses it too. So a shared
// word is left to a real step; but under a breakpoint, where that is costly, it is read twice.
bool ThreadStepper::load(std::uint64_t address, std::span<std::uint8_t> into) {
  if (!session_.process.read(address, into)) return false;
  if (may_be_shared(address)) {
    if (!is_under_breakpoint()) return false;
    std::vector<std::uint8_t> again(into.size());
    if (!session_.process.read(address, again) || !std::ranges::equal(into, again)) return false;
  }
  log(address, into, false);
  return true;
}

bool ThreadStepper::store(std::uint64_t address, Bytes bytes) {
  if (may_be_shared(address)) return false;
  // Across two pages, half of it might be written.
  if (address % KnownMemory::page_size + bytes.size() > KnownMemory::page_size) return false;
  if (!session_.process.write(address, bytes)) return false;
  log(address, bytes, true);
  return true;
}

void ThreadStepper::log_real_step() {
  const x86::Instruction& instruction = site_->instruction;
  touches_.clear();
  touched_bytes_.clear();
  if (instruction.repeats && before_[x86::Register::rcx] == 0) return;
  std::vector<std::uint8_t> bytes;
  for (const x86::Operand& operand : instruction.operands) {
    const std::optional<std::uint64_t> address = address_of(instruction, operand, before_);
    if (!address || (!operand.is_read && !operand.is_written)) continue;
    bytes.resize(operand.size);
    if (session_.process.read(*address, bytes)) log(*address, bytes, operand.is_written);
  }
}

void ThreadStepper::tell_step() {
  const Site& site = *site_;
  OpenCalls& calls = follower_.calls;
  session_.journal.write(trace::Step{site.id});
  ++session_.steps;
  // A variadic function saves whole vector registers, whatever is in them.
  const bool reads_scraps = follower_.known.reads_scraps(site.instruction);
  follower_.known.after_step(site.instruction);
  const bool is_call = site.instruction.operation == x86::Operation::call;
  for (const Touch& touch : touches_) {
    const AddressRange range{touch.address, touch.address + touch.size};
    const Bytes bytes = Bytes(touched_bytes_).subspan(touch.offset, touch.size);
    if (touch.is_write && reads_scraps && touch.size > 8) {
      session_.memory.note_unknown(touch.address, bytes);
    } else {
      session_.memory.note(touch.address, bytes,
                           touch.is_write ? trace::Access::written : trace::Access::seen);
    }
    if (!touch.is_write || is_call || calls.empty()) continue;
    follower_.check_return_addresses(range, &site);
    session_.scopes.notice(bytes, calls);
  }
  if (StepObserver* observer = session_.options.observer) {
    observer->stepped(follower_.now(), site, before_);
  }
  site_ = session_.code.site_at(registers_.cpu.pc);
  follower_.after_step(site, site_);
}

void ThreadStepper::go(Pace pace, bool skips_breakpoint) {
  registers_.store_floating();
  session_.tracee.set_registers(id_, registers_.for_kernel(), skips_breakpoint);
  session_.tracee.set_pace(id_, pace);
}

void ThreadStepper::advance(bool is_at_breakpoint) {
  has_company_ = session_.tracee.threads().size() > 1;
  for (unsigned run = 0; site_ != nullptr; ++run, is_at_breakpoint = false) {
    if (!follower_.calls.empty()) {
      session_.scopes.update(follower_.calls, *site_->function, site_->id, registers_);
    }
    if (session_.steps >= session_.options.max_steps) {
      session_.stop(step_limit_notice(session_.steps));
      return go(Pace::free, false);
    }
    const x86::Instruction& instruction = site_->instruction;
    if (instruction.operation == x86::Operation::system_call) {
      // The kernel is a library like any other: it may wait, and may change anything.
      session_.journal.write(trace::Step{std::exchange(site_, nullptr)->id});
      ++session_.steps;
      session_.plant(instruction.end());
      return go(Pace::system_calls, true);
    }
    before_ = registers_.cpu;
    touches_.clear();
    touched_bytes_.clear();
    const bool is_due =
        run >= longest_emulated_run && (run == 2 * longest_emulated_run || !is_under_breakpoint());
    if (is_due || !site_->emulation.run(instruction, registers_, *this)) {
      return go(Pace::one_step, true);
    }
    tell_step();
  }
  go(Pace::system_calls, is_at_breakpoint);
}

void ThreadStepper::start_here() {
  become_current();
  if (!registers_.load()) return;
  if (session_.code.site_at(registers_.cpu.pc) == nullptr) follower_.open_earlier(true);
}

void ThreadStepper::take(const process::Event& event) {
  if (event.kind == Kind::caught_signal) {
    // The handler is called back like any function, and returns by a system call.
    site_ = nullptr;
    return session_.tracee.set_pace(id_, Pace::system_calls);
  }
  // Another thread may plant a breakpoint just where this one is about to step.
  if (event.kind == Kind::breakpoint && site_ == nullptr) return come_back();
  if (event.kind != Kind::stepped || site_ == nullptr || !registers_.load()) return;
  become_current();
  log_real_step();
  tell_step();
  advance(false);
}

void ThreadStepper::come_back() {
  if (!registers_.load()) return;
  const Site* site = session_.code.site_at(registers_.cpu.pc);
  if (site != nullptr || number_ != 0) become_current();
  if (!follower_.arrive(site)) return;
  site_ = site;
  advance(true);
}

void ThreadStepper::finish(bool keeps_calls) {
  if (number_ == 0) return;
  become_current();
  if (!keeps_calls) {
    follower_.unwind_to(0);
    // The C library will give this stack to another thread.
    if (!session_.tracee.threads().empty()) session_.memory.lose(follower_.calls.stack);
  } else if (site_ != nullptr) {
    session_.journal.write(trace::Step{site_->id});
    if (StepObserver* observer = session_.options.observer) {
      observer->struck(follower_.now(), *site_);
    }
  } else {
    follower_.catch_up();
  }
}

}  // namespace cairn::record
