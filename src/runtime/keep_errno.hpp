// A signal handler must not change the errno of the code that it interrupted.
#pragma once

#include <cerrno>

namespace cairn::runtime {

class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace cairn::runtime
