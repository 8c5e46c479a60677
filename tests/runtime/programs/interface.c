/* Uses the C interface in a signal handler, and prints what each part of it says of the frame that
 * was interrupted. It then dies under Cairn's handler. */
#define _GNU_SOURCE
#include <cairn/cairn.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static void show(const cairn_frame* frame) { printf("%s:%u\n", frame->function, frame->line); }

static void on_fault(int number, siginfo_t* signal, void* context) {
  void* addresses[32];
  cairn_frame frames[8];
  char whole[999], part[9];
  cairn_trace* trace = cairn_trace_from_context(context, 0, 99);
  cairn_trace* same = cairn_trace_current(2, 99);
  const int count = cairn_backtrace(addresses, 32);
  (void)number, (void)signal;

  if (cairn_resolve(addresses, count, frames, 8) == cairn_resolve(addresses, count, 0, 0)) {
    show(&frames[2]);
  }
  if (cairn_trace_resolve(trace, frames, 1) > 1) show(&frames[0]);
  if (cairn_trace_hash(trace) == cairn_trace_hash(same)) puts("same");
  if (cairn_trace_raw(trace, part, sizeof part) == cairn_trace_raw(same, whole, sizeof whole)) {
    puts(part);
  }
  fflush(stdout);
  cairn_trace_print(trace, 1);
  cairn_trace_free(trace);
  cairn_trace_free(same);
  cairn_trace_free(0);
  cairn_install_crash_handler();
}

/* The fault is at its first instruction, so one byte less is another function. */
__attribute__((noinline)) int fault(volatile int* null) { return *null; /* at fault */ }

int main(int count, char** words) {
  struct sigaction action;
  memset(&action, 0, sizeof action);
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  sigaction(SIGSEGV, &action, 0);
  return fault((int*)words[count]) + 1;
}
