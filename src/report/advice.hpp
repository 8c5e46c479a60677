// What to tell someone whose answers will lack lines.
#pragma once

#include "object/module.hpp"

namespace cairn::report {

// Says on stderr why the module has no debug information, or not all of it, and how to get it.
void advise_on_debug_information(const object::Module& module);

}  // namespace cairn::report
