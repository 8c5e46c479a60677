#include "fuzz/targets.hpp"

#include <array>
#include <fstream>

#include "base/failure.hpp"
#include "cli/drop_ins.hpp"
#include "cli/help.hpp"

namespace cairn::testing {
namespace {

constexpr auto targets = std::to_array<FuzzTarget>({
    {"elf", "input",
     "symbolize -e input -f -i -C 0x10 0x400200 _start\n"
     "conventions input\n"
     "riscv --max-steps 2000 input"},
    {"pe", "input",
     "symbolize -e input -f -i -C 0x10001010 _start\n"
     "conventions input --explain\n"
     "conventions input --declarations\n"
     "disasm input"},
    {"dwarf", "input",
     "symbolize -e input --json -C _start _start+20 walk walk+10 walk+30 walk+50 walk+70\n"
     "llvm-symbolizer -e input FRAME\twalk DATA\ttable\n"
     "disasm input specimen.cpp:30\n"
     "stack --locals --core core --exe input"},
    {"frames", "input", "stack --core core --exe input"},
    {"core", "input", "stack --locals --core input --exe program\nstack --json --core input"},
    {"trace", "input",
     "view input\n"
     "view input --format steps\n"
     "view input --format summary\n"
     "view input --format html\n"
     "view input --format jsonl\n"
     "view input --format folded\n"
     "view input --format speedscope\n"
     "view input --format perfetto --depth 3"},
    {"raw", "input", "symbolize --trace input --debug-dir symbols\nsymbolize --json --trace input"},
    {"assembler", "input.s",
     "riscv --max-steps 2000 input.s\n"
     "riscv --max-steps 2000 --dialect gnu --rv64 input.s\n"
     "rars a input.s\n"
     "disasm input.s"},
});

int run(std::vector<std::string> words) try {
  if (const auto status = cli::run_as_symbolizer(words[0], {words.begin() + 1, words.end()})) {
    return *status;
  }
  return cli::run_command_line(std::move(words));
} catch (const Failure&) {
  return cli::status_bad_input;
}

}  // namespace

std::span<const FuzzTarget> fuzz_targets() { return targets; }

int run_fuzz_target(const FuzzTarget& target, std::string_view input) {
  std::ofstream(std::string(target.file), std::ios::binary) << input;
  int taken = 0;
  for (const std::string& command : cli::split(target.commands, '\n')) {
    if (run(cli::split(command, ' ')) == 0) ++taken;
  }
  return taken;
}

}  // namespace cairn::testing
