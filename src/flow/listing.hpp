// A function as people read it: its instructions as text, each with its source line and what it
// is for. Nothing in a listing depends on the machine; flow/lister.hpp makes those of x86.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.hpp"
#include "trace/catalog.hpp"

namespace cairn::flow {

struct ListedInstruction {
  std::uint64_t address = 0;
  std::uint32_t size = 0;  // The return address of a call is address + size.
  std::string text;

  // The innermost source line; empty and 0 when there is none.
  std::string_view file = {};
  std::uint32_t line = 0;
  std::string_view inlined = {};  // The inlined function that the line is in, if any.

  trace::Action action = trace::Action::other;
  trace::Part part = trace::Part::body;
  std::string_view stores = {};  // The register that it copies whole to memory: "rbp", "xmm0".
  bool stores_canary = false;

  std::optional<std::uint64_t> target = {};  // Of a direct call, jump or branch.
  std::string callee = {};  // What a call or tail call reaches, if known: "puts", not its stub.
  std::string note = {};    // Something to say beside it, such as the string that it points to.
};

struct Listing {
  std::string name;
  std::uint64_t address = 0;  // Where it is entered.

  // The one that holds `address` first; then others, such as GCC's ".cold" part.
  std::vector<AddressRange> ranges = {};
  std::vector<ListedInstruction> instructions = {};  // Range by range.
  std::string note = {};  // Something to say under its name, such as its convention.
};

}  // namespace cairn::flow
