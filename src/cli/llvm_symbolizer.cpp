// The command under the names llvm-symbolizer and llvm-addr2line.

#include <algorithm>
#include <array>
#include <memory>

#include "base/failure.hpp"
#include "cli/command.hpp"
#include "cli/drop_ins.hpp"
#include "cli/input_lines.hpp"
#include "object/module.hpp"
#include "report/llvm_session.hpp"

namespace cairn::cli {
namespace {

using report::LlvmStyle;

// A flag that is a string is "true" when given, and "false" after its "--no-" form.
struct Options {
  report::LlvmSettings settings;
  std::string file;
  std::string build_id;
  std::string output;
  std::string functions;
  std::string demangle;
  std::string inlines;
  std::string debuginfod;
  std::string adjustment = "0";
  std::string package;
  std::vector<std::string> debug_folders;
  std::vector<std::string> requests;
  std::optional<std::uint64_t> context_lines;
  std::optional<std::uint64_t> cache_size;
  bool base_names = false;
  bool relative_names = false;
  std::string ignored;
};

template <typename Choice>
Choice choose(std::string_view option, std::string_view word,
              std::initializer_list<std::pair<std::string_view, Choice>> choices) {
  for (const auto& [name, choice] : choices) {
    if (name == word) return choice;
  }
  throw WrongCall(concatenate(option, " cannot be '", word, "'"));
}

void settle(Options& options) {
  report::LlvmSettings& settings = options.settings;
  LlvmStyle& style = settings.style;
  using enum LlvmStyle::Output;
  using enum LlvmStyle::Names;
  style.output = choose<LlvmStyle::Output>("--output-style", options.output,
                                           {{"LLVM", llvm}, {"GNU", gnu}, {"JSON", json}});
  style.names = choose<LlvmStyle::Names>(
      "--functions", options.functions,
      {{"true", linkage}, {"linkage", linkage}, {"short", plain}, {"none", none}});
  if (options.relative_names) style.paths = LlvmStyle::Paths::relative;
  if (options.base_names) style.paths = LlvmStyle::Paths::base_name;
  style.demangle = options.demangle != "false";
  style.inlines = options.inlines != "false";
  style.context_lines = std::min<std::uint64_t>(options.context_lines.value_or(0), UINT32_MAX);

  const std::optional<std::uint64_t> adjustment = report::parse_c_number(options.adjustment);
  if (!adjustment) throw WrongCall("--adjust-vma takes a number");
  settings.adjustment = *adjustment;
  settings.start.by_build_id = !options.build_id.empty();
  settings.start.subject.module = settings.start.by_build_id ? options.build_id : options.file;
  settings.package_path = options.package;
  settings.debug_folders.assign(options.debug_folders.begin(), options.debug_folders.end());
  settings.cache_size = options.cache_size.value_or(settings.cache_size);
  if (options.debuginfod == "false") object::fetch_debug_file = nullptr;
}

int run(Options& options) {
  settle(options);
  report::LlvmSession session(options.settings);
  const bool has_requests = !options.requests.empty();
  for_each_batch(options.requests, [&](std::span<const std::string_view> lines) {
    session.answer(lines, has_requests);
  });
  return 0;
}

}  // namespace

Command llvm_symbolizer_command(bool is_addr2line) {
  const auto options = std::make_shared<Options>();
  options->settings.is_hex = is_addr2line;
  options->output = is_addr2line ? "GNU" : "LLVM";
  options->functions = is_addr2line ? "none" : "linkage";
  options->demangle = options->inlines = is_addr2line ? "false" : "true";
  LlvmStyle& style = options->settings.style;
  return {
      .name = "llvm-symbolizer",
      .summary = "Cairn, with llvm-symbolizer's options and protocol",
      .examples =
          "  llvm-symbolizer --obj=./server 0x4011d6\n"
          "  echo 'DATA ./server 0x404030' | llvm-symbolizer --output-style=JSON",
      .options =
          {
              {"REQUEST", "", "[CODE|DATA|FRAME] [FILE] ADDRESS. With none, each line of stdin",
               &options->requests},
              {"-e,--obj,--exe", "FILE", "The file that all requests are about", &options->file},
              {"--build-id", "HEX", "The same, by its build ID", &options->build_id},
              {"--output-style", "STYLE", "LLVM, GNU or JSON", &options->output},
              {"-f,--functions", "", "=linkage, =short or =none", &options->functions},
              {"-C,--demangle,!--no-demangle", "", "Spell names as the source does",
               &options->demangle},
              {"-i,--inlines,--inlining,!--no-inlines", "", "Show inlined calls",
               &options->inlines},
              {"-a,--addresses,--print-address", "", "Show each address", &style.address},
              {"-p,--pretty-print", "", "Put each frame on one line", &style.pretty},
              {"--verbose", "", "Show where each function starts", &style.verbose},
              {"-s,--basenames", "", "Show files without their folders", &options->base_names},
              {"--relativenames", "", "Show files from the compiler's folder",
               &options->relative_names},
              {"--print-source-context-lines", "N", "Show N lines of source",
               &options->context_lines},
              {"--adjust-vma", "N", "Take N off each address", &options->adjustment},
              {"--relative-address", "", "Count from a PE file's base",
               &options->settings.is_relative},
              {"--debug-file-directory,--fallback-debug-path", "DIR", "Look for debug files here",
               &options->debug_folders},
              {"--dwp", "FILE", "The package of split DWARF", &options->package},
              {"--debuginfod,!--no-debuginfod", "", "Ask DEBUGINFOD_URLS", &options->debuginfod},
              {"--cache-size", "BYTES", "Close files to stay below this (1 GB)",
               &options->cache_size},
              {"--default-arch,--dsym-hint,--gsym-file-directory", "NAME", "", &options->ignored},
              {"--color,--dia,--disable-gsym,--no-untag-addresses,--use-symbol-table", "", "",
               &options->ignored},
          },
      .run = [options] { return run(*options); },
  };
}

}  // namespace cairn::cli
