// One call in a resolved stack.
#ifndef CAIRN_FRAME_HPP
#define CAIRN_FRAME_HPP

#include <cstdint>
#include <string_view>

namespace cairn {

// What is unknown is empty or 0. In the frames of a Trace, the text lives until the process ends
// and has a NUL after it, so a Frame may be copied, kept and read from any thread.
struct Frame {
  // Where the frame is executing. For a caller, that is its return address, unadjusted.
  std::uint64_t address = 0;

  // The same place as `cairn symbolize` counts it: the address less the module's load bias.
  std::uint64_t file_address = 0;

  std::string_view function;   // Qualified, without parameters: "geometry::Circle::area".
  std::string_view signature;  // "geometry::Circle::area(int) const"; in C, the same as `function`.
  std::string_view symbol;     // As the linker knows it: "_ZNK8geometry6Circle4areaEi".
  std::string_view module;     // The path of the program or library.

  // For a caller, the place of its call.
  std::string_view file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;

  // The compiler copied this function into the next frame's, so the two share an address.
  bool inlined = false;
};

}  // namespace cairn

#endif
