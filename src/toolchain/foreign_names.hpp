// Rust's names, by libiberty, and Microsoft's, by LLVM if the build found it.
#pragma once

#include "base/text.hpp"

namespace cairn::toolchain {

// A symbols::Demangler.
bool append_foreign_name(Text& text, const char* symbol);

}  // namespace cairn::toolchain
