// Recognised functions as a C header, which is what IDA and Ghidra import.
//
// Code shows where arguments travel, not their types. So each gets the plainest type that a
// compiler would put in that place.
#pragma once

#include <string>
#include <string_view>

#include "report/conventions.hpp"

namespace cairn::report {

// "int __usercall f@<eax>(int a1@<esi>, int a2)". IDA says __userpurge when the callee pops.
std::string usercall_prototype(const recognize::Recognition& recognition,
                               const recognize::Function& function, std::string_view name);

void print_declarations(const Conventions& conventions, Destination& output);

}  // namespace cairn::report
