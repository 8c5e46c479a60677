// What a Trace keeps beside each address, so that it can be resolved whatever is loaded later.
#pragma once

#include <cairn/trace.hpp>

#include <cstdint>

#include "base/address.hpp"
#include "runtime/modules.hpp"

namespace cairn::detail {

// How the library fills in its public types.
struct Access {
  static SharedBytes& bytes(auto& object) { return object.bytes_; }
  static std::string_view& why_incomplete(Trace& trace) { return trace.why_incomplete_; }
};

}  // namespace cairn::detail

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

  // As its module's file counts it. An address in no module stays as it is.
  CodeAddress file_address(std::uint64_t value) const {
    return code_address(value - (module() != nullptr ? module()->bias : 0));
  }

 private:
  std::uintptr_t word_;
};

}  // namespace cairn::runtime
