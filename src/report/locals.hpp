// The parameters and local variables of each frame of a stopped program, or of a core file.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "process/stacks.hpp"

namespace cairn::report {

// Fills in each thread's `locals`. `stacks` is `resolve_stacks(walked)`.
void add_locals(process::Stacks& stacks, const std::vector<process::WalkedStack>& walked,
                process::Modules& modules, Memory& memory);

// For each frame, lines of "name = value". Empty when no frame has any.
std::vector<std::string_view> lines_of_locals(const process::ThreadStack& thread, bool colour,
                                              Arena& arena);

// An array of objects.
void append_json(Text& json, std::span<const process::Local> locals);

}  // namespace cairn::report
