// `cairn rars`: stands in for `java -jar rars.jar` in a grading script. Its options, messages and
// statuses are RARS's, so a wrong call or a failed program gives 0 unless `ae` or `se` says
// otherwise.
#include <unistd.h>

#include <csignal>
#include <memory>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "cli/command.hpp"
#include "cli/files.hpp"
#include "report/output.hpp"
#include "riscv/rars_calls.hpp"
#include "riscv/rars_reports.hpp"

namespace cairn::cli {
namespace {

using namespace riscv;

constexpr std::string_view help =
    R"(Run RISC-V assembly as `java -jar rars.jar` does

Usage: cairn rars [WORD...] FILE... [pa ARGUMENT...]

  nc                     No banner
  me                     Messages to stderr, so that stdout is only the program's
  ae<N>, se<N>           The status after an assembly error, or a run-time error (default: 0)
  <N>                    Stop after N instructions
  a                      Only assemble
  ic                     Print the count of instructions
  sm                     Start at the global label main
  smc                    Allow self-modifying code
  rv64                   Use RV64
  np, we                 Refuse pseudo-instructions; refuse warnings
  p                      Add each .s and .asm file in the first file's folder
  mc LAYOUT              Default, CompactDataAtZero or CompactTextAtZero
  a0, x10, fa0, fcsr...  Print that register at the end
  <FROM>-<TO>            Print those words of memory at the end
  hex, dec, ascii, b     Their format; b leaves out names and addresses
  dump WHAT FORMAT FILE  Save .text, .data or FROM-TO as HexText, BinaryText, Binary, AsciiText,
                         HEX or SegmentWindow
  pa ARGUMENT...         The rest is the program's arguments
  --allow-dir FOLDER     Let the program's file calls reach this folder too

Examples:
  cairn rars nc program.s
  cairn rars nc me ae1 se2 1000000 ic submission.s < input.txt
)";

// Two lines, like RARS's own, for the scripts that skip them.
constexpr std::string_view banner = "RARS 1.6 command line, by Cairn\n\n";

volatile std::sig_atomic_t ending_signal = 0;

void say(const RarsWords& words, std::string_view text) {
  if (words.messages_to_stderr) {
    write_all(STDERR_FILENO, text);
  } else {
    report::print(text);
  }
}

void show_state(const Machine& machine, std::uint64_t count, const RarsWords& words) {
  say(words, rars_registers(machine, count, words));
  for (const WordRange range : words.ranges) {
    // In pieces of whole lines, as a range may be all of memory.
    constexpr std::uint64_t piece = 1 << 16;
    for (std::uint64_t first = range.first; first <= range.last; first += piece) {
      const std::uint64_t last = std::min<std::uint64_t>(range.last, first + piece - 4);
      say(words, rars_memory(machine,
                             {static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(last)},
                             words));
    }
  }
}

class Calls : public RarsCalls {
 public:
  Calls(const Image& image, const Sandbox& sandbox, const RarsWords& words)
      : RarsCalls(image, sandbox, true), words_(&words) {}

  void breakpoint(Machine& machine) override {
    flush();
    show_state(machine, machine.instructions() + 1, *words_);  // With the ebreak itself.
  }

 private:
  const RarsWords* words_;
};

std::optional<Image> assemble_or_say(const RarsWords& words, const Sandbox& sandbox) {
  std::string messages;
  try {
    Assembly assembly = assemble(words.files,
                                 {.xlen = words.rv64 ? Xlen::rv64 : Xlen::rv32,
                                  .layout = words.layout,
                                  .exactly_rars = true,
                                  .pseudo_instructions = !words.no_pseudo_instructions},
                                 sandbox);
    messages = rars_diagnostics(assembly.diagnostics);
    if (!assembly.failed() && (messages.empty() || !words.warnings_are_errors)) {
      if (!messages.empty()) say(words, messages + '\n');
      return std::move(assembly.image);
    }
  } catch (const Failure& failure) {
    messages = concatenate("Error in ", failure.what(), '\n');
  }
  say(words, messages + "\nProcessing terminated due to errors.\n");
  return {};
}

void save_dumps(const Machine& machine, const RarsWords& words) {
  std::vector<std::string> inputs;
  for (const SourceFile& file : machine.image().files) inputs.push_back(file.path);
  for (const RarsDump& dump : words.dumps) {
    const DumpResult result = rars_dump(machine, dump);
    say(words, result.complaint);
    if (!result.contents) continue;
    try {
      check_output(dump.file, inputs);
      report::write_file(dump.file, *result.contents);
    } catch (const std::runtime_error& failure) {
      say(words, concatenate("Error while attempting to save dump, ", failure.what(), '\n'));
    }
  }
}

// A grader's timeout must not lose what the program has printed. A second signal ends Cairn at
// once.
void stop_gently_on(int signal) {
  struct sigaction action = {};
  action.sa_handler = [](int number) {
    ending_signal = number;
    interrupt_machines();
  };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  sigaction(signal, &action, nullptr);
}

int run_rars(const std::vector<std::string>& all) {
  if (all.empty() || all[0] == "--help" || all[0] == "-h" || (all.size() == 1 && all[0] == "h")) {
    report::print(help);
    return 0;
  }
  const RarsWords words = parse_rars_words(all);
  say(words, std::string(words.no_banner ? "" : banner) + words.complaints);
  if (!words.is_valid || words.files.empty()) return 0;

  const Sandbox sandbox(words.files, words.allowed_folders);
  std::optional<Image> image = assemble_or_say(words, sandbox);
  if (!image) return words.assembly_error_status & 255;
  if (const Symbol* main = image->find_symbol("main");
      words.start_at_main && main != nullptr && main->is_global && main->is_code) {
    image->entry = main->address;
  }

  Calls calls(*image, sandbox, words);
  MachineOptions options = {
      .arguments = words.arguments, .self_modifying = words.self_modifying, .exactly_rars = true};
  if (words.max_steps > 0) options.max_steps = words.max_steps;
  Machine machine(*image, calls, options);
  int status = 0;
  if (!words.assemble_only) {
    stop_gently_on(SIGTERM);
    stop_gently_on(SIGINT);
    const Ending ending = machine.run();
    if (ending_signal != 0) std::raise(ending_signal);
    say(words, rars_ending(machine, ending, words));
    show_state(machine, machine.instructions(), words);
    status = ending.stop == Stop::fault  ? words.run_error_status & 255
             : ending.stop == Stop::exit ? ending.status
                                         : 0;
  }
  save_dumps(machine, words);
  return status;
}

}  // namespace

Command rars_command() {
  return {.name = "rars",
          .summary = "Run RISC-V assembly with RARS's own command line",
          .run_with_words = run_rars,
          .own_help = help};
}

}  // namespace cairn::cli
