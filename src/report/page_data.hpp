// The data inside a page: a stream of records, compressed with gzip, which browsers can undo, and
// written in base64, so that no text of the user's is ever parsed as HTML. viewer/page/records.js
// reads it.
//
// A record is a tag and its fields. A number is an unsigned LEB128, and a text is its size and its
// bytes. Repeated texts are simply repeated: the compressor finds them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct isal_zstream;

namespace cairn::report {

// An id that may be `none` is written plus one. Things are numbered in the order of their records.
enum class Record : std::uint8_t {
  about,          // title, what it shows, clock, stack pointer?, frame pointer?, ending, ended well
  register_info,  // name, role, saver
  source,         // path, text
  function,       // name, first instruction, instruction count
  instruction,    // address as text, text, source?, line, is a call, part
  slot_label,     // text
  zone_label,     // text

  step,          // thread, instruction?, frame after it, sentence; the rest follow their step
  assignment,    // thread, register, value
  frame_begins,  // caller, thread, function?, is stepped, call
  frame_ends,    // frame, has returned, result
  slot_begins,   // frame?, kind, zone, address, size, where, name, type
  slot_reading,  // age, condition, value, remark, count, (target, frame, is dead, slot?)...
  slot_ends,     // age, which counts back from the latest slot
  store,         // address, size, kind, bytes
  output,        // text
  note,          // is a finding, rule, text

  span,    // thread, depth, function, start, end, calls gathered, arguments
  totals,  // function, calls, self, total
};

class PageData {
 public:
  // Appends to `page`.
  explicit PageData(std::string& page);
  ~PageData();

  template <typename... Fields>
  void record(Record tag, const Fields&... fields) {
    constexpr std::size_t worth_compressing = 256 << 10;
    if (plain_.size() >= worth_compressing) compress(false);
    more(tag, fields...);
  }

  // Adds to the latest record.
  template <typename... Fields>
  void more(const Fields&... fields) {
    (put(fields), ...);
  }

  void finish() { compress(true); }

 private:
  template <typename Field>
  void put(const Field& field) {
    if constexpr (std::is_convertible_v<Field, std::string_view>) {
      const std::string_view text = field;
      put_number(text.size());
      plain_ += text;
    } else {
      put_number(static_cast<std::uint64_t>(field));
    }
  }

  void put_number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) plain_ += static_cast<char>(value | 0x80);
    plain_ += static_cast<char>(value);
  }

  void compress(bool is_last);
  void encode(bool is_last);

  std::string* page_;
  std::string plain_;
  std::string compressed_;
  std::string workspace_;
  std::unique_ptr<isal_zstream> stream_;
};

}  // namespace cairn::report
