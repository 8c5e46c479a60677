// How the command's floors (5 and up) give up. The library's floors return a Result instead.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/text.hpp"

namespace cairn {

// Joins anything that a Text accepts.
template <typename... Parts>
std::string concatenate(const Parts&... parts) {
  Arena arena;
  Text text(arena);
  (text << ... << parts);
  return std::string(text.view());
}

// Bad input: the command prints the message and exits with status 1.
class Failure : public std::runtime_error {
 public:
  template <typename... Parts>
  explicit Failure(const Parts&... parts) : std::runtime_error(concatenate(parts...)) {}
};

// A Failure from errno, which must still be that of the call that failed.
inline Failure system_failure(std::string_view cause, std::string_view file = {}) {
  return Failure(Error{.cause = cause, .file = file, .system_code = errno});
}

template <typename T>
T value_or_fail(Result<T> result) {
  if (!result) throw Failure(result.error());
  return std::move(*result);
}

}  // namespace cairn
