// The signatures of common C library functions, which a program's DWARF seldom has.
//
// A signature is the result's letter, a colon, and a letter for each parameter:
//
//   v void   c char   i int   u unsigned   l long   z size_t   d double   f float   D long double
//   p pointer   s string   % a format as printf takes, and its arguments   . further arguments
//
// Capitals say what the function fills, as a byte that it sets to what was there shows no change:
//
//   S a buffer that gets a string   B a buffer that gets N bytes   N a size   R a result that is N
//   Z a new block of zeros   M a block that the first argument's bytes were moved to
#pragma once

#include <string>
#include <string_view>

#include "abi/machine.hpp"
#include "abi/types.hpp"

namespace cairn::record {

// Empty for a function that is not in the table.
std::string_view prototype_of(std::string_view symbol);

// The letters of the arguments that a format takes, as far as that is sure.
std::string letters_for_format(std::string_view format);

// Appends the type that a letter stands for.
abi::TypeId add_type_for(char letter, const abi::Machine& machine, abi::Types& types);

}  // namespace cairn::record
