// One parse of some source by libclang, and what clang had to say about it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "toolchain/libclang.hpp"

namespace cairn::toolchain {

class ClangUnit {
 public:
  struct File {
    std::string name;
    std::string text;
  };

  // The first file is the one to parse. The others are there to be included.
  ClangUnit(const std::vector<std::string>& flags, const std::vector<File>& files);

  clang::Cursor root() const { return clang::api().getTranslationUnitCursor(unit_.get()); }
  clang::Handle file_named(const std::string& path) const;
  static bool is_in(clang::Cursor cursor, clang::Handle file);

  // For telling which of two failed parses came nearer to what was meant.
  struct Errors {
    unsigned count = 0;
    unsigned first_offset = 0;
  };
  Errors errors() const;

  // The first few of that severity or worse, each with its line of source and a caret.
  std::string messages(int severity) const;

 private:
  std::vector<clang::Handle> diagnostics(int severity) const;

  std::unique_ptr<void, void (*)(void*)> unit_;
};

}  // namespace cairn::toolchain
