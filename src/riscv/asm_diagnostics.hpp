// Collects errors and warnings, which different stages find, to report them in the source's order.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "riscv/asm_rules.hpp"

namespace cairn::riscv::assembler {

// Thrown when nothing more should be assembled. The reason has been recorded.
struct GiveUp {};

class Diagnostics {
 public:
  void error(const Where& where, Mistake mistake);
  void warning(const Where& where, Mistake mistake);

  std::size_t error_count() const { return errors_; }
  std::size_t warning_count() const { return warnings_; }  // With those too many to keep.

  // Searching every name for each of very many errors would take time in their product.
  bool has_time_for_advice() const { return entries_.size() < 50; }

  std::vector<Diagnostic> finish(std::span<const SourceFile> files);

 private:
  struct Entry {
    Where where;
    Mistake mistake;
    bool is_error;
  };

  std::vector<Entry> entries_;
  std::size_t errors_ = 0;
  std::size_t warnings_ = 0;
};

// "did you mean 'loop'?", or nothing.
std::string did_you_mean(std::string_view wanted, std::span<const std::string_view> names);

}  // namespace cairn::riscv::assembler
