// cairn symbolize: GNU addr2line's flags and output.

#include <filesystem>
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
  bool is_drop_in = false;
  std::string ignored_value;
  bool ignored_flag = false;
};

const object::Section* section_named(const object::ObjectFile& file, std::string_view name) {
  if (name.empty()) return nullptr;
  for (const object::Section& section : file.sections) {
    if (section.name == name) return &section;
  }
  throw Failure(Error{.cause = "has no such section", .file = file.path, .part = name});
}

class Session {
 public:
  explicit Session(const Options& options)
      : options_(&options),
        module_(value_or_fail(object::open_any_module(options.file, arena_))),
        section_(section_named(module_->file, options.section)),
        batch_(*module_) {
    if (!options.is_drop_in || module_->rejected) report::advise_on_debug_information(*module_);
  }

  void answer(std::span<const std::string_view> lines) {
    questions_.clear();
    asked_.clear();
    for (const std::string_view line : lines) add_question(line);
    replies_.start(lines.size());
    const auto append = options_->json ? report::append_json_line : report::append_addr2line;
    const auto format = [&](Text& text, const report::Answer& answer) {
      append(text, asked_[answer.position], answer, options_->style);
    };
    batch_.answer(questions_, format, replies_);
    replies_.print();
    troubles_.tell(batch_);
  }

  // addr2line does not fail once it has opened the file.
  int status() const {
    return troubles_.has_damage() && !options_->is_drop_in ? status_bad_input : 0;
  }

 private:
  void add_question(std::string_view line) {
    const object::ObjectFile& file = module_->file;
    std::optional<std::uint64_t> address;
    std::optional<std::uint64_t> asked = symbols::parse_hex(line);
    if (asked) {
      address = symbols::file_address_of(*asked, file, section_);
    } else {
      asked = address = symbols::parse_address(line, batch_.symbolizer().symbol_table());
    }
    questions_.push_back({address, static_cast<std::uint32_t>(asked_.size())});
    asked_.push_back(asked.value_or(0) & (UINT64_MAX >> (64 - 8 * file.address_size)));
  }

  const Options* options_;
  Arena arena_;
  const object::Module* module_;
  const object::Section* section_;
  report::AddressBatch batch_;
  std::vector<report::Question> questions_;
  std::vector<std::uint64_t> asked_;
  report::Replies replies_;
  report::Troubles troubles_;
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
  if (options.file.empty()) {
    options.file = "a.out";
    if (!options.is_drop_in && !std::filesystem::exists(options.file)) {
      throw WrongCall("name the program or library with -e FILE");
    }
  }
  Session session(options);
  for_each_batch(options.addresses,
                 [&](std::span<const std::string_view> lines) { session.answer(lines); });
  return session.status();
}

}  // namespace

Command symbolize_command(bool is_drop_in) {
  const auto options = std::make_shared<Options>();
  options->is_drop_in = is_drop_in;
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
