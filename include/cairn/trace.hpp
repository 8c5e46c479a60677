// A call stack that is cheap to take, and is turned into names and lines only when asked.
//
//   std::cerr << cairn::Trace::current();
//
// Except for `operator<<`, which is as safe as its stream, everything here may be called from any
// thread and in a signal handler, never calls malloc, throws nothing and leaves errno as it was.
// Traces, Frames and Strings never change, so threads may share them. Copying one copies a pointer.
#ifndef CAIRN_TRACE_HPP
#define CAIRN_TRACE_HPP

#include <cairn/export.h>
#include <cairn/frame.hpp>
#include <cairn/style.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <iosfwd>
#include <string_view>

namespace cairn {
namespace detail {

struct Access;

// A counted reference to some bytes.
class CAIRN_EXPORT SharedBytes {
 public:
  SharedBytes() noexcept = default;
  explicit SharedBytes(std::size_t size) noexcept;  // Has none when memory is exhausted.
  SharedBytes(const SharedBytes& other) noexcept;
  SharedBytes(SharedBytes&& other) noexcept { swap(other); }
  SharedBytes& operator=(SharedBytes other) noexcept {
    swap(other);
    return *this;
  }
  ~SharedBytes();

  void* data() const noexcept { return data_; }
  std::size_t size() const noexcept { return size_; }

 private:
  void swap(SharedBytes& other) noexcept;

  void* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace detail

// The calls of a Trace, innermost first. Inlined calls have frames of their own.
class Frames {
 public:
  using value_type = Frame;
  using const_iterator = const Frame*;

  const Frame* data() const noexcept { return static_cast<const Frame*>(bytes_.data()); }
  std::size_t size() const noexcept { return bytes_.size() / sizeof(Frame); }
  bool empty() const noexcept { return size() == 0; }
  const Frame* begin() const noexcept { return data(); }
  const Frame* end() const noexcept { return data() + size(); }
  const Frame& operator[](std::size_t index) const noexcept { return data()[index]; }
  const Frame& front() const noexcept { return data()[0]; }
  const Frame& back() const noexcept { return data()[size() - 1]; }

 private:
  friend struct detail::Access;

  detail::SharedBytes bytes_;
};

// Text that was made without malloc. It is empty when memory is exhausted.
class String {
 public:
  const char* c_str() const noexcept {
    return bytes_.size() > 0 ? static_cast<const char*>(bytes_.data()) : "";
  }
  std::size_t size() const noexcept { return bytes_.size() > 0 ? bytes_.size() - 1 : 0; }
  std::string_view view() const noexcept { return {c_str(), size()}; }
  operator std::string_view() const noexcept { return view(); }

 private:
  friend struct detail::Access;

  detail::SharedBytes bytes_;
};

class CAIRN_EXPORT Trace {
 public:
  using value_type = std::uintptr_t;
  using const_iterator = const std::uintptr_t*;

  static constexpr std::size_t default_depth = 1'000'000;

  // The calling thread's stack, from the function that called this one. It leaves out the `skip`
  // innermost addresses and keeps at most `depth`; an inlined call has no address of its own.
  // It waits for no lock, and does not fault on a corrupt stack. Without memory it is empty.
  static Trace current(std::size_t skip = 0, std::size_t depth = default_depth) noexcept;

  // The same for a `ucontext_t`: a signal handler's third argument, or a suspended fiber's.
  static Trace from_context(const void* context, std::size_t skip = 0,
                            std::size_t depth = default_depth) noexcept;

  // From what `cairn_backtrace` stored, while the same libraries are still loaded.
  static Trace from_addresses(void* const* addresses, std::size_t count) noexcept;

  // Where an exception of any type was first thrown, or was given to `std::make_exception_ptr`: at
  // most 256 addresses. When that is not known it is empty, and `why_incomplete` says why.
  static Trace from_exception(const std::exception_ptr& exception) noexcept {
    // In libstdc++ and libc++ alike, that is the address of the thrown object.
    void* object = nullptr;
    __builtin_memcpy(&object, static_cast<const void*>(&exception), sizeof object);
    return from_thrown(object);
  }

  // The same for the exception that this thread is handling. Not for a signal handler.
  static Trace from_current_exception() noexcept {
    return from_exception(std::current_exception());
  }

  // The addresses, innermost first, as `cairn_backtrace` gives them.
  std::size_t size() const noexcept { return bytes_.size() / (2 * sizeof(std::uintptr_t)); }
  bool empty() const noexcept { return size() == 0; }
  const_iterator begin() const noexcept { return static_cast<const_iterator>(bytes_.data()); }
  const_iterator end() const noexcept { return begin() + size(); }
  std::uintptr_t operator[](std::size_t index) const noexcept { return begin()[index]; }

  // Empty when the trace reaches the thread's outermost frame. Otherwise, in words, why not.
  std::string_view why_incomplete() const noexcept { return why_incomplete_; }

  // At least one Frame for each address, from the files that were loaded when the trace was taken.
  // An address is read from its file once, and after that costs a look-up in a table.
  Frames resolve() const noexcept;

  // A line for each frame, as far as `main`, with recursion folded.
  String text(const Style& style = {}) const noexcept;

  // Writes `text` to a descriptor. False when it could not write all of it.
  bool print(int descriptor = 2, const Style& style = {}) const noexcept;

  // One line of build IDs and offsets, for `cairn symbolize --trace`. It reads no file.
  String raw() const noexcept;

  // Traces are equal when they have the same offsets in the same builds, wherever those were
  // loaded, and the hash is then the same in any process. Addresses in no module are all alike.
  std::uint64_t hash() const noexcept;
  friend bool operator==(const Trace& a, const Trace& b) noexcept { return a.compare(b) == 0; }
  friend bool operator!=(const Trace& a, const Trace& b) noexcept { return a.compare(b) != 0; }
  friend bool operator<(const Trace& a, const Trace& b) noexcept { return a.compare(b) < 0; }
  friend bool operator>(const Trace& a, const Trace& b) noexcept { return a.compare(b) > 0; }
  friend bool operator<=(const Trace& a, const Trace& b) noexcept { return a.compare(b) <= 0; }
  friend bool operator>=(const Trace& a, const Trace& b) noexcept { return a.compare(b) >= 0; }

 private:
  friend struct detail::Access;

  static Trace from_thrown(const void* object) noexcept;
  int compare(const Trace& other) const noexcept;

  detail::SharedBytes bytes_;  // The addresses, and then a word for each that names its module.
  std::string_view why_incomplete_;
};

// Templates, so that the library itself needs no streams and suits any C++ library.
template <typename Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                             const String& string) {
  return stream << std::basic_string_view<char, Traits>(string.c_str(), string.size());
}

template <typename Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                             const Trace& trace) {
  return stream << trace.text();
}

}  // namespace cairn

template <>
struct std::hash<cairn::Trace> {
  std::size_t operator()(const cairn::Trace& trace) const noexcept { return trace.hash(); }
};

#endif
