// CAIRN_ASSERT(condition) and CAIRN_ASSERT(condition, note).
//
// When the condition is false it prints the expression, the values that it compared, the note and
// the stack, and aborts. Each operand is evaluated once, and the note, which is anything that
// converts to a string_view, only on failure. NDEBUG does not turn it off. It may be used in
// constexpr functions, on any thread, and in a signal handler unless showing a value is unsafe.
//
// `Start{} ->* a <= b` groups as `(Start{} ->* a) <= b`, which is how the operands are told apart.
// `&&`, `||` and `?:` are left to the language, so they still stop early, and show no values.
#ifndef CAIRN_ASSERT_HPP
#define CAIRN_ASSERT_HPP

// Out here a literal is a variable, so `size == 3` would warn as `size == three` does.
#pragma GCC system_header

#include <cairn/export.h>

#include <cstddef>
#include <iosfwd>
#include <string_view>
#include <type_traits>
#include <utility>

#define CAIRN_ASSERT(...) CAIRN_DETAIL_ASSERT(#__VA_ARGS__, __VA_ARGS__, "", )
#define CAIRN_DETAIL_ASSERT(words, condition, note, ...)                                \
  (__builtin_expect(::cairn::detail::holds(::cairn::detail::Start{}->*condition), true) \
       ? void()                                                                         \
       : ::cairn::detail::fail_assertion(words, __FILE__, __LINE__, note))

