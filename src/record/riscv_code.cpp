#include "record/riscv_code.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/failure.hpp"
#include "record/prototypes.hpp"
#include "riscv/listing.hpp"

namespace cairn::record {
namespace {

using riscv::Image;
using riscv::Returned;

// The psABI's "File Header": bits 1 and 2 of e_flags say how reals are passed.
const abi::Convention& convention_for_values(const Image& image) {
  const abi::Convention& widest = riscv::convention_of(image);
  if (image.elf == nullptr) return widest;
  const Bytes file = image.symbolizer()->module().file.bytes;
  const std::size_t flags_offset = image.xlen == riscv::Xlen::rv32 ? 36 : 48;
  constexpr std::array suffixes = {"", "f", "d", "d"};
  const std::string name = concatenate(widest.name.substr(0, widest.name.size() - 1),
                                       suffixes[file[flags_offset] >> 1 & 3]);
  return *abi::find_convention(widest.architecture, widest.platform, name);
}

// Where straight-line code from `address` ends, for code that no symbol covers.
std::uint64_t end_of_block(const Image& image, std::uint64_t address) {
  while (!image.bytes_from(address).empty()) {
    const riscv::Instruction instruction = decode(image.bytes_from(address), image.xlen);
    address += instruction.size;
    const bool leaves =
        definition(instruction.op).kind == riscv::Kind::jump && instruction.rd == riscv::reg::zero;
    if (leaves || instruction.op == riscv::Op::illegal) break;
  }
  return address;
}

std::string name_of(const Image& image, std::uint64_t entry) {
  const riscv::Symbol* symbol = image.symbol_at(entry);
  if (symbol == nullptr) {
    return entry == image.entry ? "top level" : concatenate("sub_", Hex{entry});
  }
  if (image.elf == nullptr || !symbol->name.starts_with("_Z")) return symbol->name;
  return std::string(image.frames_at(CodeAddress::instruction(entry)).back().function);
}

bool is_text_at(const riscv::Machine& machine, std::uint64_t address) {
  constexpr std::size_t shortest = 4, enough = 16;
  std::array<std::uint8_t, 1> letter{};
  for (std::size_t length = 0; length < enough; ++length) {
    if (!machine.peek(address + length, letter)) return false;
    if (letter[0] == 0) return length >= shortest;
    if ((letter[0] < ' ' || letter[0] > '~') && letter[0] != '\n' && letter[0] != '\t')
      return false;
  }
  return true;
}

}  // namespace

RiscvCode::RiscvCode(const riscv::Machine& machine, trace::Catalog& catalog,
                     std::vector<Pattern>& step_into)
    : machine_(&machine),
      image_(&machine.image()),
      catalog_(&catalog),
      functions_(catalog, no_modules_, convention_for_values(*image_)),
      uses_(*image_) {
  const bool is_stripped = image_->elf != nullptr && image_->symbols.empty();
  if (!is_stripped) {
    for (const flow::Listing& function : riscv::select_code(*image_, "").functions) {
      extents_[function.address] = function.ranges.front().end;
    }
  }
  module_.code.name = image_->path;
  module_.symbolizer = image_->symbolizer();
  if (image_->elf == nullptr) return;
  has_own_dwarf_ = image_->place_of(image_->main.value_or(image_->entry)).line != 0;
  has_c_library_ = image_->main && image_->find_symbol("exit") != nullptr;
  for (const CodePiece& piece : find_user_functions(module_, false, step_into)) {
    users_code_.push_back(piece.range);
  }
  std::ranges::sort(users_code_, {}, &AddressRange::begin);
}

bool RiscvCode::is_users(std::uint64_t entry, bool is_called_by_user) const {
  const auto after = std::ranges::upper_bound(users_code_, entry, {}, &AddressRange::begin);
  if (after != users_code_.begin() && after[-1].contains(entry)) return true;
  if (!has_c_library_) return true;
  if (has_own_dwarf_) return false;
  if (entry == image_->main || !is_called_by_user) return entry == image_->main;
  const std::string name = name_of(*image_, entry);
  return prototype_of(name).empty() && !name.starts_with('_') && !name.starts_with("std::");
}

bool RiscvCode::begins_function(std::uint64_t address) const {
  if (!extents_.contains(address)) return false;
  // People export the labels of loops too.
  const riscv::Symbol* symbol = image_->symbol_at(address);
  return symbol != nullptr && (symbol->is_function || symbol->is_called || address == image_->main);
}

flow::Listing RiscvCode::extent_from(std::uint64_t address, bool must_start_there) const {
  const auto after = extents_.upper_bound(address);
  if (after == extents_.begin() || std::prev(after)->second <= address) {
    return {.name = {}, .address = address, .ranges = {{address, end_of_block(*image_, address)}}};
  }
  const std::uint64_t start = must_start_there ? address : std::prev(after)->first;
  return {.name = {}, .address = start, .ranges = {{start, std::prev(after)->second}}};
}

trace::Function RiscvCode::list(const flow::Listing& extent) {
  const auto [known, is_new] = listed_.try_emplace(extent.address);
  if (!is_new) return known->second;
  std::vector<trace::Instruction>& all = catalog_->instructions;
  const auto first = static_cast<trace::InstructionId>(all.size());
  for (const flow::ListedInstruction& listed : riscv::list(*image_, extent).instructions) {
    sites_[listed.address] = {.id = static_cast<trace::InstructionId>(all.size())};
    all.push_back(functions_.instruction(listed));
  }
  return known->second = {.name = name_of(*image_, extent.address),
                          .module = image_->path,
                          .address = extent.address,
                          .location = first < all.size() ? all[first].location : trace::Location(),
                          .first_instruction = first,
                          .instruction_count = static_cast<std::uint32_t>(all.size() - first)};
}

RiscvCode::Site RiscvCode::site_at(std::uint64_t address, const riscv::Instruction& instruction) {
  if (!sites_.contains(address)) list(extent_from(address, false));
  const auto [site, is_new] = sites_.try_emplace(address);
  if (!is_new) return site->second;
  site->second.id = static_cast<trace::InstructionId>(catalog_->instructions.size());
  catalog_->instructions.push_back(
      {.address = address, .size = instruction.size, .text = text_of(instruction, address)});
  return site->second;
}

// The letters are those of record/prototypes.hpp.
char RiscvCode::type_letter_for(abi::Register number) const {
  constexpr std::uint64_t lowest_pointer = 0x10000;
  const std::uint64_t value = machine_->peek(number);
  if (number >= riscv::reg::first_float) return value >> 32 == UINT32_MAX ? 'f' : 'd';
  std::array<std::uint8_t, 1> target{};
  const bool may_point = value >= lowest_pointer && value <= INT32_MAX;
  if (!may_point || !machine_->peek(value, target)) return 'l';
  return is_text_at(*machine_, value) ? 's' : 'p';
}

abi::Signature RiscvCode::signature_from_code(std::uint64_t entry,
                                              std::vector<abi::Register>& registers) {
  constexpr std::string_view result_letters = "vlfd";
  const riscv::RegisterUse use = uses_.of(entry);
  abi::Signature signature{
      .result = functions_.type_for(result_letters[static_cast<std::size_t>(use.gives)])};
  for (riscv::RegisterSet rest = use.takes; rest != 0; rest &= rest - 1) {
    const auto number = static_cast<abi::Register>(std::countr_zero(rest));
    registers.push_back(number);
    signature.parameters.push_back({.name = std::string(riscv::register_name(number)),
                                    .type = functions_.type_for(type_letter_for(number))});
  }
  return signature;
}

const UserFunction& RiscvCode::user_function(std::uint64_t entry) {
  const auto [known, is_new] = user_functions_.try_emplace(entry);
  UserFunction& function = known->second;
  if (!is_new) return function;
  const trace::Function listed = list(extent_from(entry, true));
  for (std::uint32_t index = 0; index < listed.instruction_count; ++index) {
    sites_[catalog_->instructions[listed.first_instruction + index].address].function = &function;
  }

  function.module = &module_;
  if (image_->elf != nullptr) {
    const std::span<const dwarf::Call> calls = module_.symbolizer->calls_at(entry);
    const dwarf::Entry described = calls.empty() ? dwarf::Entry() : calls.back().entry();
    if (described && described.unit().language != dwarf::Language::assembly) {
      function.entry = described;
      function.callee = &functions_.add(module_, listed);
      return function;
    }
  }
  // Nobody passes the top level anything, or takes its result.
  const bool is_top_level = image_->platform != riscv::Platform::gnu &&
                            (entry == image_->entry || machine_->call_stack().size() == 1);
  std::vector<abi::Register> registers;
  const abi::Signature signature =
      is_top_level ? abi::Signature() : signature_from_code(entry, registers);
  function.callee = &functions_.add(listed, signature, registers);
  return function;
}

const Callee& RiscvCode::library_function(std::uint64_t entry, abi::RegisterFile& registers,
                                          Memory& memory) {
  const Callee& callee = functions_.holding(entry, &module_);
  // A format's letters do not tell `long long` from `long`.
  const bool is_wide = image_->xlen == riscv::Xlen::rv64;
  return is_wide ? *functions_.with_format(callee, registers, memory) : callee;
}

}  // namespace cairn::record
