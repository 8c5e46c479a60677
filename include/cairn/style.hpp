// How a stack is shown as text.
#ifndef CAIRN_STYLE_HPP
#define CAIRN_STYLE_HPP

#include <cairn/frame.hpp>

namespace cairn {

// Only a descriptor can be a terminal. Text for a string or a stream never counts as on one.
enum class When : unsigned char { never, on_terminal, always };

struct Style {
  When colour = When::on_terminal;  // `on_terminal` also needs NO_COLOR to be unset or empty.
  When source = When::on_terminal;  // Under each frame its line of source, if that can be read.

  // Shows only the frames for which this is true. It runs wherever the text is made, which for a
  // crash report is in a signal handler.
  bool (*keep)(const Frame& frame) = nullptr;
};

}  // namespace cairn

#endif
