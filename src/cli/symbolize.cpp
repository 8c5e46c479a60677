// cairn symbolize: GNU addr2line's flags and output.

#include <memory>

#include "base/failure.hpp"
#include "cli/command.hpp"
#include "cli/input_lines.hpp"
#include "cli/symbolize_traces.hpp"
#include "report/address_formats.hpp"
#include "report/advice.hpp"
#include "report/output.hpp"
#include "symbols/address_text.hpp"

namespace cairn::cli {
namespace {

struct Options {
  std::string file;
  std::string section;
  std::string demangle;
  std::vector<std::string> addresses;
  report::AddressStyle style;
  bool json = false;
  std::string log;
  std::vector<std::string> debug_folders;
  std::string ignored_value;
  bool ignored_flag = false;
};

// What the addresses count from.
std::uint64_t origin_of(const object::ObjectFile& file, std::string_view section_name) {
  if (section_name.empty()) return 0;
  for (const object::Section& section : file.sections) {
    if (section.name == section_name) return section.addresses.begin;
  }
  throw Failure(Error{.cause = "has no such section", .file = file.path, .part = section_name});
}

class Session {
 public:
  explicit Session(const Options& options)
      : options_(&options),
        module_(value_or_fail(object::open_module(options.file, arena_))),
        origin_(origin_of(module_->file, options.section)),
        batch_(*module_) {
    report::advise_on_debug_information(*module_);
  }

  void answer(std::span<const std::string_view> lines) {
    std::vector<std::optional<std::uint64_t>> addresses;
    addresses.reserve(lines.size());
    for (const std::string_view line : lines) {
      auto& address =
          addresses.emplace_back(symbols::parse_address(line, batch_.symbolizer().symbol_table()));
      if (address) *address = (*address + origin_) & address_mask();
    }
    const auto append = options_->json ? report::append_json_line : report::append_addr2line;
    batch_.print_answers(addresses, [&](Text& text, const report::Answer& answer) {
      append(text, answer, options_->style);
    });
    if (const std::optional<Error> damage = batch_.damage(); damage && status_ == 0) {
      report::say(concatenate(*damage));
      status_ = status_bad_input;
    }
  }

  int status() const { return status_; }

 private:
  std::uint64_t address_mask() const { return UINT64_MAX >> (64 - 8 * module_->file.address_size); }

  const Options* options_;
  Arena arena_;
  const object::Module* module_;
  std::uint64_t origin_;
  report::AddressBatch batch_;
  int status_ = 0;
};

int symbolize(Options& options) {
  if (!options.log.empty()) {
    if (!options.file.empty() || !options.addresses.empty()) {
      throw WrongCall("a trace names its own files and addresses; use --debug-dir to find them");
    }
    return symbolize_traces(options.log, options.debug_folders, options.json);
  }
  if (!options.debug_folders.empty()) throw WrongCall("--debug-dir goes with --trace");
  options.style.demangle = !options.demangle.empty() && options.demangle != "none";
  if (options.file.empty()) options.file = "a.out";
  Session session(options);
  if (!options.addresses.empty()) {
    session.answer(
        std::vector<std::string_view>(options.addresses.begin(), options.addresses.end()));
    return session.status();
  }
  InputLines input;
  for (;;) {
    const std::vector<std::string_view>& lines = input.next_batch();
    if (lines.empty()) return session.status();
    session.answer(lines);
  }
}

}  // namespace

Command symbolize_command() {
  const auto options = std::make_shared<Options>();
  report::AddressStyle& style = options->style;
  return {
      .name = "symbolize",
      .summary = "Turn addresses into functions, files and lines",
      .examples =
          "  cairn symbolize -e ./server -f -i -C 0x4011d6\n"
          "  cairn symbolize -e ./server --json -C < addresses.txt\n"
          "  cairn symbolize --trace server.log --debug-dir symbols",
      .options =
          {
              {"ADDRESS", "", "In hex, or SYMBOL+OFFSET. With none, each line of stdin is one",
               &options->addresses},
              {"-e,--exe", "FILE", "The program, library or debug file (a.out)", &options->file},
              {"-a,--addresses", "", "Show each address before its answer", &style.address},
              {"-f,--functions", "", "Show function names", &style.functions},
              {"-i,--inlines", "", "Show the functions that one was inlined into", &style.inlines},
              {"-C,--demangle", "", "Show names as the source spells them", &options->demangle},
              {"-p,--pretty-print", "", "Put each frame on one line", &style.pretty},
              {"-s,--basenames", "", "Show file names without their folders", &style.base_names},
              {"-j,--section", "NAME", "Count addresses from this section", &options->section},
              {"--json", "", "Print a line of JSON for each address", &options->json},
              {"--trace", "FILE", "Resolve the raw traces in this log, or with - in stdin",
               &options->log},
              {"--debug-dir", "DIR", "For --trace: look here too for debug files; may be repeated",
               &options->debug_folders},
              {"-b,--target", "NAME", "", &options->ignored_value},
              {"-R,-r,--recurse-limit,--no-recurse-limit", "", "", &options->ignored_flag},
          },
      .run = [options] { return symbolize(*options); },
  };
}

}  // namespace cairn::cli
