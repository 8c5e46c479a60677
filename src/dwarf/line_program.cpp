#include "dwarf/line_program.hpp"

namespace cairn::dwarf {

std::optional<LineProgram> LineProgram::read(const Unit& unit) {
  if (!unit.line_offset) return {};
  object::SectionData& section = unit.sections->line;
  auto [body, offset_size] = record_at(section, *unit.line_offset);

  LineProgram program;
  program.unit_ = &unit;
  const std::uint16_t version = body.u16();
  program.encoding_ = {
      .version = version, .address_size = unit.encoding.address_size, .offset_size = offset_size};
  if (version >= 5) body.skip(2);  // The sizes of an address and of a segment selector.
  Cursor header = body.split(body.sized(offset_size));
  program.instruction_size_ = header.u8();
  if (version >= 4) header.skip(1);  // Operations in an instruction, for VLIW machines.
  program.statements_by_default_ = header.u8() != 0;
  program.line_base_ = static_cast<std::uint32_t>(std::int32_t{header.read<std::int8_t>()});
  program.line_range_ = header.u8();
  program.opcode_base_ = header.u8();
  program.operand_counts_ = header.bytes(program.opcode_base_ - std::uint64_t{1});
  if (header.failed() || version < 2 || version > 5 || program.line_range_ == 0) {
    unit.report_damage(section, *unit.line_offset);
    return {};
  }

  const std::uint64_t end = body.offset() + body.remaining();
  program.reciprocal_ = 0x10000U / program.line_range_ + 1;
  program.file_lists_ = header;
  program.first_instruction_ = body.offset();
  program.bytes_ = section.part(*unit.line_offset, end - *unit.line_offset).first(end);
  return program;
}

}  // namespace cairn::dwarf
