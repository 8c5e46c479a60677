#include <fcntl.h>
#include <wordexp.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "toolchain/build_folder.hpp"
#include "toolchain/program.hpp"

namespace cairn::toolchain {
namespace {

enum class Language : std::uint8_t { none, c, cxx, assembly, object };

struct Suffix {
  std::string_view text;
  Language language;
};

// GCC manual, "Options Controlling the Kind of Output".
constexpr auto suffixes = std::to_array<Suffix>({
    {".c", Language::c},
    {".cpp", Language::cxx},
    {".cc", Language::cxx},
    {".cxx", Language::cxx},
    {".c++", Language::cxx},
    {".cp", Language::cxx},
    {".C", Language::cxx},
    {".CPP", Language::cxx},
    {".s", Language::assembly},
    {".S", Language::assembly},
    {".o", Language::object},
    {".a", Language::object},
});

Language language_of(std::string_view path) {
  for (const Suffix& suffix : suffixes) {
    if (path.ends_with(suffix.text)) return suffix.language;
  }
  return Language::none;
}

std::vector<std::string> split_flags(const std::string& flags) {
  wordexp_t split{};
  if (wordexp(flags.c_str(), &split, WRDE_NOCMD) != 0) {
    throw Failure("cannot split the compiler's flags into words: ", Printable{flags});
  }
  std::vector<std::string> words(split.we_wordv, split.we_wordv + split.we_wordc);
  wordfree(&split);
  return words;
}

std::string find_compiler(const std::string& name, std::string_view source) try {
  return find_executable(name).path;
} catch (const Failure&) {
  throw Failure(Printable{source}, ": cannot compile it, as there is no `", name,
                "` in PATH (Debian: apt install g++)");
}

std::vector<std::string> command_for(const std::vector<std::string>& sources,
                                     const std::string& flags) {
  const bool has_cxx = std::ranges::any_of(
      sources, [](const std::string& source) { return language_of(source) == Language::cxx; });
  std::vector<std::string> words = {find_compiler(has_cxx ? "c++" : "cc", sources.front()), "-g",
                                    "-O0", "-no-pie"};
  for (const std::string& source : sources) {
    if (has_cxx && language_of(source) == Language::c) {
      words.insert(words.end(), {"-x", "c", source, "-x", "none"});  // Or c++ takes it for C++.
    } else {
      words.push_back(source);
    }
  }
  // After the sources, where libraries must be.
  for (std::string& flag : split_flags(flags)) words.push_back(std::move(flag));
  words.emplace_back("-lm");
  return words;
}

// One command compiles and links, and its status does not say which of the two failed.
bool compiles(const std::string& source, const std::string& flags, const BuildFolder& folder) {
  if (language_of(source) == Language::object) return true;
  std::vector<std::string> words = command_for({source}, flags);
  words.insert(words.end(), {"-c", "-o", folder.path() / "alone.o"});
  return folder.run(words, BuildFolder::Messages::hidden);
}

}  // namespace

std::string_view compiled_language(std::string_view path) {
  const Language language = language_of(path);
  if (language == Language::c) return "C";
  return language == Language::cxx ? "C++" : "";
}

bool is_source(std::string_view path) { return language_of(path) != Language::none; }

Program compile(const std::vector<std::string>& sources, const std::string& flags) {
  Arena arena;
  Text names(arena);
  for (const std::string& source : sources) {
    value_or_fail(map_file(source, arena));
    names << (names.empty() ? "" : ", ") << Printable{source};
  }
  std::vector<std::string> words = command_for(sources, flags);

  const BuildFolder folder;
  const std::string name = std::filesystem::path(sources.front()).stem();
  const std::string output = folder.path() / name;
  words.insert(words.end(), {"-o", output});
  if (!folder.run(words)) {
    for (const std::string& source : sources) {
      if (!compiles(source, flags, folder)) throw Failure(Printable{source}, ": does not compile");
    }
    throw Failure(names.view(), sources.size() == 1 ? ": does" : ": do", " not link");
  }
  Descriptor file(open(output.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw Failure(names.view(), ": with these flags the compiler made no program");
  std::string path = concatenate("/proc/self/fd/", file.get());
  return {.path = std::move(path), .name = name, .file = std::move(file)};
}

}  // namespace cairn::toolchain
