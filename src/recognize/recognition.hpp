// The calling convention of every function of an x86 or x86-64 file, from its code alone.
//
// discovery.hpp finds the functions. interpreter.hpp reads each one, callees first.
// propagation.hpp carries what callers and callees show of each other to a fixed point, and
// verdict.hpp matches the outcome to the table.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "flow/listing.hpp"
#include "recognize/discovery.hpp"
#include "recognize/facts.hpp"

namespace cairn::recognize {

struct Function {
  std::uint64_t address = 0;
  const abi::Convention* convention = nullptr;  // Null for a usercall, which fits no row.
  std::vector<std::string_view> also_fits = {};

  std::vector<Register> registers = {};  // In the order of the parameters.
  std::uint32_t stack_bytes = 0;         // Without shadow space. Of a variadic one, the named part.
  abi::Party cleanup = abi::Party::caller;
  std::vector<Register> results = {};  // The lowest part first.
  bool is_result_indirect = false;     // Its address is the first word on the stack.
  bool is_variadic = false;
  bool returns = true;
  bool is_lower_bound = false;  // It may take further arguments, which it does not use.

  Helper helper = Helper::none;
  bool is_part = false;
  std::optional<std::uint64_t> part_of = {};
  std::optional<std::uint64_t> thunk_to = {};  // A function, or an import's slot.

  std::vector<AddressRange> prologue = {};
  std::vector<AddressRange> epilogue = {};
  std::vector<Clue> clues = {};

  std::string_view convention_name() const {
    return convention != nullptr ? convention->name : "usercall";
  }
};

class Recognition {
 public:
  // `file` must outlive this. Throws a Failure when it is packed, .NET or for another machine.
  Recognition(const object::ObjectFile& file, const Starts& known_starts, const Progress& progress);

  // In order of address.
  std::span<const Function> functions() const { return functions_; }

  // The one that starts there, or else that holds it. Null when there is none.
  const Function* function_at(std::uint64_t address);

  // All of its code, the range of its entry first.
  std::vector<AddressRange> ranges_of(const Function& function);

  const flow::Code& code() const { return knowledge_.layout.code; }
  const flow::Imports& imports() const { return knowledge_.layout.imports; }
  const abi::Convention& usual_convention() const { return *knowledge_.rows.usual().convention; }
  abi::Platform platform() const { return knowledge_.rows.platform; }

 private:
  Knowledge knowledge_;
  std::vector<Function> functions_;
  flow::BodyReader reader_;
  Allowance allowance_;
};

}  // namespace cairn::recognize
