// Why a program stopped, and its threads' stacks, as text or JSON.
#pragma once

#include <optional>

#include "base/text.hpp"
#include "process/run_to_stop.hpp"
#include "symbols/stack_text.hpp"

namespace cairn::report {

// One sentence, such as "Stopped by SIGABRT: the program called abort".
std::string headline(const process::Stop& stop, const std::optional<process::Goal>& goal);

// `headline`, then each stack once, with the threads that have it and recursion folded.
void append_stacks(Text& text, std::string_view headline, const process::Stop& stop,
                   const symbols::StackStyle& style, Arena& arena);

// One line, with every frame.
void append_json(Text& json, const process::Stop& stop);

}  // namespace cairn::report
