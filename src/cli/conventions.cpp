// `cairn conventions`: recognises how each function of a file is called, without running it.
#include "report/conventions.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "base/failure.hpp"
#include "cli/command.hpp"
#include "flow/selection.hpp"
#include "recognize/finder.hpp"
#include "report/declarations.hpp"
#include "report/progress.hpp"

namespace cairn::cli {
namespace {

using recognize::Function;

struct Options {
  std::vector<std::string> words;
  std::string starts;
  bool explain = false;
  bool json = false;
  bool declarations = false;
};

// It may be a pipe.
std::string read_whole(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw system_failure("cannot open", path);
  std::string text;
  std::array<char, 1 << 16> buffer;
  while (const ssize_t count = read(file.get(), buffer.data(), buffer.size())) {
    if (count < 0) throw system_failure("cannot read", path);
    text.append(buffer.data(), count);
    if (text.find('\0', text.size() - count) != std::string::npos)
      throw Failure(Printable{path}, ": is not text");
  }
  return text;
}

// An address in hex starts each line. What follows it, and lines that start with '#', are ignored.
std::vector<std::uint64_t> read_starts(const std::string& path, const flow::Code& code) {
  constexpr std::string_view space = " \t\r";
  const std::string text = read_whole(path);
  std::vector<std::uint64_t> starts;
  std::string_view rest = std::string_view(text).substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
  for (unsigned number = 1; !rest.empty(); ++number) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    line.remove_prefix(std::min(line.find_first_not_of(space), line.size()));
    if (line.empty() || line.starts_with('#')) continue;
    const std::string word(line.substr(0, line.find_first_of(space)));
    const auto address = flow::parse_address(word.starts_with('0') ? word : '0' + word);
    if (!address)
      throw Failure(Printable{path}, ':', number, ": '", Printable{word.substr(0, 40)},
                    "' is not an address in hex");
    starts.push_back(*address);
  }
  const std::size_t strays =
      std::erase_if(starts, [&](std::uint64_t it) { return code.region_at(it) == nullptr; });
  if (strays > 0 && starts.empty()) {
    throw Failure(Printable{path}, ": no address is in the file's code, which starts at 0x",
                  Hex{code.regions().front().addresses.begin});
  }
  if (strays > 0)
    report::say(concatenate(Printable{path}, ": left out ", strays,
                            " addresses that are not in the file's code"));
  return starts;
}

std::vector<const Function*> choose(recognize::Recognition& recognition,
                                    symbols::Symbolizer& symbolizer,
                                    std::span<const std::string> words) {
  std::vector<const Function*> chosen;
  const auto add = [&](std::uint64_t address) {
    const Function* function = recognition.function_at(address);
    if (function == nullptr) throw Failure("no function holds the address 0x", Hex{address});
    if (std::ranges::count(chosen, function) == 0) chosen.push_back(function);
  };
  for (const std::string& word : words) {
    if (const std::optional<std::uint64_t> address = flow::parse_address(word)) {
      add(*address);
      continue;
    }
    for (const flow::Listing& each : flow::select(symbolizer, word).functions) add(each.address);
  }
  if (words.empty()) {
    for (const Function& function : recognition.functions()) chosen.push_back(&function);
  }
  return chosen;
}

int recognise(const Options& options) {
  if (options.words.empty()) throw WrongCall("name a FILE: an x86 or x86-64 program or library");
  if (int{options.explain} + int{options.json} + int{options.declarations} > 1) {
    throw WrongCall("choose one of --explain, --json and --declarations");
  }
  Arena arena;
  const object::ObjectFile file = value_or_fail(object::open_object(options.words.front(), arena));
  const flow::Code code(file);
  recognize::refuse_unreadable(code);
  // The file may be malware, so no server is told of it.
  const object::Module* module = object::make_module(file, arena, {}, object::Reach::this_machine);
  symbols::Symbolizer* symbolizer =
      module != nullptr ? symbols::Symbolizer::create(*module, arena) : nullptr;
  if (symbolizer == nullptr) throw Failure(out_of_memory);

  recognize::Starts starts{.named = recognize::named_starts(*symbolizer)};
  if (!options.starts.empty()) starts.given = read_starts(options.starts, code);
  report::Progress progress("reading the code");
  recognize::Recognition recognition(file, starts, [&](double share) { progress.show(share); });
  progress.erase();

  flow::Lister lister(*symbolizer);
  const std::vector<const Function*> chosen =
      choose(recognition, *symbolizer, std::span(options.words).subspan(1));
  if (chosen.empty()) report::say(concatenate(Printable{file.path}, ": found no functions"));
  const auto print = options.json           ? report::print_conventions_json
                     : options.explain      ? report::print_explanations
                     : options.declarations ? report::print_declarations
                                            : report::print_convention_table;
  report::Destination output;
  print({recognition, chosen, [&](std::uint64_t address) { return lister.callee_at(address); }},
        output);
  output.finish();
  return 0;
}

}  // namespace

Command conventions_command() {
  const auto options = std::make_shared<Options>();
  return {
      .name = "conventions",
      .summary = "Recognise how each function of a PE or ELF file is called",
      .examples =
          "  cairn conventions unknown.dll\n"
          "  cairn conventions unknown.dll 0x10001040 --explain\n"
          "  cairn conventions unknown.dll --declarations > unknown.h\n",
      .options =
          {
              {"FILE", "", "An x86 or x86-64 file, then any FUNCTIONs or ADDRESSes",
               &options->words},
              {"--functions", "FILE", "Known starts of functions, one a line, in hex",
               &options->starts},
              {"--explain", "", "Show the instructions that decided it", &options->explain},
              {"--json", "", "Print JSON", &options->json},
              {"--declarations", "", "Print a C header, for IDA or Ghidra", &options->declarations},
          },
      .run = [options] { return recognise(*options); },
  };
}

}  // namespace cairn::cli
