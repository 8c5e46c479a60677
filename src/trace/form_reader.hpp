// Reads the forms of one chunk, and the events that have them (trace/forms.hpp).
#pragma once

#include <cstdint>
#include <vector>

#include "trace/decoder.hpp"
#include "trace/forms.hpp"

namespace cairn::trace::format {

class FormReader {
 public:
  void start_chunk() {
    count_ = word_count_ = 0;
    times_ = {};
  }

  void read_times(Decoder& decoder) { times_ = decoder.cursor.split(decoder.cursor.uleb()); }

  void define(Decoder& decoder) {
    if (count_ == known_.size()) known_.emplace_back();
    auto& [form, words, contents] = known_[count_++];
    code(decoder, form);
    std::size_t count = form.is_call ? 1 : 0;
    for (const std::uint32_t size : form.sizes) count += words_in(size);
    decoder.require((word_count_ += count) <= largest_chunk / 8);
    if (decoder.cursor.failed()) return;

    words.assign(count, 0);
    contents.clear();
    const std::uint64_t* next = words.data() + (form.is_call ? 1 : 0);
    for (const std::uint32_t size : form.sizes) {
      contents.emplace_back(reinterpret_cast<const std::uint8_t*>(next), size);
      next += words_in(size);
    }
  }

  void read(Decoder& decoder, std::uint64_t tag, Event& event) {
    if (tag - first_form_tag >= count_) return decoder.require(false);
    auto& [form, words, contents] = known_[tag - first_form_tag];
    const std::uint64_t time = Decoder::step_from(decoder.previous.time, times_.uleb());
    decoder.require(!times_.failed());
    for (std::uint64_t& word : words) decoder.difference(word, word);
    Values values{.contents = contents};
    if (form.has_reached) code_list(decoder, values.reached);
    if (form.is_call) {
      event = Call{form.function, form.arrival, words.front(), time, values};
    } else {
      event = Return{time, values};
    }
  }

 private:
  struct Known {
    Form form;
    std::vector<std::uint64_t> words;
    std::vector<Bytes> contents;  // In `words`.
  };

  static std::size_t words_in(std::size_t size) { return (size + 7) / 8; }

  std::vector<Known> known_;  // Those from `count_` on are kept only for their memory.
  std::size_t count_ = 0;
  std::size_t word_count_ = 0;
  Cursor times_;
};

}  // namespace cairn::trace::format
