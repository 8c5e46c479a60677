// Bad input is a value that says where it went wrong. Making one allocates nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace cairn {

// Reads as "FILE: CAUSE (PART, offset 0x…): system error". The views must outlive the error.
struct Error {
  std::string_view cause;
  std::string_view file = {};
  std::string_view part = {};  // A section, or another file that the cause is about.
  std::optional<std::uint64_t> offset = {};
  int system_code = 0;  // An errno value.

  // The same error, naming `path` unless it already names a file.
  Error in_file(std::string_view path) const {
    Error located = *this;
    if (file.empty()) located.file = path;
    return located;
  }
};

inline constexpr Error out_of_memory{.cause = "out of memory"};

template <typename T>
class [[nodiscard]] Result {
 public:
  // Implicit, so that a function returns either a value or an error as it is.
  Result(T value) : value_(std::move(value)), ok_(true) {}
  Result(const Error& error) : error_(error) {}

  explicit operator bool() const { return ok_; }
  T& operator*() { return value_; }
  const T& operator*() const { return value_; }
  T* operator->() { return &value_; }
  const T* operator->() const { return &value_; }
  const Error& error() const { return error_; }

 private:
  T value_{};
  Error error_{};
  bool ok_ = false;
};

}  // namespace cairn
