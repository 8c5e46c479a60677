#include "unwind/module_rules.hpp"

#include <elf.h>

#include <algorithm>

namespace cairn::unwind {
namespace {

using dwarf::CallFrames;

// From the first byte of code to the last. Sections are tighter, but a file need not have any.
AddressRange code_of(const object::ObjectFile& file) {
  AddressRange hull{.begin = UINT64_MAX, .end = 0};
  const auto include = [&hull](AddressRange part) {
    if (!part.empty()) hull = {std::min(hull.begin, part.begin), std::max(hull.end, part.end)};
  };
  for (const object::Section& section : file.sections) {
    if (section.executable) include(section.addresses);
  }
  if (!hull.empty()) return hull;
  for (const object::Segment& segment : file.segments) {
    if (segment.type == PT_LOAD && (segment.flags & PF_X) != 0) include(segment.addresses);
  }
  return hull;
}

CallFrames read_eh_frame(const object::ObjectFile& file, Arena& arena) {
  CallFrames::Section frames{.address_size = file.address_size};
  if (const object::Segment* segment = file.segment(PT_GNU_EH_FRAME)) {
    const CallFrames::Section header{.bytes = segment->stored,
                                     .address = segment->addresses.begin,
                                     .address_size = file.address_size};
    if (const auto address = CallFrames::frames_address(header)) {
      frames.address = *address;
      frames.bytes = file.loaded_from(*address);
      if (const auto with_header = CallFrames::with_header(frames, header)) return *with_header;
    }
  }
  // GCC links static programs without the header.
  if (const object::Section* section = file.section(".eh_frame")) {
    frames.address = section->addresses.begin;
    frames.bytes = section->stored;
  }
  return CallFrames::indexed(frames, code_of(file), arena);
}

}  // namespace

const CallFrames& ModuleRules::eh_frame() {
  if (!eh_frame_) eh_frame_ = read_eh_frame(module_->file, *arena_);
  return *eh_frame_;
}

const CallFrames& ModuleRules::debug_frame() {
  if (debug_frame_) return *debug_frame_;
  constexpr std::string_view name = ".debug_frame";
  const object::ObjectFile& file =
      module_->file.section(name) != nullptr ? module_->file : module_->dwarf_file();
  debug_frame_data_.open(file.section(name), file.path, *arena_);
  const CallFrames::Section frames{.bytes = debug_frame_data_.all(),
                                   .format = CallFrames::Format::debug_frame,
                                   .address_size = file.address_size};
  return debug_frame_.emplace(CallFrames::indexed(frames, code_of(file), *arena_));
}

void ModuleRules::prepare() {
  eh_frame();
  debug_frame();
}

Rule ModuleRules::rule_at(std::uint64_t address, std::uint64_t bias) {
  Rule rule{.bias = bias};
  rule.search = eh_frame().find_row(address - bias, rule.row);
  if (rule.search != dwarf::RowSearch::found) {
    const dwarf::RowSearch second = debug_frame().find_row(address - bias, rule.row);
    if (second != dwarf::RowSearch::absent) rule.search = second;
  }
  return rule;
}

}  // namespace cairn::unwind
