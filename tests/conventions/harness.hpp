// Builds a library, notes where its functions are, strips it, and asks `cairn conventions`.
#pragma once

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <map>
#include <sstream>
#include <string>

#include "support/workspace.hpp"

namespace cairn::testing {

inline const std::string by_lld =
    "-windows-msvc -shared -nostdlib -fuse-ld=lld -Wl,/noentry,/debug:symtab,/safeseh:no ";
inline const std::string microsoft32 = "clang -msse2 --target=i686-pc" + by_lld;
inline const std::string microsoft64 = "clang --target=x86_64-pc" + by_lld;
inline const std::string mingw32 = "i686-w64-mingw32-gcc -shared -Wl,--exclude-all-symbols ";
inline const std::string mingw64 = "x86_64-w64-mingw32-gcc -shared -Wl,--exclude-all-symbols ";
inline const std::string linux32 = "gcc -m32 -shared -fPIC -nostdlib -fvisibility=hidden ";
inline const std::string linux64 = "gcc -shared -fPIC -nostdlib -fvisibility=hidden ";

class Conventions : public ::testing::Test {
 protected:
  // Leaves named.dll, and bare.dll, which has no symbols.
  void build(const std::string& compiler, const std::string& file, const std::string& source) {
    folder.write(file, source);
    build(compiler + file);
  }

  void build(const std::string& command) {
    std::istringstream symbols(folder.output_of(
        command +
        " -w -o named.dll && strip named.dll -o bare.dll && nm --defined-only named.dll"));
    addresses_.clear();
    for (std::string address, kind, name; symbols >> address >> kind >> name;) {
      name.erase(0, name.find_first_not_of("_@"));
      addresses_[name.substr(0, name.find_first_of("@."))] =
          "0x" + address.erase(0, address.find_first_not_of('0'));
    }
    functions = read("cairn conventions --json bare.dll");
  }

  // For code that only Microsoft's own compiler emits.
  void assemble(const std::string& code) {
    build(microsoft32, "code.s", ".intel_syntax noprefix\n" + code);
  }

  nlohmann::json read(const std::string& command) const {
    return nlohmann::json::parse(folder.output_of(command))["functions"];
  }

  std::string address_of(const std::string& name) const { return addresses_.at(name); }

  const nlohmann::json& function(const std::string& name) const {
    for (const nlohmann::json& each : functions) {
      if (each["address"] == address_of(name)) return each;
    }
    throw std::runtime_error(name + " was not found");
  }

  // "fastcall(ecx, edx, 12)": the convention, its registers and its bytes of stack.
  std::string verdict(const std::string& name) const {
    const nlohmann::json& found = function(name);
    std::string text = found["convention"].get<std::string>() + '(';
    for (const std::string each : found["registers"]) text += each + ", ";
    return text + found["stack_bytes"].dump() + ')';
  }

  std::string explanation(const std::string& name) const {
    return folder.output_of("cairn conventions bare.dll --explain " + address_of(name));
  }

  Workspace folder;
  nlohmann::json functions;

 private:
  std::map<std::string, std::string> addresses_;
};

}  // namespace cairn::testing