namespace cairn::detail {

// Each adds to the values that the calling thread's next `fail_assertion` shows.
CAIRN_EXPORT void show_plain(std::string_view text) noexcept;
CAIRN_EXPORT void show_quoted(std::string_view text, char quote) noexcept;
CAIRN_EXPORT void show_c_string(const char* text) noexcept;
CAIRN_EXPORT void show_pointer(const volatile void* pointer) noexcept;
CAIRN_EXPORT void show_integer(__uint128_t bits, bool is_signed) noexcept;
CAIRN_EXPORT void show_real(long double number, std::size_t size) noexcept;

[[noreturn, gnu::cold]] CAIRN_EXPORT void fail_assertion(const char* words, const char* file,
                                                         unsigned line,
                                                         std::string_view note) noexcept;

// The streams are named through T, so that only a program that has them pays for their headers.
template <typename T>
using CharOf = std::conditional_t<true, char, T>;
template <typename T>
using StreamOf = std::basic_ostream<CharOf<T>>;

template <typename T, typename = void>
constexpr bool is_streamable = false;
template <typename T>
constexpr bool is_streamable<
    T, std::void_t<decltype(sizeof(StreamOf<T>)),
                   decltype(std::declval<StreamOf<T>&>() << std::declval<const T&>())>> = true;

template <typename T, typename = void>
constexpr bool is_range = false;
template <typename T>
constexpr bool is_range<T, std::void_t<decltype(std::declval<const T&>().begin())>> = true;

template <typename T, typename = void>
constexpr bool is_pair = false;
template <typename T>
constexpr bool is_pair<T, std::void_t<typename T::first_type, decltype(T::second)>> = true;

template <typename T, typename = void>
constexpr bool is_optional = false;
template <typename T>
constexpr bool is_optional<T, std::void_t<decltype(std::declval<const T&>().has_value()),
                                          decltype(&*std::declval<const T&>())>> = true;

template <typename T>
void show_streamed(const T& value) {
  struct Sink : std::basic_streambuf<CharOf<T>> {
    int overflow(int code) override {
      const char character = static_cast<char>(code);
      show_plain({&character, 1});
      return 0;
    }
  } sink;
  StreamOf<T> stream(&sink);
  stream << value;
}

template <typename T>
void show(const T& value);

template <typename T>
void show_elements(const T& range) {
  constexpr int most = 32;
  int count = 0;
  show_plain("{");
  for (const auto& element : range) {
    if (count > 0) show_plain(", ");
    if (++count > most) return show_plain("...}");
    detail::show(element);
  }
  show_plain("}");
}

template <typename T>
void show(const T& value) {
  using Decayed = std::decay_t<const T>;
  if constexpr (std::is_same_v<T, bool>) {
    show_plain(value ? "true" : "false");
  } else if constexpr (std::is_same_v<T, char>) {
    show_quoted({&value, 1}, '\'');
  } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, __int128_t> ||
                       std::is_same_v<T, __uint128_t>) {
    show_integer(value, T(-1) < T(0));
  } else if constexpr (std::is_floating_point_v<T>) {
    show_real(value, sizeof value);
  } else if constexpr (std::is_null_pointer_v<T>) {
    show_pointer(nullptr);
  } else if constexpr (std::is_same_v<Decayed, const char*> || std::is_same_v<Decayed, char*>) {
    show_c_string(value);
  } else if constexpr (std::is_pointer_v<Decayed>) {
    show_pointer(reinterpret_cast<const volatile void*>(static_cast<Decayed>(value)));
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    show_quoted(value, '"');
  } else if constexpr (is_streamable<T>) {
    detail::show_streamed(value);
  } else if constexpr (std::is_enum_v<T>) {
    detail::show(+static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (is_optional<T>) {
    value.has_value() ? detail::show(*value) : show_plain("(empty)");
  } else if constexpr (is_pair<T>) {
    show_plain("("), detail::show(value.first), show_plain(", ");
    detail::show(value.second), show_plain(")");
  } else if constexpr (is_range<T>) {
    detail::show_elements(value);
  } else {
    show_plain("(no operator<<)");
  }
}

// Scalars are held by value: a bit-field has no address, and a register need not be given one.
template <typename T>
using IfScalar = std::enable_if_t<std::is_scalar_v<std::decay_t<T>>, int>;
template <typename T>
using IfNotScalar = std::enable_if_t<!std::is_scalar_v<std::decay_t<T>>, int>;
template <typename T>
using Shown = std::conditional_t<std::is_scalar_v<T>, T, const std::remove_reference_t<T>&>;

template <typename Left, typename Right>
[[gnu::cold, gnu::noinline]] void show_comparison(Left left, const char* sign, Right right) {
  // Two C strings were compared by where they are, and may well read the same.
  if constexpr (std::is_pointer_v<Left> && std::is_pointer_v<Right>) {
    show_pointer(reinterpret_cast<const volatile void*>(left)), show_plain(sign);
    show_pointer(reinterpret_cast<const volatile void*>(right));
  } else {
    detail::show(left), show_plain(sign), detail::show(right);
  }
}

template <typename Left, typename Right>
struct Comparison {
  bool is_true;
  Left left;
  const char* sign;
  Right right;

  explicit constexpr operator bool() const { return is_true; }
};

// The left part of a condition. It lives until the whole check is over.
template <typename T>
struct Operand {
  T value;

  explicit constexpr operator bool() { return static_cast<bool>(std::forward<T>(value)); }

#define CAIRN_DETAIL_ARITHMETIC(sign, Constraint, Parameter)                        \
  template <typename Right, Constraint<Right> = 0>                                  \
  constexpr auto operator sign(Parameter right)&& {                                 \
    using Result = decltype(std::forward<T>(value) sign std::declval<Right>());     \
    return Operand<Result>{std::forward<T>(value) sign std::forward<Right>(right)}; \
  }
#define CAIRN_DETAIL_COMPARISON(sign, Constraint, Parameter)                          \
  template <typename Right, Constraint<Right> = 0, typename Left = T,                 \
            typename = decltype(std::declval<Left&>() sign std::declval<Right&>())>   \
  constexpr Comparison<Shown<T>, Shown<Parameter>> operator sign(Parameter right)&& { \
    return {static_cast<bool>(value sign right), value, " " #sign " ", right};        \
  }
#define CAIRN_DETAIL_BOTH(Define, sign) \
  Define(sign, IfScalar, Right) Define(sign, IfNotScalar, Right&&)
// Pointers and the results of <=> compare with a literal 0, but with no other integer.
#define CAIRN_DETAIL_COMPARISONS(sign)                                  \
  CAIRN_DETAIL_BOTH(CAIRN_DETAIL_COMPARISON, sign)                      \
  constexpr Comparison<Shown<T>, int> operator sign(std::nullptr_t)&& { \
    return {static_cast<bool>(value sign 0), value, " " #sign " ", 0};  \
  }

  // clang-format off
  CAIRN_DETAIL_BOTH(CAIRN_DETAIL_ARITHMETIC, *)  CAIRN_DETAIL_BOTH(CAIRN_DETAIL_ARITHMETIC, /)
  CAIRN_DETAIL_BOTH(CAIRN_DETAIL_ARITHMETIC, %)  CAIRN_DETAIL_BOTH(CAIRN_DETAIL_ARITHMETIC, +)
  CAIRN_DETAIL_BOTH(CAIRN_DETAIL_ARITHMETIC, -)  CAIRN_DETAIL_BOTH(CAIRN_DETAIL_ARITHMETIC, <<)
  CAIRN_DETAIL_BOTH(CAIRN_DETAIL_ARITHMETIC, >>) CAIRN_DETAIL_BOTH(CAIRN_DETAIL_ARITHMETIC, &)
  CAIRN_DETAIL_BOTH(CAIRN_DETAIL_ARITHMETIC, ^)  CAIRN_DETAIL_BOTH(CAIRN_DETAIL_ARITHMETIC, |)
  CAIRN_DETAIL_COMPARISONS(==) CAIRN_DETAIL_COMPARISONS(!=) CAIRN_DETAIL_COMPARISONS(<)
  CAIRN_DETAIL_COMPARISONS(<=) CAIRN_DETAIL_COMPARISONS(>)  CAIRN_DETAIL_COMPARISONS(>=)
  // clang-format on

#undef CAIRN_DETAIL_ARITHMETIC
#undef CAIRN_DETAIL_COMPARISON
#undef CAIRN_DETAIL_COMPARISONS
#undef CAIRN_DETAIL_BOTH
};

struct Start {
  template <typename T, IfScalar<T> = 0>
  constexpr Operand<T> operator->*(T value) const {
    return {value};
  }
  template <typename T, IfNotScalar<T> = 0>
  constexpr Operand<T&&> operator->*(T&& value) const {
    return {std::forward<T>(value)};
  }
};

template <typename Left, typename Right>
[[gnu::always_inline]] constexpr bool holds(Comparison<Left, Right>&& comparison) {
  if (comparison.is_true) return true;
  detail::show_comparison<Left, Right>(comparison.left, comparison.sign, comparison.right);
  return false;
}

template <typename T>
[[gnu::always_inline]] constexpr bool holds(T&& condition) {
  return static_cast<bool>(condition);
}

}  // namespace cairn::detail

#endif
