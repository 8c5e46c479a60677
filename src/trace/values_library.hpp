// Where the standard library's strings and vectors keep their contents. The names of the members
// are those of libstdc++ and libc++, which their ABIs have frozen.
#pragma once

#include <cstdint>
#include <optional>

#include "abi/types.hpp"

namespace cairn::trace {

struct Field {
  abi::TypeId type = abi::void_type;
  std::uint64_t offset = 0;
};

struct Container {
  enum class Form : std::uint8_t {
    counted,       // `first` points to the elements, and `second` is their number.
    bounded,       // `second` points just past them.
    bits,          // As `bounded`, for a vector<bool>; `third` counts the bits in the last word.
    short_string,  // As `counted` if the lowest bit is set; otherwise the text is in the object.
    wrapper,       // `first` is all there is to it.
    sized,         // `first` counts elements that lie in nodes, whose type DWARF does not link to.
  };

  Form form = Form::counted;
  bool is_text = false;
  Field first;
  Field second;
  Field third;
};

// Nothing for any other type.
std::optional<Container> as_container(const abi::Types& types, const abi::Type& type);

}  // namespace cairn::trace
