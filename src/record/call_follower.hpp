// Keeps one thread's open calls in step with where the thread really is.
//
// While the thread steps, its instructions say when a call begins and ends. When it comes back from
// running free, the place and the stack pointer say what has happened: a library call has returned,
// a function is being called back, or an exception, a longjmp or a switch of stacks has left some
// frames behind.
#pragma once

#include "record/known_registers.hpp"
#include "record/session.hpp"
#include "record/step_observer.hpp"

namespace cairn::record {

class CallFollower {
 public:
  // The arguments must outlive it.
  CallFollower(Session& session, ThreadRegisters& registers);
  CallFollower(const CallFollower&) = delete;
  CallFollower& operator=(const CallFollower&) = delete;
  ~CallFollower() { session_.disclosure.threads.erase(&calls); }

  // `from` has run, and `to` is next: null outside user code.
  void after_step(const Site& from, const Site* to);

  // At a breakpoint, after running free. False when it means nothing for this thread.
  bool arrive(const Site* site);

  // Opens the calls that were running before the recording began, or on another stack.
  void open_earlier(bool with_innermost);

  // Tells what has changed while the thread ran free.
  void catch_up();

  // Reports any return address in `range` that the step `by`, or else a library call, has changed.
  void check_return_addresses(AddressRange range, const Site* by);

  void unwind_to(std::size_t depth);
  Moment now() { return {session_.journal, cpu_, session_.process, calls.all()}; }

  OpenCalls calls;
  KnownRegisters known;

 private:
  void find_stack();
  void open(OpenCall call);
  void enter(const Site& site, trace::Arrival arrival, trace::InstructionId caller);
  void enter_from_library(const Site& site);
  void enter_library(const Site& from, trace::Arrival arrival);
  void return_from_library();
  void end_top(bool has_returned);
  bool is_result_used(const Callee& callee);
  void close(bool has_returned);
  void resume_in(const Site& site);

  Session& session_;
  ThreadRegisters& registers_;
  const Cpu& cpu_;
  std::uint64_t landing_pad_ = 0;
};

}  // namespace cairn::record
