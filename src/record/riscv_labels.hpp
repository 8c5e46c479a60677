// Shows the labels of an assembly program's data as global variables. A label's type is that of the
// directive after it. `.space` has none, so there the first store decides.
#pragma once

#include <cstdint>
#include <map>

#include "record/functions.hpp"
#include "record/known_memory.hpp"
#include "riscv/image.hpp"

namespace cairn::record {

class DataLabels {
 public:
  // The arguments must outlive it.
  DataLabels(Journal& journal, FunctionCatalog& functions, KnownMemory& memory)
      : journal_(&journal), functions_(&functions), memory_(&memory) {}

  void place(const riscv::Image& image);

  // `size` is that of one element.
  void notice_store(std::uint64_t address, std::uint64_t size, bool is_real);

 private:
  struct Label {
    trace::VariableId variable = 0;
    AddressRange addresses;
  };

  void place(const Label& label, riscv::Element element);

  Journal* journal_;
  FunctionCatalog* functions_;
  KnownMemory* memory_;
  std::map<std::uint64_t, Label> untyped_;  // By its end.
};

}  // namespace cairn::record
