// `cairn view`: shows a trace file, or exports it.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/failure.hpp"
#include "cli/command.hpp"
#include "cli/files.hpp"
#include "report/call_tree.hpp"
#include "report/event_lines.hpp"

namespace cairn::cli {
namespace {

struct Options {
  std::string file;
  std::string format;
  std::string output;
  bool all = false;
};

struct Format {
  std::string_view name;
  std::string_view extension;  // Of an output file that implies it.
  void (*print)(trace::Reader&, report::Destination&, const Options&);
};

template <void (*print)(trace::Reader&, report::Destination&)>
void without_options(trace::Reader& reader, report::Destination& output,
                     const Options& /*unused*/) {
  print(reader, output);
}

void print_tree(trace::Reader& reader, report::Destination& output, const Options& options) {
  report::print_tree(reader, output, {.folds_recursion = !options.all});
  output.text += report::describe_ending(reader.ending());
}

constexpr auto formats = std::to_array<Format>({
    {"tree", "", print_tree},
    {"jsonl", ".jsonl", without_options<report::print_event_lines>},
});

std::string format_names() {
  std::string names;
  for (const Format& format : formats) (names += names.empty() ? "" : ", ") += format.name;
  return names;
}

const Format& choose_format(const Options& options) {
  const auto* found = std::ranges::find_if(formats, [&](const Format& format) {
    if (!options.format.empty()) return format.name == options.format;
    return !format.extension.empty() && options.output.ends_with(format.extension);
  });
  if (found != formats.end()) return *found;
  if (options.format.empty()) return formats.front();
  throw WrongCall(concatenate("no format is called ", options.format, "; try ", format_names()));
}

int view(const Options& options) {
  if (options.file.empty()) throw WrongCall("name a trace FILE; `cairn trace -o FILE` makes one");
  const Format& format = choose_format(options);
  check_output(options.output, {options.file});
  const Descriptor file(open(options.file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) throw system_failure("cannot open", options.file);
  trace::Reader reader(file.get(), options.file);
  report::Destination output(options.output);
  format.print(reader, output, options);
  output.finish();
  return 0;
}

}  // namespace

Command view_command() {
  const auto options = std::make_shared<Options>();
  return {
      .name = "view",
      .summary = "Show a recorded trace, or export it",
      .examples =
          "  cairn view run.cairn\n"
          "  cairn view run.cairn --format html -o run.html\n",
      .options =
          {
              {"FILE", "", "A trace from `cairn trace -o FILE`", &options->file},
              {"--format", "NAME", "One of " + format_names(), &options->format},
              {"-o,--output", "FILE", "Write to FILE", &options->output},
              {"--all", "", "In the tree, fold nothing", &options->all},
          },
      .run = [options] { return view(*options); },
  };
}

}  // namespace cairn::cli
