// A call stack that is cheap to take, and is turned into names and lines only when asked.
//
//   std::cerr << cairn::Trace::current();
//
// Except for `operator<<`, which is as safe as its stream, everything here may be called from any
// thread and in a signal handler, never calls malloc, throws nothing and leaves errno as it was.
// Traces and Frames never change, so threads may share them. Copying one copies a pointer.
#ifndef CAIRN_TRACE_HPP
#define CAIRN_TRACE_HPP

#include <cairn/export.h>
#include <cairn/frame.hpp>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string_view>

namespace cairn {
namespace detail {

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
  friend class Trace;

  detail::SharedBytes bytes_;
};

class CAIRN_EXPORT Trace {
 public:
  using value_type = std::uintptr_t;
  using const_iterator = const std::uintptr_t*;

  // The calling thread's stack, from the function that called this one. It leaves out the `skip`
  // innermost addresses and keeps at most `depth`; an inlined call has no address of its own.
  // It waits for no lock, and does not fault on a corrupt stack. Without memory it is empty.
  static Trace current(std::size_t skip = 0, std::size_t depth = 1'000'000) noexcept;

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
  Frames resolve() const noexcept { return resolve_first(size()); }

  // A line for each frame, as far as `main`, with recursion folded.
  friend CAIRN_EXPORT std::ostream& operator<<(std::ostream& stream, const Trace& trace);

 private:
  Frames resolve_first(std::size_t count) const noexcept;
  std::size_t count_through_main() const noexcept;

  detail::SharedBytes bytes_;  // The addresses, and then a word for each that names its module.
  std::string_view why_incomplete_;
};

}  // namespace cairn

#endif
