// `cairn stack`: how a program got to a place or a fatal signal, or to where it is now.
#include "report/stack.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <memory>

#include "base/children.hpp"
#include "base/failure.hpp"
#include "cli/command.hpp"
#include "cli/files.hpp"
#include "process/attach.hpp"
#include "process/core_stacks.hpp"
#include "process/run_to_stop.hpp"
#include "report/locals.hpp"
#include "report/output.hpp"
#include "toolchain/debuginfod.hpp"

namespace cairn::cli {
namespace {

using Reason = process::Stop::Reason;

struct Options {
  std::string at;
  std::optional<std::uint64_t> hit;
  bool locals = false;
  std::optional<std::uint64_t> process;
  std::string core;
  std::string executable;
  std::string root;
  bool json = false;
  std::string output;
  ProgramWords program;
};

void check_call(const Options& options) {
  if (options.hit && options.at.empty()) throw WrongCall("--hit needs --at");
  if (options.hit == 0U) throw WrongCall("--hit counts from 1");
  const bool runs = !options.program.files.empty() || !options.program.arguments.empty() ||
                    !options.program.cflags.empty() || !options.at.empty();
  if (std::ranges::count(std::array{runs, options.process.has_value(), !options.core.empty()},
                         true) > 1) {
    throw WrongCall(
        "give one of PROGRAM, --pid and --core; with --core, name the program by --exe");
  }
  if (options.core.empty() && !(options.executable.empty() && options.root.empty())) {
    throw WrongCall("--exe and --sysroot need --core");
  }
  if (options.process == 0U || options.process > INT_MAX)
    throw WrongCall("--pid takes a process ID");
}

// Below the program's own root, or on a debuginfod server.
std::string find_source(const Frame& frame, const process::Modules& modules) {
  std::string path = modules.search.root + std::string(frame.file);
  if (access(path.c_str(), R_OK) == 0) return path;
  for (const process::LoadedModule& loaded : modules.opened()) {
    if (loaded.symbolizer == nullptr) continue;
    const object::ObjectFile& file = loaded.symbolizer->module().file;
    if (file.path == frame.module) return toolchain::fetch_source(file.build_id, frame.file);
  }
  return {};
}

void show(const process::Stop& stop, const std::string& headline, const process::Modules& modules,
          const Options& options) {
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
        .folder = folder ? folder.get() : "",
        .find_source = [&](const Frame& frame) { return arena.copy(find_source(frame, modules)); }};
    report::append_stacks(text, headline, stop, style, arena);
  }
  if (arena.exhausted()) throw Failure(out_of_memory);
  if (options.output.empty()) {
    report::print(text.view());
  } else {
    report::write_file(options.output, text.view());
  }
}

void inspect(const Options& options) {
  check_output(options.output, {options.core, options.executable});
  process::Modules modules;
  if (!options.root.empty() && access((options.root + "/.").c_str(), X_OK) != 0) {
    throw system_failure("cannot be a sysroot", options.root);
  }
  modules.search.root = options.root;
  if (!options.process) modules.search.fetch = toolchain::fetch_executable;
  const auto locals = options.locals ? report::add_locals : nullptr;
  const process::Stop stop =
      options.process
          ? process::take_snapshot(static_cast<pid_t>(*options.process), modules, locals)
          : process::read_core(options.core, options.executable, modules, locals);
  show(stop, report::headline(stop, {}), modules, options);
  for (const std::string& note : stop.stacks.notes) report::say(note);
}

int run_stack(const Options& options) try {
  check_call(options);
  if (options.process || !options.core.empty()) {
    inspect(options);
    return 0;
  }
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
  if (has_stack || options.json || !options.output.empty()) show(stop, headline, modules, options);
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
      .summary = "Show call stacks: at a place or a crash, of a running process, or in a core",
      .examples =
          "  cairn stack --at print_result examples/factorial.cpp\n"
          "  cairn stack --at parser.c:120 --hit 3 ./server -- --port 8080\n"
          "  cairn stack --locals crashes.c\n"
          "  cairn stack --json -o crash.json ./crashes\n"
          "  cairn stack --pid 4242\n"
          "  cairn stack --core core --exe ./server\n",
      .options =
          {
              {"--at", "WHERE", "Stop at a function or FILE:LINE, not at a fatal signal",
               &options->at},
              {"--hit", "N", "Stop the Nth time that WHERE is reached", &options->hit},
              {"--locals", "", "Show each frame's parameters and local variables",
               &options->locals},
              {"--pid", "N", "Look at a running process, which then carries on", &options->process},
              {"--core", "FILE", "Look at a core dump", &options->core},
              {"--exe", "FILE", "The core's program, if it has moved", &options->executable},
              {"--sysroot", "DIR", "A copy of the files of the core's machine", &options->root},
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
