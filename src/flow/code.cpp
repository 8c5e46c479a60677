#include "flow/code.hpp"

#include <elf.h>

#include <algorithm>

#include "flow/lister.hpp"

namespace cairn::flow {

using namespace isa::x86;

Code::Code(const object::ObjectFile& file) : file_(&file), mode_(x86_mode_of(file)) {
  const auto add = [&](std::uint64_t address, Bytes bytes, std::string_view name) {
    const AddressRange range{address, address + bytes.size()};
    if (!range.empty()) regions_.push_back({.addresses = range, .bytes = bytes, .name = name});
  };
  for (const object::Section& section : file.sections) {
    if (section.executable) add(section.addresses.begin, section.stored, section.name);
  }
  // The loader reads only segments, so an ELF file's sections may be missing or false.
  const auto holds_entry = [&](const Region& it) { return it.addresses.contains(file.entry); };
  if (regions_.empty() || (file.entry != 0 && std::ranges::none_of(regions_, holds_entry))) {
    regions_.clear();
    for (const object::Segment& segment : file.segments) {
      if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0) continue;
      add(segment.addresses.begin, segment.stored, "");
    }
  }
  const auto keep_apart = [&](auto begin_of) {
    std::ranges::sort(regions_, {},
                      [&](const Region& it) { return std::pair(begin_of(it), ~it.bytes.size()); });
    std::uint64_t end = 0;
    std::erase_if(regions_, [&](const Region& region) {
      if (begin_of(region) < end) return true;
      end = begin_of(region) + region.bytes.size();
      return false;
    });
  };
  keep_apart([](const Region& it) { return std::bit_cast<std::uint64_t>(it.bytes.data()); });
  keep_apart([](const Region& it) { return it.addresses.begin; });
  for (Region& region : regions_) {
    region.position = std::exchange(size_, size_ + region.bytes.size());
    if (region.bytes.size() > regions_[largest_].bytes.size()) largest_ = &region - regions_.data();
  }
}

const Code::Region* Code::search(std::uint64_t address) const {
  const auto found = std::ranges::upper_bound(regions_, address, {},
                                              [](const Region& it) { return it.addresses.end; });
  return found != regions_.end() && found->addresses.contains(address) ? &*found : nullptr;
}

bool is_padding(const Instruction& instruction) {
  const Operand& to = instruction.operands[0];
  const Operand& from = instruction.operands[1];
  // In 64-bit code, a write to a 32-bit register clears the rest.
  const bool is_whole =
      to.kind == Operand::Kind::in_register && to.size == instruction.address_size;
  switch (instruction.operation) {
    case Operation::nothing: return true;
    case Operation::move: return is_whole && from.is(to.base);
    case Operation::load_address:
      return is_whole && from.base == to.base && from.index == Register::none && from.value == 0;
    default: return false;
  }
}

}  // namespace cairn::flow
