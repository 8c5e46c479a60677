// `cairn abi`: shows where the arguments and the result of a declared function travel.
#include "report/abi.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/failure.hpp"
#include "cli/command.hpp"
#include "report/output.hpp"
#include "toolchain/declarations.hpp"

namespace cairn::cli {
namespace {

struct Options {
  std::vector<std::string> triples;
  std::vector<std::string> abis;
  std::string language;
  std::string header;
  std::string variadic_types;
  std::vector<std::string> include_folders;
  std::vector<std::string> macros;
  std::string sysroot;
  bool json = false;
  std::vector<std::string> words;
};

// A relative name that is no file here is left for clang to find along the include path. The text
// of a pipe is returned, since clang may need it more than once.
std::optional<std::string> check_header(const std::string& path) {
  constexpr std::size_t largest_pipe = 256U << 20U;
  struct stat status = {};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists ? access(path.c_str(), R_OK) != 0 : path.starts_with('/') || path.starts_with('.')) {
    throw system_failure("cannot read", path);
  }
  if (!exists || S_ISREG(status.st_mode)) return {};
  if (!S_ISFIFO(status.st_mode)) throw Failure(Printable{path}, " is neither a file nor a pipe");
  const Descriptor pipe(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> block;
  for (ssize_t size = 0; (size = read(pipe.get(), block.data(), block.size())) != 0;) {
    if (size < 0) throw system_failure("cannot read", path);
    text.append(block.data(), static_cast<std::size_t>(size));
    if (text.size() > largest_pipe) throw Failure(Printable{path}, " is longer than 256 MB");
  }
  return text;
}

toolchain::Declarations declarations_of(const Options& options) {
  toolchain::Declarations declarations = {.header = options.header,
                                          .variadic_types = options.variadic_types};
  if (options.language == "c") declarations.language = toolchain::Language::c;
  if (options.language == "c++") declarations.language = toolchain::Language::cpp;
  if (!options.language.empty() && !declarations.language) throw WrongCall("-x takes c or c++");
  for (const std::string& folder : options.include_folders)
    declarations.flags.push_back("-I" + folder);
  for (const std::string& macro : options.macros) declarations.flags.push_back("-D" + macro);
  if (!options.sysroot.empty()) declarations.flags.push_back("--sysroot=" + options.sysroot);
  if (options.header.empty()) {
    for (const std::string& word : options.words) {
      declarations.text.append(declarations.text.empty() ? "" : "\n;") += word;
    }
  } else {
    declarations.header_text = check_header(options.header);
    declarations.functions = options.words;
  }
  return declarations;
}

std::vector<abi::Prototypes> read_for_each(const toolchain::Declarations& declarations,
                                           std::span<const abi::Target> targets) {
  std::vector<abi::Prototypes> read;
  std::vector<std::string> notes;
  for (const abi::Target& target : targets) {
    try {
      read.push_back(read_declarations(declarations, target, notes));
    } catch (const Failure& failure) {
      if (targets.size() == 1) throw;
      throw Failure("for ", Printable{target.triple}, ": ", failure.what());
    }
  }
  notes.erase(std::unique(notes.begin(), notes.end()), notes.end());
  for (const std::string& note : notes) report::say(note);
  return read;
}

int run_abi(Options& options) {
  const toolchain::Declarations declarations = declarations_of(options);
  if (options.triples.empty()) options.triples = {"x86_64-linux-gnu"};
  const std::vector<abi::Target> targets = abi::choose_targets(options.triples, options.abis);
  const bool colour = report::wants_colour(STDOUT_FILENO);
  Arena arena;
  Text text(arena);
  if (options.words.empty() && options.header.empty()) {
    options.json ? report::append_json(text, targets)
                 : report::append_registers(text, targets, colour);
  } else {
    const std::vector<abi::Prototypes> read = read_for_each(declarations, targets);
    if (std::ranges::all_of(read,
                            [](const abi::Prototypes& one) { return one.functions.empty(); })) {
      throw Failure(options.header.empty() ? "the text" : concatenate(Printable{options.header}),
                    " declares no function (templates and typedefs do not count)");
    }
    options.json ? report::append_json(text, read) : report::append_prototypes(text, read, colour);
  }
  if (arena.exhausted()) throw Failure(out_of_memory);
  report::print(text.view());
  return 0;
}

}  // namespace

Command abi_command() {
  const auto options = std::make_shared<Options>();
  return {
      .name = "abi",
      .summary = "Show where a declared function's arguments and result travel",
      .examples =
          "  cairn abi 'struct pair { long a; double b; }; struct pair f(int n, float x)'\n"
          "  cairn abi --target i686-pc-windows-msvc 'int __fastcall f(int a, int b, int c)'\n"
          "  cairn abi --target riscv32 --abi ilp32 --abi ilp32d 'double f(double x)'\n"
          "  cairn abi --header stdio.h printf --varargs 'int, double'\n"
          "  cairn abi --target aarch64-linux-gnu\n",
      .options =
          {
              {"--target", "TRIPLE",
               "The machine and system; this one by default. Repeat to compare", &options->triples},
              {"--abi", "NAME", "A variant, such as ilp32f, stdcall or syscall. Repeat to compare",
               &options->abis},
              {"-x", "c|c++", "The language; by default C, unless only C++ parses",
               &options->language},
              {"--header", "FILE", "Read the declarations from FILE", &options->header},
              {"--varargs", "TYPES", "What a call passes for \"...\"", &options->variadic_types},
              {"-I", "DIR", "Look for includes in DIR", &options->include_folders},
              {"-D", "NAME[=VALUE]", "Define a macro", &options->macros},
              {"--sysroot", "DIR", "The root of the target's headers", &options->sysroot},
              {"--json", "", "Print JSON", &options->json},
              {"DECLARATIONS", "",
               "C or C++; with --header, names of functions; none, for the registers",
               &options->words},
          },
      .run = [options] { return run_abi(*options); },
  };
}

}  // namespace cairn::cli
