// What the runtime needs from the machine that it runs on. Each machine has one file,
// host_NAME.hpp, which gives these in the namespace `host`:
//
//   machine               its record for the unwinder
//   frame_record_floats   as in that record, but known when compiling
//   frame_record_below    how far below its frame pointer a frame saves its caller's
//   caller()              the caller's stack pointer, and where its frame pointer is saved
//   unsign(address)       a return address without any signature
//   frame_of(mcontext)    the registers of a `ucontext_t`
//
// and, as macros, the bodies of the two functions below.
#pragma once

#include <ucontext.h>

#include <cstdint>
#include <utility>

#include "unwind/walk.hpp"

#if defined(__x86_64__)
#include "runtime/host_x86_64.hpp"
#elif defined(__aarch64__)
#include "runtime/host_aarch64.hpp"
#elif defined(__riscv) && __riscv_xlen == 64
#include "runtime/host_riscv64.hpp"
#else
#error "Cairn runs on x86-64, AArch64 and RISC-V 64"
#endif

namespace cairn::runtime {

constexpr std::uint64_t word_size = sizeof(void*);

// Stores, by DWARF number, what its caller will have when it returns: the preserved registers, the
// stack pointer, and in the return address's column the program counter.
extern "C" void cairn_save_registers(std::uint64_t* registers);

// Runs `function(argument)` on the stack that ends at `top`. A walk from inside finds its way back.
extern "C" void cairn_call_on_stack(void* argument, void (*function)(void*), void* top);

}  // namespace cairn::runtime
