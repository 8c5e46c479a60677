// What the library must leave as its caller had it.
#pragma once

#include <pthread.h>

#include <cerrno>

namespace cairn::runtime {

// A signal handler must not change the errno of the code that it interrupted.
class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

// Opening or writing a file is a point of cancellation, which would unwind through the library.
class KeepUncancelled {
 public:
  KeepUncancelled() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state_); }
  KeepUncancelled(const KeepUncancelled&) = delete;
  KeepUncancelled& operator=(const KeepUncancelled&) = delete;
  ~KeepUncancelled() { pthread_setcancelstate(state_, nullptr); }

 private:
  int state_ = 0;
};

}  // namespace cairn::runtime
