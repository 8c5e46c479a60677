#include "record/calls/detours.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <algorithm>
#include <cstring>

#include "record/calls/probes.hpp"
#include "record/cpu.hpp"

namespace cairn::record::calls {
namespace {

using namespace std::chrono_literals;
using process::Pace;

// A handler may never return, and each system call that is watched costs two stops. Where a return
// that is missed would only trap, Cairn gives up much sooner.
constexpr std::uint32_t patience_for_trap = 256;
constexpr std::uint32_t patience_for_door = 1 << 17;
constexpr std::size_t most_interruptions = 4096;

constexpr auto shortest_run = 100us;

bool is_fault(const siginfo_t& signal) {
  return (signal.si_signo == SIGSEGV || signal.si_signo == SIGBUS) && signal.si_code > 0;
}

void restore_flags(user_regs_struct& registers, const Channel& channel) {
  constexpr std::uint64_t by_lahf = 0xd5;
  constexpr std::uint64_t overflow = 0x800;
  const std::uint32_t saved = channel.at<std::uint32_t>(CHANNEL_FLAGS);
  registers.eflags &= ~(by_lahf | overflow);
  registers.eflags |= (saved >> 8 & by_lahf) | (saved % 2 != 0 ? overflow : 0);
}

}  // namespace

const MovedCode* Detours::copy_holding(std::uint64_t address) const {
  const auto found = std::ranges::find_if(
      modules, [&](const MovedCode* each) { return each->copy.contains(address); });
  return found != modules.end() ? *found : nullptr;
}

std::optional<std::uint64_t> Detours::way_in(std::uint64_t address) const {
  for (const MovedCode* each : modules) {
    if (const std::optional<std::uint64_t> found = each->way_in(address)) return found;
  }
  return {};
}

// Of an address that is in no probe's middle.
std::uint64_t Detours::original_of(std::uint64_t address) const {
  const MovedCode* code = copy_holding(address);
  if (code == nullptr) {
    for (const MovedCode* each : modules) address = each->door_for(address);
    return address;
  }
  const Span& span = code->span_at(address);
  const bool is_verbatim = span.kind == Span::Kind::verbatim;
  return code->origin + span.original +
         (is_verbatim ? address - code->copy.begin - span.offset : 0);
}

// Goes back to the start of a probe whose record is not committed, unless it `skips` that, and
// otherwise on to its end. The registers are then the program's own.
void Detours::leave_probe(user_regs_struct& registers, const Channel& channel, bool skips) const {
  const MovedCode* code = copy_holding(registers.rip);
  if (code == nullptr) return;
  const auto word = [&](std::size_t offset) { return channel.at<std::uint64_t>(offset); };
  const std::uint64_t start = code->copy.begin;
  if (registers.rip < start + helper_offset(cairn_helpers_end)) {
    if (registers.rip >= start + helper_offset(cairn_borrowing)) {
      std::size_t offset = CHANNEL_BORROWED - 8;
      for (auto* each : {&registers.rsi, &registers.rdi, &registers.r8, &registers.r9,
                         &registers.r10, &registers.r11}) {
        *each = word(offset += 8);
      }
    }
    registers.orig_rax = UINT64_MAX;  // The kernel must not restart the helper's system call.
    registers.rip = word(CHANNEL_LINK);
    if (!code->copy.contains(registers.rip)) return;
  }
  const Span& span = code->span_at(registers.rip);
  const std::uint64_t offset = registers.rip - start;
  if (span.kind == Span::Kind::pushed) {
    registers.rsp += 8;
    registers.rip = start + (&span - 1)->offset;
  }
  if (span.kind < Span::Kind::probe) return;

  if (offset >= span.offset + registers_saved) {
    registers.rax = word(CHANNEL_RAX);
    registers.rcx = word(CHANNEL_RCX);
    registers.rdx = word(CHANNEL_RDX);
  }
  if (offset >= span.offset + flags_saved) restore_flags(registers, channel);
  if (offset < span.done && !skips) {
    registers.rip = start + span.offset;
  } else {
    registers.rip =
        span.kind == Span::Kind::jump_probe ? word(CHANNEL_TARGET) : start + (&span + 1)->offset;
  }
}

bool Detours::absorbs(const DetouredThread& thread, const siginfo_t& signal) {
  const bool is_trap = signal.si_signo == SIGTRAP && signal.si_code == SI_KERNEL;
  if (!is_trap && !is_fault(signal)) return false;
  std::optional<user_regs_struct> registers = tracee_.registers(thread.id);
  if (!registers) return true;
  const std::uint64_t address = registers->rip;
  const MovedCode* code = copy_holding(address);
  if (is_trap) {
    const std::optional<std::uint64_t> place = way_in(address - 1);
    if (!place) return false;
    registers->rip = *place;
  } else if (code == nullptr) {
    return false;
  } else if (address == code->copy.begin + helper_offset(cairn_fetch_load)) {
    std::memset(&thread.channel.at<std::uint8_t>(CHANNEL_PAGES), 0, 8 * CHANNEL_PAGE_COUNT);
    registers->rip = code->copy.begin + helper_offset(cairn_fetch_stop);
  } else if (address >= code->copy.begin + helper_offset(cairn_helpers_end) &&
             code->span_at(address).kind == Span::Kind::probe) {
    // It read the stack for arguments that the caller never passed.
    leave_probe(*registers, thread.channel, true);
  } else {
    return false;
  }
  tracee_.set_registers(thread.id, *registers, false);
  return true;
}

// Stopping for a signal takes time. With a fast timer or a busy machine the next tick may be due
// before the thread has run at all, for ever. Ticks merge when they are late, so that one may wait.
bool Detours::is_starved(DetouredThread& thread, const siginfo_t& signal,
                         const user_regs_struct& registers) const {
  const bool is_tick =
      signal.si_code == SI_TIMER ||
      (signal.si_code == SI_KERNEL &&
       (signal.si_signo == SIGALRM || signal.si_signo == SIGVTALRM || signal.si_signo == SIGPROF));
  const bool is_in_system_call = registers.orig_rax != UINT64_MAX;
  const bool has_run = registers.rip != thread.last_address &&
                       std::chrono::steady_clock::now() - thread.resumed > shortest_run;
  return thread.has_postponed = is_tick && !is_in_system_call && !has_run && !thread.has_postponed;
}

void Detours::deliver(DetouredThread& thread, siginfo_t signal) {
  std::optional<user_regs_struct> registers = tracee_.registers(thread.id);
  if (!registers) return;
  if (is_starved(thread, signal, *registers)) {
    return tracee_.postpone(thread.id, signal.si_signo, shortest_run);
  }
  const std::uint64_t address = registers->rip;
  leave_probe(*registers, thread.channel);
  const std::uint64_t in_copy = thread.last_address = registers->rip;
  registers->rip = original_of(in_copy);
  tracee_.set_registers(thread.id, *registers, false);

  const bool names_instruction = (signal.si_signo == SIGILL || signal.si_signo == SIGFPE ||
                                  signal.si_signo == SIGTRAP || signal.si_signo == SIGSYS) &&
                                 reinterpret_cast<std::uint64_t>(signal.si_addr) == address;
  if (names_instruction) signal.si_addr = reinterpret_cast<void*>(registers->rip);
  tracee_.deliver(thread.id, signal);
  thread.resumed = std::chrono::steady_clock::now();

  const MovedCode* code = copy_holding(in_copy);
  if (code == nullptr) return;
  if (thread.interruptions.size() == most_interruptions) {
    thread.interruptions.erase(thread.interruptions.begin());
  }
  thread.interruptions.push_back({registers->rsp, registers->rip, in_copy});
  thread.patience = std::max(
      thread.patience, code->traps_at(registers->rip) ? patience_for_trap : patience_for_door);
  tracee_.set_pace(thread.id, Pace::system_calls);
}

void Detours::take_system_call(DetouredThread& thread) {
  const std::optional<user_regs_struct> registers = tracee_.registers(thread.id);
  if (!registers || thread.patience == 0) return;
  auto& interruptions = thread.interruptions;
  if (registers->orig_rax == SYS_rt_sigreturn) {
    static_assert(REG_RIP == REG_RSP + 1);
    const std::uint64_t saved = registers->rsp + offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]);
    struct {
      std::uint64_t stack_pointer;
      std::uint64_t address;
    } context{};
    tracee_.memory().read(saved, {reinterpret_cast<std::uint8_t*>(&context), sizeof context});

