#include "abi/targets.hpp"

#include <algorithm>

#include "base/failure.hpp"

namespace cairn::abi {
namespace {

using enum Architecture;

constexpr std::pair<std::string_view, Architecture> architectures[] = {
    {"i386", x86},        {"i486", x86},      {"i586", x86},        {"i686", x86},
    {"x86_64", x86_64},   {"amd64", x86_64},  {"riscv32", riscv32}, {"riscv64", riscv64},
    {"aarch64", aarch64}, {"arm64", aarch64},
};

bool mentions(std::string_view triple, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return triple.find(word) != std::string_view::npos; });
}

// Apple, Windows on Arm, the 32-bit BSDs, Cygwin and the 32-bit modes of 64-bit machines each
// change some rule, so they get no row rather than a wrong one.
const Convention* default_for(std::string_view triple) {
  const auto* found = std::ranges::find(architectures, triple.substr(0, triple.find('-')),
                                        &std::pair<std::string_view, Architecture>::first);
  if (found == std::end(architectures)) return nullptr;
  const Architecture architecture = found->second;
  if (mentions(triple, {"x32", "ilp32", "cyg", "itanium", "uefi", "mcu"})) return nullptr;
  if (mentions(triple, {"mingw", "windows-gnu"}))
    return find_convention(architecture, Platform::mingw);
  if (mentions(triple, {"windows", "win32"}))
    return find_convention(architecture, Platform::microsoft);
  if (mentions(triple, {"msvc"})) return nullptr;
  if (architecture != x86_64 && mentions(triple, {"apple", "darwin", "macos", "ios"}))
    return nullptr;
  if (architecture == x86 && mentions(triple, {"bsd", "dragonfly"})) return nullptr;

  // Without an operating system, clang assumes no floating-point unit.
  const bool is_bare = !mentions(triple, {"linux", "bsd", "fuchsia", "haiku", "rtems"});
  std::string_view name;
  if (is_bare && architecture == riscv32) name = "ilp32";
  if (is_bare && architecture == riscv64) name = "lp64";
  return find_convention(architecture, Platform::gnu_linux, name);
}

std::string names_beside(const Convention& sibling) {
  std::string names;
  for (const Convention& row : conventions()) {
    if (row.architecture != sibling.architecture || row.platform != sibling.platform) continue;
    names.append(names.empty() ? "" : ", ").append(row.name);
    if (row.scheme == Scheme::x86_regparm) names += std::to_string(row.integer_arguments.size());
  }
  return names;
}

}  // namespace

const Convention* find_variant(const Convention& sibling, std::string_view name) {
  if (name.empty()) return nullptr;
  if (!name.starts_with("regparm"))
    return find_convention(sibling.architecture, sibling.platform, name);
  const Convention* first = find_convention(sibling.architecture, sibling.platform, "regparm");
  const std::string_view count = name.size() == 7 ? "3" : name.substr(7);
  if (first == nullptr || count < "1" || count > "3" || count.size() != 1) return nullptr;
  return first + (count[0] - '1');
}

std::vector<Target> choose_targets(std::span<const std::string> triples,
                                   std::span<const std::string> names) {
  std::vector<Target> defaults;
  for (const std::string& triple : triples) {
    defaults.push_back({.triple = triple, .convention = default_for(triple)});
    if (defaults.back().convention != nullptr) continue;
    throw Failure("no calling convention is known for the target '", Printable{triple},
                  "'; try x86_64-linux-gnu, x86_64-pc-windows-msvc, x86_64-w64-mingw32, the same "
                  "with i686, aarch64-linux-gnu, riscv64-linux-gnu or riscv32-unknown-elf");
  }
  for (const std::string& name : names) {
    const auto has_it = [&](const Target& target) {
      return find_variant(*target.convention, name);
    };
    if (std::ranges::any_of(defaults, has_it)) continue;
    throw Failure(Printable{triples[0]}, " has no ABI '", Printable{name}, "'; it has ",
                  names_beside(*defaults[0].convention));
  }
  const bool are_paired =
      std::ranges::equal(defaults, names, [](const Target& target, const std::string& name) {
        return find_variant(*target.convention, name) != nullptr;
      });
  std::vector<Target> targets;
  for (std::size_t index = 0; index < defaults.size(); ++index) {
    const std::size_t before = targets.size();
    for (const std::string& name : are_paired ? names.subspan(index, 1) : names) {
      if (const Convention* row = find_variant(*defaults[index].convention, name)) {
        targets.push_back({triples[index], row, true});
      }
    }
    if (targets.size() == before) targets.push_back(defaults[index]);
  }
  return targets;
}

}  // namespace cairn::abi
