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

#include "trace/encoder.hpp"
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
    longest_ = format::Encoder::longest_number * (1 + words_.size());
  }

 private:
  friend class Burst;
  friend class Writer;

  struct Word {
    std::uint64_t mask = UINT64_MAX;
    std::uint64_t last = 0;
  };

  std::uint64_t chunk_ = 0;
  std::uint64_t tag_ = 0;
  std::size_t longest_ = 0;  // Of an event, in bytes.
  std::vector<Word> words_;
  Form form_;
};

// A writer's place in its chunk, lent to a loop that has many events of one thread. It is meant to
// be a local variable, and so to stay in registers.
class Burst {
 public:
  // False when the chunk lacks the form, or the burst is full. The writer then takes the event.
  bool takes(const Series& series) const {
    return series.chunk_ == chunk_ && series.longest_ <= static_cast<std::size_t>(end_ - next_);
  }

  // As Writer::write, but for the extents.
  void put(Series& series, std::uint64_t time, const std::uint64_t* words) {
    using format::Encoder;
    next_time_ = Encoder::put_number(next_time_, Encoder::step_to(time, time_));
    next_ = Encoder::put_number(next_, series.tag_);
    for (Series::Word& word : series.words_) {
      next_ = Encoder::put_number(next_, Encoder::step_to(*words++ & word.mask, word.last));
    }
  }

 private:
  friend class Writer;

  std::uint64_t chunk_ = 0;
  std::uint8_t* next_ = nullptr;
  std::uint8_t* end_ = nullptr;
  std::uint8_t* next_time_ = nullptr;
  std::uint64_t time_ = 0;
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
