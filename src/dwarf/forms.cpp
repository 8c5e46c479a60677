#include "dwarf/forms.hpp"

#include <initializer_list>

namespace cairn::dwarf {
namespace {

Value block_of(Form form, Bytes bytes) {
  return {.form = form, .number = bytes.size(), .data = bytes.data()};
}

}  // namespace

FormSizes::FormSizes(Encoding encoding) {
  using enum Form;
  const auto set = [this](std::uint8_t size, std::initializer_list<Form> forms) {
    for (const Form form : forms) sizes_[static_cast<std::size_t>(form)] = size;
  };
  sizes_.fill(varies);
  set(0, {flag_present, implicit_const});
  set(1, {data1, flag, ref1, strx1, addrx1});
  set(2, {data2, ref2, strx2, addrx2});
  set(3, {strx3, addrx3});
  set(4, {data4, ref4, ref_sup4, strx4, addrx4});
  set(8, {data8, ref8, ref_sup8, ref_sig8});
  set(16, {data16});
  set(encoding.address_size, {addr});
  set(encoding.offset_size, {strp, line_strp, strp_sup, sec_offset});
  set(encoding.version == 2 ? encoding.address_size : encoding.offset_size, {ref_addr});
}

Value FormSizes::read_irregular(Cursor& cursor, Form form) const {
  using enum Form;
  while (form == indirect) form = static_cast<Form>(cursor.uleb());
  switch (form) {
    case string: return block_of(form, as_bytes(cursor.c_string()));
    case block:
    case exprloc: return block_of(form, cursor.bytes(cursor.uleb()));
    case block1: return block_of(form, cursor.bytes(cursor.u8()));
    case block2: return block_of(form, cursor.bytes(cursor.u16()));
    case block4: return block_of(form, cursor.bytes(cursor.u32()));
    case data16: return block_of(form, cursor.bytes(16));
    case sdata: return {.form = form, .number = static_cast<std::uint64_t>(cursor.sleb())};
    case udata:
    case ref_udata:
    case strx:
    case addrx:
    case loclistx:
    case rnglistx:
    case gnu_addr_index:
    case gnu_str_index: return {.form = form, .number = cursor.uleb()};
    default: return {.form = form, .number = cursor.sized(of(form))};
  }
}

}  // namespace cairn::dwarf
