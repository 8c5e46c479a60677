// From a Trace to frames and text, for the public interface and for crash reports.
#pragma once

#include <cairn/trace.hpp>

#include <string_view>

#include "base/text.hpp"
#include "symbols/stack_text.hpp"

namespace cairn::runtime {

// A Style, once it is known where the text goes.
struct Look {
  symbols::StackStyle stack;
  bool (*keep)(const Frame&) = nullptr;
  bool has_names = true;  // Without them no file is read, and a frame is a module and an offset.

  static Look of(const Style& style, bool is_terminal);
};

// Appends the stack as far as `main`, and why it ends early if it does. False when a frame that it
// shows is in a module and has no line.
bool append_trace(Text& text, const Trace& trace, const Look& look, Arena& arena);

void append_raw(Text& text, const Trace& trace, Arena& arena);

String string_of(std::string_view text);

}  // namespace cairn::runtime
