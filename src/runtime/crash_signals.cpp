// The handler of fatal signals: it reports, lets any earlier handler run, and dies by the signal.
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>

#include "runtime/capture.hpp"
#include "runtime/hooked.hpp"
#include "runtime/keep.hpp"
#include "runtime/mappings.hpp"
#include "runtime/report.hpp"
#include "runtime/shelter.hpp"
#include "symbols/signal_text.hpp"

namespace cairn::runtime {
namespace {

constinit std::array<struct sigaction, NSIG> earlier_actions{};

// While an earlier handler runs: where this file's handler is on the stack, and for which signal.
struct Chain {
  const void* frame = nullptr;
  int signal = 0;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local Chain chain;

class Crash final : public Incident {
 public:
  Crash(const siginfo_t& signal, const void* context) : signal_(&signal), context_(context) {}

  Trace stack() const override {
    constexpr std::size_t most_addresses = 1 << 25;
    return Trace::from_context(context_, 0, most_addresses);
  }

  void append_headline(Text& text, const Trace& stack) const override {
    text << "Killed by ";
    symbols::append_signal_name(text, signal_->si_signo);
    text << ": ";
    symbols::append_cause(text, *signal_, scene(stack.size()));
  }

 private:
  symbols::Scene scene(std::size_t depth) const {
    const unwind::Frame frame = frame_of_context(context_);
    symbols::Scene scene{
        .process = getpid(),
        .pc = frame.address.value(),
        .stack_pointer = frame.registers.get(host::machine.stack_pointer).value_or(0),
        .depth = depth};
    if (signal_->si_signo != SIGSEGV) return scene;
    scene.address_is_readable = is_readable(reinterpret_cast<std::uintptr_t>(signal_->si_addr));
    // An exhausted stack's pointer is at its end or in the guard below, unless the last frame is
    // huge. With no caller to be found, the pointer is more likely wild.
    constexpr std::uint64_t widest_guard = 1 << 20;
    scene.stack = writable_mapping_from(scene.stack_pointer);
    if (scene.stack.begin > scene.stack_pointer + widest_guard && depth <= 1) scene.stack = {};
    return scene;
  }

  const siginfo_t* signal_;
  const void* context_;
};

bool is_function(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
         !is_preloaded_copy(reinterpret_cast<const void*>(action.sa_handler));
}

// With the mask that the kernel would have given it, since it may leave by longjmp.
void call(const struct sigaction& action, siginfo_t* signal, ucontext_t* context) {
  sigset_t mask = action.sa_mask;
  for (int number = 1; number < NSIG; ++number) {
    if (sigismember(&context->uc_sigmask, number) == 1) sigaddset(&mask, number);
  }
  if ((action.sa_flags & SA_NODEFER) == 0) sigaddset(&mask, signal->si_signo);
  sigset_t own;
  pthread_sigmask(SIG_SETMASK, &mask, &own);
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(signal->si_signo, signal, context);
  } else {
    action.sa_handler(signal->si_signo);
  }
  pthread_sigmask(SIG_SETMASK, &own, nullptr);
}

// The signal is blocked now, and strikes as the handler returns. So a core file has the registers
// of the crash, and no frame of Cairn's. A fault that happens again gives it the address too.
void die_on_return(const siginfo_t& signal, ucontext_t& context, bool will_recur) {
  constexpr unsigned in_case_it_does_not = 50;
  std::signal(signal.si_signo, SIG_DFL);
  if (will_recur) {
    raise_later(signal.si_signo, in_case_it_does_not);
  } else {
    raise_again(signal);
  }
  sigdelset(&context.uc_sigmask, signal.si_signo);
}

void on_fatal_signal(int number, siginfo_t* signal, void* context) {
  const KeepErrno keep;
  auto& interrupted = *static_cast<ucontext_t*>(context);
  const struct sigaction& earlier = earlier_actions[number];
  if (earlier.sa_handler == SIG_IGN && signal->si_code <= 0) return;

  // An earlier handler has aborted or crashed, or has passed the signal back. One that left by
  // longjmp instead is no longer above this frame.
  const void* frame = __builtin_frame_address(0);
  if (std::less()(frame, chain.frame)) {
    siginfo_t original{};
    original.si_signo = chain.signal;
    return die_on_return(original, interrupted, false);
  }

  const siginfo_t original = *signal;
  if (!take_expected_abort() || number != SIGABRT) report(Crash(original, context));
  bool will_recur = is_memory_fault(original);
  if (is_function(earlier)) {
    const CodeAddress place = frame_of_context(context).address;
    chain = {.frame = frame, .signal = number};
    call(earlier, signal, &interrupted);
    chain = {};
    // It may have mended the fault, or stepped over it.
    will_recur = will_recur && frame_of_context(context).address == place &&
                 !is_readable(reinterpret_cast<std::uintptr_t>(original.si_addr));
  }
  die_on_return(original, interrupted, will_recur);
}

}  // namespace

void handle_signals(const CrashOptions& options) noexcept {
  const KeepErrno keep;
  configure_reports(options);
  adopt(take_signal_stack());
  struct sigaction action{};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  for (const int number : fatal_signals) {
    struct sigaction current{};
    sigaction(number, nullptr, &current);
    if (current.sa_sigaction == on_fatal_signal) continue;
    earlier_actions[number] = current;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace cairn::runtime
