// A PE file's COFF symbols and exports, rewritten as an ELF64 symbol table, so that one class
// searches both kinds.
#pragma once

#include "object/object_file.hpp"

namespace cairn::object {

struct TranslatedSymbols {
  Bytes entries;
  Bytes names;
};

// Names lose what 32-bit compilers add for the convention: "_f@8" and "@f@8" are both "f".
TranslatedSymbols translate_pe_symbols(const ObjectFile& file, Arena& arena);

}  // namespace cairn::object
