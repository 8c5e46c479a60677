// Lets other code follow the step recorder, with the true value of every register.
#pragma once

#include <span>

#include "record/cpu.hpp"
#include "record/journal.hpp"
#include "record/open_calls.hpp"

namespace cairn::record {

// Where one thread is. Notes that are written to `journal` belong to its latest step.
struct Moment {
  Journal& journal;
  const Cpu& cpu;
  Memory& memory;
  std::span<const OpenCall> calls;  // Outermost first.
};

class StepObserver {
 public:
  // An instruction of user code has run. Any call or return that it made is told next.
  virtual void stepped(const Moment& now, const Site& site, const Cpu& before) = 0;

  // `now.calls.back()` is about to run its first instruction, unless it arrived `earlier`.
  virtual void called(const Moment& now) = 0;

  // `now.calls.back()` has just returned, or else been left by an exception or a longjmp.
  virtual void left(const Moment& now, bool has_returned) = 0;

  // A signal ends the program, with this instruction of user code not done.
  virtual void struck(const Moment& now, const Site& site) = 0;

  // The recording is over, and the program runs on.
  virtual void stopped() = 0;

 protected:
  ~StepObserver() = default;
};

}  // namespace cairn::record
