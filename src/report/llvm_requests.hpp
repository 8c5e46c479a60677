// One line of llvm-symbolizer's input: [CODE|DATA|FRAME] [[FILE:|BUILDID:]MODULE] ADDRESS
#pragma once

#include <cstdint>
#include <string_view>

#include "report/llvm_formats.hpp"

namespace cairn::report {

struct LlvmRequest {
  enum class Kind : std::uint8_t { code, data, frame };

  Kind kind = Kind::code;
  LlvmSubject subject;
  bool by_build_id = false;       // The module is one, in hex.
  std::string_view named = {};    // "SYMBOL+OFFSET", when there is no address.
  std::string_view mistake = {};  // Why the line is no request.
};

// `start` has the module, if the command line gave one. Without "0x", a number is decimal as in C
// unless `is_hex`.
LlvmRequest parse_llvm_request(std::string_view line, const LlvmRequest& start, bool is_hex);

// As C spells numbers. Nothing when `text` is anything else.
std::optional<std::uint64_t> parse_c_number(std::string_view text);

}  // namespace cairn::report
