// Sets the processor's trap flag, so that a signal interrupts every instruction of some work, and
// captures in each handler. Prints, for each kind of work: its name, the number of instructions,
// how many captures reached the right outer frames, and how many said so wrongly.
#include <cairn/cairn.hpp>
#include <dlfcn.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace {

cairn::Trace outside;  // From the caller of `step_through`.
int instructions = 0;
int right = 0;
int wrong = 0;

void on_trap(int /*signal*/, siginfo_t* /*info*/, void* context) {
  const cairn::Trace trace = cairn::Trace::current();
  const auto interrupted = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
  // The handler, the trampoline and the interrupted instruction come first.
  const bool is_right = trace.size() >= 3 + outside.size() &&
                        trace[2] == static_cast<std::uintptr_t>(interrupted) &&
                        std::equal(outside.begin(), outside.end(), trace.end() - outside.size());
  ++instructions;
  if (is_right) ++right;
  if (!is_right && trace.why_incomplete().empty()) ++wrong;
}

[[gnu::noinline]] void flip_trap_flag() {
  asm volatile(
      "pushf; .cfi_adjust_cfa_offset 8; xorl $0x100, (%rsp); popf; .cfi_adjust_cfa_offset -8");
}

[[gnu::noinline]] void step_through(const char* name, void (*work)()) {
  outside = cairn::Trace::current(1);
  instructions = right = wrong = 0;
  flip_trap_flag();
  work();
  flip_trap_flag();
  std::printf("%s %d %d %d\n", name, instructions, right, wrong);
}

void* volatile kept = nullptr;

void throw_and_catch() {
  try {
    throw 1;
  } catch (int) {
    kept = nullptr;
  }
}

}  // namespace

int main() {
  struct sigaction action{};
  action.sa_sigaction = on_trap;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &action, nullptr);

  step_through("binding", [] { std::srand(1); });
  step_through("vdso", [] {
    // Not a fine clock: that one starts again whenever the kernel ticks, and would never finish.
    std::time(nullptr);
  });
  step_through("malloc", [] { std::free(kept = std::malloc(5000)); });
  step_through("capture", [] {
    for (int turn = 0; turn < 3; ++turn) cairn::Trace::current();
  });
  throw_and_catch();
  step_through("throw", throw_and_catch);
  step_through("dlopen", [] { dlclose(dlopen("./plugin.so", RTLD_NOW)); });
}
