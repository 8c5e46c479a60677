// `cairn view`: shows a trace file, or exports it.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/failure.hpp"
#include "cli/command.hpp"
#include "cli/files.hpp"
#include "report/call_tree.hpp"
#include "report/event_lines.hpp"
#include "report/page.hpp"
#include "report/profile.hpp"
#include "report/progress.hpp"
#include "report/steps.hpp"
#include "report/timelines.hpp"

namespace cairn::cli {
namespace {

struct Options {
  std::string file;
  std::string format;
  std::string output;
  bool all = false;
  std::vector<std::string> only;
  std::vector<std::string> skip;
  std::optional<std::uint64_t> depth;
  std::optional<std::uint64_t> thread;
};

struct Format {
  std::string_view name;
  std::string_view extension;  // Of an output file that implies it.
  void (*print)(trace::Reader&, report::Destination&, const Options&);
  bool plays_steps = false;  // When the trace has any. It then needs every call.
};

template <void (*print)(trace::Reader&, report::Destination&)>
void without_options(trace::Reader& reader, report::Destination& output,
                     const Options& /*unused*/) {
  print(reader, output);
}

void print_tree(trace::Reader& reader, report::Destination& output, const Options& options) {
  report::print_tree(reader, output, {.folds = !options.all});
  output.text += report::describe_ending(reader.ending());
}

void print_steps(trace::Reader& reader, report::Destination& output, const Options& options) {
  if (!reader.catalog().has_steps) {
    throw Failure(
        Error{.cause = "has calls but no steps; try --format tree", .file = options.file});
  }
  report::print_steps(reader, output, options.all);
}

void print_page(trace::Reader& reader, report::Destination& output) {
  output.write(report::trace_page(reader));
}

constexpr auto formats = std::to_array<Format>({
    {"tree", "", print_tree},
    {"steps", "", print_steps, true},
    {"summary", "", without_options<report::print_summary>},
    {"html", ".html", without_options<print_page>, true},
    {"jsonl", ".jsonl", without_options<report::print_event_lines>},
    {"folded", ".folded", without_options<report::print_folded>},
    {"speedscope", ".speedscope.json", without_options<report::print_speedscope>},
    {"perfetto", ".perfetto.json", without_options<report::print_perfetto>},
});

std::string format_names() {
  std::string names;
  for (const Format& format : formats) (names += names.empty() ? "" : "|") += format.name;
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

void narrow(trace::Reader& reader, const Format& format, const Options& options) {
  if (options.only.empty() && options.skip.empty() && !options.depth && !options.thread) return;
  if (format.plays_steps && reader.step_count() > 0) {
    throw WrongCall(concatenate("the format ", format.name, " shows every step, so it cannot take",
                                " --only, --skip, --depth or --thread"));
  }
  if (options.depth == 0) throw WrongCall("--depth counts from 1");
  if (options.thread && (options.thread == 0 || options.thread > reader.thread_count())) {
    throw Failure(Printable{options.file}, ": has no thread ", *options.thread, "; it has ",
                  reader.thread_count(), ", counted from 1");
  }
  for (const std::string& pattern : options.only) {
    const auto matches = [&](const trace::Function& function) {
      return trace::matches(pattern, function.name);
    };
    if (std::ranges::none_of(reader.catalog().functions, matches)) {
      throw Failure(Printable{options.file}, ": has no function that matches ", Printable{pattern});
    }
  }
  reader.narrow({.only = options.only,
                 .skip = options.skip,
                 .depth = options.depth.value_or(UINT64_MAX),
                 .thread = static_cast<std::uint32_t>(options.thread.value_or(0))});
}

int view(const Options& options) {
  if (options.file.empty()) throw WrongCall("name a trace FILE; `cairn trace -o FILE` makes one");
  const Format& format = choose_format(options);
  check_output(options.output, {options.file});
  const Descriptor file(open(options.file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) throw system_failure("cannot open", options.file);
  trace::Reader reader(file.get(), options.file);
  narrow(reader, format, options);
  report::Destination output(options.output);

  // Results that stream to the same terminal are progress enough, and the line would spoil them.
  report::Progress progress("reading");
  const bool is_streamed =
      options.output.empty() && format.name != "summary" && isatty(STDOUT_FILENO) != 0;
  if (isatty(STDERR_FILENO) != 0 && !is_streamed) {
    reader.on_progress([&](double share) { progress.show(share); });
  }
  format.print(reader, output, options);
  progress.erase();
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
          "  cairn view run.cairn -o run.html\n"
          "  cairn view run.cairn --only 'parse*' --depth 3\n"
          "  cairn view run.cairn --format folded | flamegraph.pl > run.svg\n",
      .options =
          {
              {"FILE", "", "A trace from `cairn trace -o FILE`", &options->file},
              {"--format", format_names(),
               "The view or export; by default a tree, or as FILE's name ends", &options->format},
              {"-o,--output", "FILE", "Write to FILE", &options->output},
              {"--all", "", "In the tree and the steps, fold nothing", &options->all},
              {"--only", "PATTERN", "Show only these calls, and those inside", &options->only},
              {"--skip", "PATTERN", "Hide these calls, and those inside", &options->skip},
              {"--depth", "N", "Show calls down to depth N", &options->depth},
              {"--thread", "N", "Show one thread", &options->thread},
          },
      .run = [options] { return view(*options); },
  };
}

}  // namespace cairn::cli
