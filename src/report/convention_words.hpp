// The words for a recognised convention, which the table, the explanation, JSON and the notes of a
// listing all share.
#pragma once

#include <string>
#include <string_view>

#include "recognize/recognition.hpp"

namespace cairn::report {

class ConventionWords {
 public:
  explicit ConventionWords(const recognize::Recognition& recognition)
      : code_(&recognition.code()) {}

  // "ecx", "xmm0", "st0".
  std::string_view name_of(isa::x86::Register which) const;

  // "ecx, edx", and "edx:eax". Empty when there is none.
  std::string registers_of(const recognize::Function& function) const;
  std::string result_of(const recognize::Function& function) const;

  // "variadic", "never returns" and the like.
  std::vector<std::string> remarks_on(const recognize::Function& function) const;

  // "fastcall: arguments in ecx, edx and 12 bytes of stack, which the callee removes; result in
  // eax"
  std::string summary_of(const recognize::Function& function) const;

  // What the instruction shows, for someone who is learning to see it.
  std::string meaning_of(const recognize::Clue& clue, const recognize::Function& function) const;

  // Its instruction, or for an entry of a table, the pointer.
  std::string text_of(const recognize::Clue& clue, const recognize::Function& function,
                      const isa::x86::Namer& namer) const;

 private:
  std::string as_arguments(std::uint32_t bytes) const;

  const flow::Code* code_;
};

// "sub_401000", as IDA would call it.
std::string made_up_name(std::uint64_t address);

std::string_view name_of(abi::Party party);

}  // namespace cairn::report
