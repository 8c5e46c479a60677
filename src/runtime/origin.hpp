// What a Trace keeps beside each address, so that it can be resolved whatever is loaded later.
#pragma once

#include <cairn/trace.hpp>

#include <cstdint>

#include "base/address.hpp"
#include "runtime/modules.hpp"

namespace cairn::runtime {

class Origin {
 public:
  Origin(const LoadedModule* module, CodeAddress address)
      : word_(reinterpret_cast<std::uintptr_t>(module) | (address.is_return_address() ? 0 : 1)) {}

  static const Origin& of(const Trace& trace, std::size_t index) {
    return reinterpret_cast<const Origin*>(trace.end())[index];
  }

  // Null when the address was in no module.
  const LoadedModule* module() const {
    return reinterpret_cast<const LoadedModule*>(word_ & ~std::uintptr_t{1});
  }

  CodeAddress code_address(std::uint64_t value) const {
    return (word_ & 1) != 0 ? CodeAddress::instruction(value) : CodeAddress::return_address(value);
  }

 private:
  std::uintptr_t word_;
};

}  // namespace cairn::runtime
