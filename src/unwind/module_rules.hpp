// The call frame information of one module, from wherever it has some: .eh_frame, with or without
// its index, and then .debug_frame, in the file itself or its debug file.
#pragma once

#include <cstdint>
#include <optional>

#include "dwarf/call_frames.hpp"
#include "object/module.hpp"
#include "object/section_data.hpp"

namespace cairn::unwind {

// How to leave the frame that is executing one address.
struct Rule {
  dwarf::RowSearch search = dwarf::RowSearch::absent;
  dwarf::FrameRow row;
  std::uint64_t bias = 0;
  bool is_guess = false;  // It was made from this frame's registers, and holds for it alone.
  bool is_rough = false;  // A guess whose CFA may be too low.
  bool has_kernel_registers = false;  // All of the caller's are at the CFA, as a signal left them.
};

// Reads each section on first use, so one thread uses it at a time. It may live in an arena.
class ModuleRules {
 public:
  // Both arguments must outlive the rules.
  ModuleRules(const object::Module& module, Arena& arena) : module_(&module), arena_(&arena) {}

  // For a run-time address in this module loaded at `bias`.
  Rule rule_at(std::uint64_t address, std::uint64_t bias);

  // Reads everything now. After this `rule_at` changes nothing, and threads may share it.
  void prepare();

 private:
  const dwarf::CallFrames& eh_frame();
  const dwarf::CallFrames& debug_frame();

  const object::Module* module_;
  Arena* arena_;
  std::optional<dwarf::CallFrames> eh_frame_;
  std::optional<dwarf::CallFrames> debug_frame_;
  object::SectionData debug_frame_data_;
};

}  // namespace cairn::unwind
