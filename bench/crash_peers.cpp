// A crash handler for tests/runtime/programs/crashes.cpp, from the peer that a macro names.
// backward-cpp has its own. The others get the one that their users write, at its best: on a signal
// stack, and ending in the original signal.
#include <csignal>
#include <cstdio>
#include <initializer_list>

#if defined(BACKWARD)
#define BACKWARD_HAS_DW 1
#include <backward.hpp>

void install_handler() { static const backward::SignalHandling handling; }

#else
#if defined(CPPTRACE)
#include <cpptrace/cpptrace.hpp>

static void print() { std::fputs(cpptrace::generate_trace().to_string().c_str(), stderr); }

#elif defined(BOOST)
#define BOOST_STACKTRACE_USE_BACKTRACE
#include <boost/stacktrace.hpp>

#include <iostream>

static void print() { std::cerr << boost::stacktrace::stacktrace(); }

#else
#include <backtrace.h>

static backtrace_state* const state = backtrace_create_state(nullptr, 1, nullptr, nullptr);
static void print() { backtrace_print(state, 0, stderr); }
#endif

void install_handler() {
  static char memory[8 << 20];
  const stack_t stack{memory, 0, sizeof memory};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = [](int signal) { print(), std::raise(signal); };
  action.sa_flags = SA_ONSTACK | SA_RESETHAND;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) {
    sigaction(signal, &action, nullptr);
  }
}
#endif
