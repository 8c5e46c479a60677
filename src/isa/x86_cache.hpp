// Decodes many instructions quickly, by remembering recent ones. Compilers repeat themselves:
// most of a program's instructions are a few thousand, over and over.
#pragma once

#include <cstdint>
#include <vector>

#include "isa/x86.hpp"

namespace cairn::isa::x86 {

class DecodeCache {
 public:
  explicit DecodeCache(Mode mode) : mode_(mode) {}

  // As `x86::decode`, but null for what is no instruction. Valid until the next call.
  const Instruction* decode(Bytes code, std::uint64_t address);

 private:
  // An instruction's bytes, padded with zeros. A direct call or jump's distance is left out.
  struct Key {
    std::uint64_t low = 0;
    std::uint64_t high = 0;
    bool operator==(const Key&) const = default;
  };

  struct Entry {
    Key key;
    Instruction instruction;
  };

  static Key key_of(const std::uint8_t* code, unsigned size);
  Entry& entry_for(Key key);
  void move_to(Instruction& instruction, const std::uint8_t* code, std::uint64_t address) const;

  Mode mode_;
  std::vector<Entry> entries_;
  std::vector<std::uint8_t> sizes_;  // Of the last instruction that began with the same bytes.
  std::optional<Instruction> uncached_;
};

}  // namespace cairn::isa::x86
