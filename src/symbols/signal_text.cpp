#include "symbols/signal_text.hpp"

#include <array>
#include <cstring>

namespace cairn::symbols {
namespace {

// Linux maps nothing below this, so such an address is null plus a member's offset.
constexpr std::uint64_t null_area = 0x10000;

// How far below the stack pointer a call, the red zone or a signal's frame may reach.
constexpr std::uint64_t reach = 0x10000;

struct Cause {
  int signal;
  int code;  // si_code (sigaction(2)), or `any_code`.
  std::string_view text;
  bool has_address = false;  // si_addr completes the text.
};

constexpr int any_code = 0;

constexpr auto causes = std::to_array<Cause>({
    {SIGSEGV, SEGV_MAPERR, "access to unmapped memory at", true},
    {SIGSEGV, SEGV_ACCERR, "access to read-only or protected memory at", true},
    {SIGSEGV, SI_KERNEL, "a wild pointer or return address, or misaligned vector data"},
    {SIGBUS, BUS_ADRERR, "access past the end of a mapped file at", true},
    {SIGBUS, BUS_ADRALN, "a misaligned access"},
    {SIGBUS, SI_KERNEL, "a wild stack or frame pointer"},
    {SIGFPE, FPE_INTDIV, "integer division by zero, or of the least integer by -1"},
    {SIGFPE, FPE_FLTDIV, "floating-point division by zero"},
    {SIGFPE, FPE_FLTOVF, "floating-point overflow"},
    {SIGFPE, FPE_FLTUND, "floating-point underflow"},
    {SIGFPE, FPE_FLTINV, "an invalid floating-point operation"},
    {SIGILL, ILL_ILLOPN, "an illegal instruction, or a trap that the compiler put there"},
    {SIGILL, ILL_ILLOPC, "an illegal instruction"},
    {SIGTRAP, TRAP_BRKPT, "a breakpoint instruction, or a trap that the compiler put there"},
    {SIGTRAP, SI_KERNEL, "a breakpoint instruction in the program"},
    {SIGABRT, any_code, "the program called abort"},
    {SIGPIPE, any_code, "a write to a pipe or socket that no one reads"},
});

bool is_overflow(const siginfo_t& signal, const Scene& scene) {
  if (scene.stack.empty() || scene.stack_pointer >= scene.stack.begin + reach) return false;
  // The kernel names no address when it finds no room for a handler's frame.
  if (signal.si_code == SI_KERNEL) return scene.stack_pointer < scene.stack.begin + 0x1000;
  const auto address = reinterpret_cast<std::uint64_t>(signal.si_addr);
  return address < scene.stack.begin && address + reach >= scene.stack_pointer;
}

// The faults that have a commoner name than their si_code's. False for the others.
bool append_common_fault(Text& text, const siginfo_t& signal, const Scene& scene) {
  const auto address = reinterpret_cast<std::uint64_t>(signal.si_addr);
  if (is_overflow(signal, scene)) {
    text << "stack overflow: ";
    if (scene.stack_pointer + reach < scene.stack.begin) {
      text << "the frames need " << (scene.stack.end - scene.stack_pointer) / 1024
           << " KB, more than there is";
    } else {
      text << scene.depth << " calls fill its " << scene.stack.size() / 1024 << " KB";
    }
  } else if (signal.si_code == SI_KERNEL) {
    return false;
  } else if (address == scene.pc && address == 0) {
    text << "a call or jump through a null pointer, or a return to address 0";
  } else if (address == scene.pc) {
    text << "a call, jump or return to 0x" << Hex{address} << ", which is not code";
  } else if (address < null_area) {
    text << "access through a null pointer, at address 0x" << Hex{address};
  } else if (signal.si_code == SEGV_ACCERR && scene.address_is_readable) {
    text << "a write to read-only memory at 0x" << Hex{address};
  } else {
    return false;
  }
  return true;
}

}  // namespace

void append_signal_name(Text& text, int signal) {
  if (const char* name = sigabbrev_np(signal)) {
    text << "SIG" << name;
  } else {
    text << "signal " << signal;
  }
}

void append_cause(Text& text, const siginfo_t& signal, const Scene& scene) {
  const bool was_sent =
      signal.si_code == SI_USER || signal.si_code == SI_TKILL || signal.si_code == SI_QUEUE;
  if (was_sent && signal.si_pid != scene.process) {
    text << "sent by process " << signal.si_pid;
    return;
  }
  if (signal.si_signo == SIGSEGV && signal.si_code > 0) {
    if (append_common_fault(text, signal, scene)) return;
  }
  for (const Cause& cause : causes) {
    if (cause.signal != signal.si_signo) continue;
    if (cause.code != any_code && cause.code != signal.si_code) continue;
    text << cause.text;
    if (cause.has_address) text << " 0x" << Hex{reinterpret_cast<std::uint64_t>(signal.si_addr)};
    return;
  }
  const char* description = sigdescr_np(signal.si_signo);
  if (description == nullptr) description = "a real-time signal";
  text << (was_sent ? "raised by the program itself" : description);
}

}  // namespace cairn::symbols
