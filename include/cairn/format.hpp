// Formats a Trace with fmt and with std::format, whichever are present. A Trace takes a string's
// format specification. Formatting is as safe as the library that does it.
#ifndef CAIRN_FORMAT_HPP
#define CAIRN_FORMAT_HPP

#include <cairn/trace.hpp>

#if __has_include(<fmt/format.h>)
#include <fmt/format.h>

template <>
struct fmt::formatter<cairn::Trace> : fmt::formatter<fmt::string_view> {
  template <typename Context>
  auto format(const cairn::Trace& trace, Context& context) const {
    return fmt::formatter<fmt::string_view>::format(trace.text().view(), context);
  }
};
#endif

#if __cplusplus >= 202002L && __has_include(<format>)
#include <format>
#endif

// libc++ had a complete std::format for two releases before it said so.
#if defined(__cpp_lib_format) || (__cplusplus >= 202002L && _LIBCPP_VERSION + 0 >= 170000)
template <>
struct std::formatter<cairn::Trace> : std::formatter<std::string_view> {
  template <typename Context>
  auto format(const cairn::Trace& trace, Context& context) const {
    return std::formatter<std::string_view>::format(trace.text().view(), context);
  }
};
#endif

#endif