    // The handler may have changed the address, and the kernel does to restart a system call.
    std::optional<std::uint64_t> place = way_in(context.address);
    const auto found =
        std::find_if(interruptions.rbegin(), interruptions.rend(),
                     [&](const auto& it) { return it.stack_pointer == context.stack_pointer; });
    if (found != interruptions.rend()) {
      if (found->original == context.address) place = found->in_copy;
      interruptions.erase(std::next(found).base());
    }
    if (place) tracee_.memory().write(saved + 8, bytes_of(*place));
    thread.resumed = std::chrono::steady_clock::now();
  }
  if (--thread.patience > 0 && !interruptions.empty()) return;
  thread.patience = 0;
  interruptions.clear();
  tracee_.set_pace(thread.id, Pace::free);
}

void Detours::show_original(const DetouredThread& thread) {
  std::optional<user_regs_struct> registers = tracee_.registers(thread.id);
  if (!registers) return;
  leave_probe(*registers, thread.channel);
  registers->rip = original_of(registers->rip);
  tracee_.set_registers(thread.id, *registers, false);
}

// Its stack has only real return addresses, so nothing else of it leads to the copy.
void Detours::restore(pid_t child) const {
  const process::LiveMemory memory(child);
  for (const MovedCode* code : modules) {
    for (const MovedCode::Patch& patch : code->patches) memory.write(patch.address, patch.original);
  }
  user_regs_struct registers{};
  if (ptrace(PTRACE_GETREGS, child, nullptr, &registers) != 0) return;
  registers.rip = original_of(registers.rip);
  registers.gs_base = 0;
  ptrace(PTRACE_SETREGS, child, nullptr, &registers);
}

}  // namespace cairn::record::calls
