// From an address in a loaded module to its frames. Every answer is kept for the life of the
// process, in a table that is read without a lock.
#pragma once

#include <cairn/frame.hpp>

#include <span>

#include "base/address.hpp"
#include "runtime/modules.hpp"

namespace cairn::runtime {

// Innermost first. Empty when memory or descriptors have run out; asking again may then succeed.
std::span<const Frame> frames_at(const LoadedModule& module, CodeAddress address);

}  // namespace cairn::runtime
