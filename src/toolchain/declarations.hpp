// The functions that some C or C++ declares, with their types laid out for a target.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "abi/targets.hpp"

namespace cairn::toolchain {

enum class Language : std::uint8_t { c, cpp };

struct Declarations {
  std::string text;
  std::string header;                      // Instead of `text`: a path, or a name such as stdio.h.
  std::optional<std::string> header_text;  // When it has been read already.
  std::vector<std::string> functions;  // When empty, all that the text or the header itself has.
  std::optional<Language> language;    // When unset, C unless it parses only as C++.
  std::vector<std::string> flags;      // For clang.
  std::string variadic_types;          // Of what one call passes for the dots: "int, double".
};

// Throws a Failure, with clang's messages when the source does not parse. `notes` gets clang's
// warnings, and why any of a header's functions is left out.
abi::Prototypes read_declarations(const Declarations& declarations, const abi::Target& target,
                                  std::vector<std::string>& notes);

}  // namespace cairn::toolchain
