// A form says how an attribute's value is stored (DWARF 5, section 7.5.6). Many are an offset or
// an index into another section, which only the value's Unit can follow.
#pragma once

#include <array>
#include <cstdint>

#include "base/cursor.hpp"
#include "dwarf/constants.hpp"
#include "dwarf/encoding.hpp"

namespace cairn::dwarf {

struct Value {
  Form form = Form::none;              // `none` for an attribute that is absent.
  std::uint64_t number = 0;            // For a block or an inline string, its size.
  const std::uint8_t* data = nullptr;  // Of a block or an inline string.

  explicit operator bool() const { return form != Form::none; }
  Bytes block() const { return {data, data != nullptr ? number : 0}; }
};

// The sizes of the forms under one encoding.
class FormSizes {
 public:
  static constexpr std::uint8_t varies = 0xff;

  FormSizes() = default;
  explicit FormSizes(Encoding encoding);

  std::uint8_t of(Form form) const {
    const auto code = static_cast<std::size_t>(form);
    if (code < sizes_.size()) [[likely]] {
      return sizes_[code];
    }
    return form == Form::gnu_ref_alt || form == Form::gnu_strp_alt ? of(Form::strp) : varies;
  }

  // An unknown form fails the cursor, as nothing after it can be found.
  Value read(Cursor& cursor, Form form) const {
    const std::uint8_t size = of(form);
    switch (size) {
      case 0: return {.form = form, .number = 1};
      case 1: return {.form = form, .number = cursor.u8()};
      case 2: return {.form = form, .number = cursor.u16()};
      case 4: return {.form = form, .number = cursor.u32()};
      case 8: return {.form = form, .number = cursor.u64()};
      default: return read_irregular(cursor, form);
    }
  }

  void skip(Cursor& cursor, Form form) const {
    const std::uint8_t size = of(form);
    if (size == varies) {
      read_irregular(cursor, form);
    } else {
      cursor.skip(size);
    }
  }

 private:
  Value read_irregular(Cursor& cursor, Form form) const;

  std::array<std::uint8_t, static_cast<std::size_t>(Form::addrx4) + 1> sizes_{};
};

}  // namespace cairn::dwarf
