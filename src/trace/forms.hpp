// The short way to store a Call or Return, for traces without steps, which have millions of them.
//
// A function's calls differ only in their time, return address and values, and those differ little
// from one call to the next. So a chunk states the rest once, as a form. Each event of that form is
// then its tag, and for each of its 8-byte words the difference from the form's previous event in
// the chunk. A call's first word is its return address; each value starts a new word.
//
// The times are noise that would hide a loop's repeats from the compressor, so they stand apart, at
// the chunk's start.
#pragma once

#include <cstdint>
#include <vector>

#include "trace/format.hpp"

namespace cairn::trace {

struct Form {
  bool is_call = false;
  FunctionId function = 0;
  Arrival arrival = Arrival::call;
  bool has_reached = false;               // Each event ends with a list of extents.
  std::vector<std::uint32_t> sizes = {};  // Of the values.
};

// A form, and what a writer remembers of it.
class Series {
 public:
  explicit Series(Form form) : form_(std::move(form)) {
    if (form_.is_call) words_.push_back({});
    for (std::uint32_t left : form_.sizes) {
      for (; left >= 8; left -= 8) words_.push_back({});
      if (left > 0) words_.push_back({.mask = UINT64_MAX >> (64 - 8 * left)});
    }
  }

 private:
  friend class Writer;

  struct Word {
    std::uint64_t mask = UINT64_MAX;
    std::uint64_t last = 0;
  };

  std::uint64_t chunk_ = 0;
  std::uint64_t tag_ = 0;
  std::vector<Word> words_;
  Form form_;
};

namespace format {

inline constexpr std::uint32_t largest_form_value = 1024;

template <typename Coder>
void code(Coder& coder, Field<Coder, Form>& form) {
  coder.number(form.is_call, form.has_reached);
  coder.id(form.function, coder.counts.functions);
  coder.at_most(form.arrival, Arrival::earlier);
  for (auto& size : coder.elements(form.sizes)) coder.at_most(size, largest_form_value);
}

}  // namespace format
}  // namespace cairn::trace
