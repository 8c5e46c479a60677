// Where RARS puts things in memory. Assembly in GNU's dialect is laid out in the same way.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/address.hpp"

namespace cairn::riscv {

struct Layout {
  std::string_view name;  // As RARS's `mc` option spells it.

  // What a program may use. All but the text is zero at first. In the compact layouts the data
  // and the stack are the same addresses.
  AddressRange text;
  AddressRange data;  // With the heap.
  AddressRange stack;
  AddressRange devices;

  std::uint32_t extern_base;
  std::uint32_t data_base;
  std::uint32_t heap_base;
  std::uint32_t global_pointer;
  std::uint32_t stack_pointer;
  std::uint32_t stack_base;  // The highest word, where the program's arguments end.
};

// clang-format off
inline constexpr Layout layouts[] = {
    {.name = "Default",
     .text = {0x00400000, 0x00800000}, .data = {0x10000000, 0x10400000},
     .stack = {0x7fc00000, 0x80000000}, .devices = {0xffff0000, 0x100000000},
     .extern_base = 0x10000000, .data_base = 0x10010000, .heap_base = 0x10040000,
     .global_pointer = 0x10008000, .stack_pointer = 0x7fffeffc, .stack_base = 0x7ffffffc},
    {.name = "CompactDataAtZero",
     .text = {0x3000, 0x3ffc}, .data = {0, 0x2fff},
     .stack = {0x2000, 0x3000}, .devices = {0x7f00, 0x7fff},
     .extern_base = 0x1000, .data_base = 0, .heap_base = 0x2000,
     .global_pointer = 0x1800, .stack_pointer = 0x2ffc, .stack_base = 0x2ffc},
    {.name = "CompactTextAtZero",
     .text = {0, 0xffc}, .data = {0x1000, 0x3fff},
     .stack = {0x3000, 0x4000}, .devices = {0x7f00, 0x7fff},
     .extern_base = 0x1000, .data_base = 0x2000, .heap_base = 0x3000,
     .global_pointer = 0x1800, .stack_pointer = 0x3ffc, .stack_base = 0x3ffc},
};
// clang-format on

}  // namespace cairn::riscv
