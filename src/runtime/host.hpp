// What the runtime needs from the machine that it runs on. Each machine has one file,
// host_NAME.cpp.
#pragma once

#include <cstdint>

#include "unwind/machine.hpp"

namespace cairn::runtime {

extern const unwind::Machine& host;

constexpr std::uint64_t word_size = sizeof(void*);

// Stores, by DWARF number, what its caller will have when it returns: the preserved registers, the
// stack pointer, and in the return address's column the program counter.
extern "C" void cairn_save_registers(std::uint64_t* registers);

// Runs `function(argument)` on the stack that ends at `top`. A walk from inside finds its way back.
extern "C" void cairn_call_on_stack(void* argument, void (*function)(void*), void* top);

}  // namespace cairn::runtime
