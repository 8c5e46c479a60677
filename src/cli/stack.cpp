// `cairn stack`: runs a program to a place or a fatal signal, and shows how it got there.
#include "report/stack.hpp"

#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "base/children.hpp"
#include "base/failure.hpp"
#include "cli/command.hpp"
#include "cli/files.hpp"
#include "process/run_to_stop.hpp"
#include "report/locals.hpp"
#include "report/output.hpp"

namespace cairn::cli {
namespace {

using Reason = process::Stop::Reason;

struct Options {
  std::string at;
  std::optional<std::uint64_t> hit;
  bool locals = false;
  bool json = false;
  std::string output;
  ProgramWords program;
};

void check_call(const Options& options) {
  if (options.hit && options.at.empty()) throw WrongCall("--hit needs --at");
  if (options.hit == 0U) throw WrongCall("--hit counts from 1");
}

void show(const process::Stop& stop, const std::string& headline, const Options& options) {
  Arena arena;
  Text text(arena);
  if (options.json) {
    report::append_json(text, stop);
  } else {
    // Like a compiler, it believes $PWD, which may go through a link.
    const std::unique_ptr<char, void (*)(void*)> folder(get_current_dir_name(), std::free);
    const symbols::StackStyle style{
        .colour = options.output.empty() && report::wants_colour(STDOUT_FILENO),
        .source = true,
        .folder = folder ? folder.get() : ""};
    report::append_stacks(text, headline, stop.stacks, style, arena);
  }
  if (arena.exhausted()) throw Failure(out_of_memory);
  if (options.output.empty()) {
    report::print(text.view());
  } else {
    report::write_file(options.output, text.view());
  }
}

int run_stack(const Options& options) try {
  check_call(options);
  std::optional<process::Goal> goal;
  if (!options.at.empty()) goal = {process::Where(options.at), options.hit.value_or(1)};

  const toolchain::Program program = prepare_program(options.program, {options.output});
  process::Launch launch{.path = program.path,
                         .arguments = options.program.arguments,
                         .fixed_addresses = goal.has_value(),
                         .stdout_to_stderr = options.json && options.output.empty()};
  launch.arguments.insert(launch.arguments.begin(), program.name);

  process::Modules modules;
  const process::Stop stop =
      process::run_to_stop(launch, goal, modules, options.locals ? report::add_locals : nullptr);
  if (stop.miss && stop.reason == Reason::exit) throw Failure(*stop.miss);

  // With no stack to show, stdout stays the program's alone.
  const std::string headline = report::headline(stop, goal);
  const bool has_stack = !stop.stacks.threads.empty();
  if (has_stack || options.json || !options.output.empty()) show(stop, headline, options);
  if (!has_stack) report::say(headline + "; there is no stack to show");
  for (const std::string& note : stop.stacks.notes) report::say(note);
  if (stop.miss) report::say(*stop.miss);
  return stop.signal != 0 ? status_after(stop.signal) : stop.exit_status;
} catch (const Interrupted& interrupted) {
  return status_after(interrupted.signal);
}

}  // namespace

Command stack_command() {
  const auto options = std::make_shared<Options>();
  return {
      .name = "stack",
      .summary = "Run a program to a place or a crash, and show its call stack",
      .examples =
          "  cairn stack --at print_result examples/factorial.cpp\n"
          "  cairn stack --at parser.c:120 --hit 3 ./server -- --port 8080\n"
          "  cairn stack --locals crashes.c\n"
          "  cairn stack --json -o crash.json ./crashes\n",
      .options =
          {
              {"--at", "WHERE", "Stop at a function or FILE:LINE, not at a fatal signal",
               &options->at},
              {"--hit", "N", "Stop the Nth time that WHERE is reached", &options->hit},
              {"--locals", "", "Show each frame's parameters and local variables",
               &options->locals},
              {"--json", "", "Print JSON, with every frame", &options->json},
              {"-o,--output", "FILE", "Write the stack to FILE", &options->output},
              {"--cflags", "FLAGS", "Add to the compiler's -g -O0 -no-pie",
               &options->program.cflags},
              {"PROGRAM", "", "An executable, or C or C++ sources", &options->program.files},
          },
      .program_arguments = &options->program.arguments,
      .run = [options] { return run_stack(*options); },
  };
}

}  // namespace cairn::cli
