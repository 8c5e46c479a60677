// What the kernel says is mapped in this process (proc(5), /proc/PID/maps). Each question reads
// that file, which takes tens of microseconds.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/address.hpp"

namespace cairn::runtime {

// Remembers a yes for a while, as code made at run time is on the stack again and again.
bool is_mapped_executable(std::uint64_t address);

// The lowest writable mapping that holds `address` or lies above it. Empty when none is known.
AddressRange writable_mapping_from(std::uint64_t address);

// The absolute path of the file mapped at `address`, kept for ever. Empty when it is not known.
std::string_view mapped_path(std::uint64_t address);

}  // namespace cairn::runtime
