#include "flow/imports.hpp"

#include <elf.h>

#include <algorithm>

#include "isa/x86.hpp"
#include "object/elf_relocations.hpp"
#include "object/pe_tables.hpp"

namespace cairn::flow {

namespace x86 = isa::x86;

Imports::Imports(const object::ObjectFile& file) : file_(&file) {
  Arena arena;
  for (const object::PeImport& each : object::pe_imports(file, arena)) {
    imports_.push_back(
        {.slot = each.slot, .name = each.name, .library = each.library, .ordinal = each.ordinal});
  }
  static_assert(R_386_GLOB_DAT == R_X86_64_GLOB_DAT && R_386_JMP_SLOT == R_X86_64_JUMP_SLOT);
  const std::uint32_t resolved = file.machine == EM_386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE;
  for (const object::Relocation& each : object::elf_relocations(file, arena)) {
    if (each.type == resolved) {
      imports_.push_back({.slot = each.place, .name = {}, .resolver = each.value});
    } else if (each.type == R_X86_64_GLOB_DAT || each.type == R_X86_64_JUMP_SLOT) {
      imports_.push_back({.slot = each.place, .name = each.symbol, .definition = each.value});
    }
  }
  std::ranges::sort(imports_, {}, &Import::slot);

  if (file.machine != EM_386) return;
  table_address_ = object::dynamic_entry(file, DT_PLTGOT);
  for (const std::string_view name : {".got.plt", ".got"}) {
    const object::Section* table = file.section(name);
    if (table_address_ == 0 && table != nullptr) table_address_ = table->addresses.begin;
  }
}

const Import* Imports::at_slot(std::uint64_t address) const {
  const auto found = std::ranges::lower_bound(imports_, address, {}, &Import::slot);
  return found != imports_.end() && found->slot == address ? &*found : nullptr;
}

const Import* Imports::at_stub(std::uint64_t address) const {
  const x86::Mode mode = file_->machine == EM_386 ? x86::Mode::bits32 : x86::Mode::bits64;
  // Before its jump a stub may have an endbr64, and mold's loads the number of the relocation.
  for (int passed = 0; passed < 3; ++passed) {
    const auto instruction = x86::decode(file_->loaded_from(address), address, mode);
    if (!instruction) return nullptr;
    const x86::Operand& operand = instruction->operands[0];
    if (instruction->operation == x86::Operation::jump) {
      if (operand.is_absolute()) return at_slot(operand.value);
      const bool is_in_table = table_address_ != 0 && operand.kind == x86::Operand::Kind::memory &&
                               operand.base == x86::Register::rbx &&
                               operand.index == x86::Register::none;
      return is_in_table ? at_slot(table_address_ + operand.value) : nullptr;
    }
    if (instruction->operation != x86::Operation::nothing && !operand.is(x86::Register::r11)) break;
    address = instruction->end();
  }
  return nullptr;
}

}  // namespace cairn::flow
