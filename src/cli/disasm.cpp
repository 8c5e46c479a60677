// `cairn disasm`: shows source beside assembly.

#include <algorithm>
#include <memory>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "cli/command.hpp"
#include "cli/files.hpp"
#include "flow/lister.hpp"
#include "report/listing.hpp"
#include "riscv/listing.hpp"
#include "riscv/load.hpp"

namespace cairn::cli {
namespace {

struct Options {
  ProgramWords program;
  std::string what;
  std::string syntax = "intel";
  bool rv64 = false;
  bool json = false;
  std::string html;
};

isa::x86::Syntax syntax_named(const std::string& name) {
  if (name == "intel") return isa::x86::Syntax::intel;
  if (name == "att") return isa::x86::Syntax::att;
  throw WrongCall(concatenate("--syntax is intel or att, not ", Printable{name}));
}

void show(const flow::Selection& selection, const report::Complete& complete,
          const Options& options) {
  report::Destination output;
  (options.json ? report::print_listings_json : report::print_listings)(selection, complete,
                                                                        output);
  output.finish();
}

// Of a program that was just compiled, only what its sources define is of interest.
flow::Selection select_all(symbols::Symbolizer& symbolizer, bool is_from_sources) {
  std::vector<flow::Listing> functions = flow::named_functions(symbolizer);
  if (is_from_sources && symbolizer.module().has_dwarf()) {
    std::erase_if(functions, [&](const flow::Listing& function) {
      const std::span<const dwarf::Call> calls = symbolizer.calls_at(function.address);
      return calls.empty() || calls.front().line == 0;
    });
  }
  return flow::select_whole(std::move(functions));
}

int disassemble_riscv(const Options& options) {
  const std::vector<std::string>& files = options.program.files;
  check_output(options.html, files);
  riscv::AssemblyOptions assembly;
  if (options.rv64) assembly.xlen = riscv::Xlen::rv64;
  const riscv::Image image = riscv::load_program(files, assembly, riscv::Sandbox(files, {}));
  show(
      riscv::select_code(image, options.what),
      [&](const flow::Listing& function) { return riscv::list(image, function); }, options);
  return 0;
}

int disassemble(Options& options) {
  const isa::x86::Syntax syntax = syntax_named(options.syntax);
  if (options.json && !options.html.empty()) throw WrongCall("choose --json or --html");
  std::vector<std::string>& words = options.program.files;
  if (words.size() > 1 && !toolchain::is_source(words.back()) &&
      !riscv::is_named_as_assembly(words.back())) {
    options.what = words.back();
    words.pop_back();
  }
  if (riscv::is_riscv_program(words)) return disassemble_riscv(options);
  if (words.size() > 1 && !std::ranges::all_of(words, toolchain::is_source)) {
    throw WrongCall("name a PROGRAM, and then at most one function, FILE:LINE or address");
  }
  const bool is_from_sources = !words.empty() && toolchain::is_source(words.front());
  const toolchain::Program program = prepare_program(options.program, {options.html});

  Arena arena;
  const object::Module& module = *value_or_fail(object::open_module(program.path, arena));
  symbols::Symbolizer* symbolizer = symbols::Symbolizer::create(module, arena);
  if (symbolizer == nullptr) throw Failure(out_of_memory);
  flow::Lister lister(*symbolizer, syntax);
  show(
      options.what.empty() ? select_all(*symbolizer, is_from_sources)
                           : flow::select(*symbolizer, options.what),
      [&](const flow::Listing& function) { return lister.list(function); }, options);
  return 0;
}

}  // namespace

Command disasm_command() {
  const auto options = std::make_shared<Options>();
  return {
      .name = "disasm",
      .summary = "Show source beside assembly",
      .examples =
          "  cairn disasm examples/factorial.cpp factorial\n"
          "  cairn disasm ./server parser.c:120\n"
          "  cairn disasm --syntax att ./server 0x401136\n",
      .options =
          {
              {"PROGRAM", "", "An executable or sources, then a FUNCTION, FILE:LINE or ADDRESS",
               &options->program.files},
              {"--syntax", "NAME", "intel (the default) or att", &options->syntax},
              {"--rv64", "", "Take RISC-V assembly for RV64", &options->rv64},
              {"--json", "", "Print JSON", &options->json},
              {"--cflags", "FLAGS", "Add to the compiler's -g -O0 -no-pie",
               &options->program.cflags},
          },
      .run = [options] { return disassemble(*options); },
  };
}

}  // namespace cairn::cli
