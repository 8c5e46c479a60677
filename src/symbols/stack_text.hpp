// A stack as text, with recursion folded. The library and the command print through this alone.
#pragma once

#include <cairn/frame.hpp>

#include <functional>
#include <span>
#include <string_view>

#include "base/text.hpp"

namespace cairn::symbols {

struct StackStyle {
  bool colour = false;
  bool source = false;      // Show each frame's line of source, when its file can be read.
  std::string_view folder;  // Paths inside this folder are shown relative to it.

  // Whole lines to go under each frame, or none at all. They tell one round of a recursion from
  // the next, so a short stack that has them is not folded.
  std::span<const std::string_view> details = {};

  std::size_t first_number = 0;  // Of the first frame, when it continues an earlier list.

  // Gives the path of a copy of a frame's source, or nothing, when its own file cannot be read.
  std::function<std::string_view(const Frame&)> find_source = {};
};

// `frames` without those outside `main`: the C library's start-up code, which no one asked about.
std::span<const Frame> up_to_main(std::span<const Frame> frames);

// Line `number` of `source` without the space around it. Empty when there is no such line.
std::string_view trimmed_line(std::string_view source, std::uint32_t number);

// Appends `frames`, innermost first. `arena` is for working memory and source files.
void append_stack(Text& text, std::span<const Frame> frames, const StackStyle& style, Arena& arena);

}  // namespace cairn::symbols
