#include "toolchain/foreign_names.hpp"

#define HAVE_DECL_BASENAME 1  // Or libiberty declares its own, which clashes with glibc's.
#include <libiberty/demangle.h>

#ifdef CAIRN_HAS_LLVM_DEMANGLE
#include <llvm/Config/llvm-config.h>
#include <llvm/Demangle/Demangle.h>
#endif

#include <cstdlib>
#include <memory>

namespace cairn::toolchain {
namespace {

// A name of Rust's own scheme may refer back to its parts, and so double in length at each step.
constexpr std::size_t longest_name = 1 << 20;

struct TooLong {};

bool append_rust_name(Text& text, const char* symbol) {
  struct Target {
    Text& text;
    std::size_t start;
  } target{.text = text, .start = text.size()};
  const auto emit = [](const char* piece, std::size_t size, void* context) {
    Target& into = *static_cast<Target*>(context);
    if (into.text.size() - into.start > longest_name) throw TooLong();
    into.text << std::string_view(piece, size);
  };
  bool is_rust = false;
  try {
    is_rust = rust_demangle_callback(symbol, DMGL_NO_OPTS, emit, &target) != 0;
  } catch (TooLong) {
    is_rust = false;
  }
  if (!is_rust) text.truncate(target.start);
  return is_rust;
}

bool append_microsoft_name([[maybe_unused]] Text& text, [[maybe_unused]] const char* symbol) {
#ifdef CAIRN_HAS_LLVM_DEMANGLE
  // As llvm-symbolizer spells them, which is also how C++ names from other compilers look.
  const auto flags =
      static_cast<llvm::MSDemangleFlags>(llvm::MSDF_NoAccessSpecifier | llvm::MSDF_NoMemberType |
                                         llvm::MSDF_NoCallingConvention | llvm::MSDF_NoReturnType);
#if LLVM_VERSION_MAJOR >= 17
  char* spelled = llvm::microsoftDemangle(symbol, nullptr, nullptr, flags);
#else
  char* spelled = llvm::microsoftDemangle(symbol, nullptr, nullptr, nullptr, nullptr, flags);
#endif
  const std::unique_ptr<char, void (*)(void*)> name(spelled, std::free);
  if (name) text << name.get();
  return name != nullptr;
#else
  return false;
#endif
}

}  // namespace

bool append_foreign_name(Text& text, const char* symbol) {
  const std::string_view name = symbol;
  // Microsoft's compiler hashes longer ones, and LLVM's demangler does not bound its recursion.
  constexpr std::size_t longest_microsoft_name = 4096;
  if (name.starts_with('?')) {
    return name.size() <= longest_microsoft_name && append_microsoft_name(text, symbol);
  }
  // rustc's older scheme is C++'s, with a hash of 16 digits as the last part.
  const bool may_be_rust = name.starts_with("_R") || name.find("17h") != std::string_view::npos;
  return may_be_rust && append_rust_name(text, symbol);
}

}  // namespace cairn::toolchain
