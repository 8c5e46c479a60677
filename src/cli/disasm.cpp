// `cairn disasm`: shows source beside assembly.

#include <algorithm>
#include <memory>
#include <set>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "cli/command.hpp"
#include "cli/files.hpp"
#include "flow/lister.hpp"
#include "recognize/finder.hpp"
#include "report/convention_words.hpp"
#include "report/conventions.hpp"
#include "report/listing.hpp"
#include "report/progress.hpp"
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
  if (!options.html.empty()) {
    const std::string title(base_name(options.program.files.front()));
    report::write_file(options.html, report::listings_page(selection, complete, title));
    return;
  }
  report::Destination output;
  (options.json ? report::print_listings_json : report::print_listings)(selection, complete,
                                                                        output);
  output.finish();
}

// Of a program that was just compiled, only what its sources define is of interest.
bool is_wanted(symbols::Symbolizer& symbolizer, const flow::Listing& function,
               const Options& options) {
  if (!toolchain::is_source(options.program.files.front()) || !symbolizer.module().has_dwarf())
    return true;
  const std::span<const dwarf::Call> calls = symbolizer.calls_at(function.address);
  return !calls.empty() && calls.front().line != 0;
}

flow::Selection select_named(symbols::Symbolizer& symbolizer, const Options& options) {
  if (!options.what.empty()) return flow::select(symbolizer, options.what);
  std::vector<flow::Listing> functions = flow::named_functions(symbolizer);
  std::erase_if(functions,
                [&](const flow::Listing& it) { return !is_wanted(symbolizer, it, options); });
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

// Where symbols or lines are lacking, or conventions differ, the code itself is asked.
void show_recognised(symbols::Symbolizer& symbolizer, flow::Lister& lister,
                     const Options& options) {
  report::Progress progress("reading the code");
  recognize::Recognition recognition(symbolizer.module().file,
                                     {.named = recognize::named_starts(symbolizer)},
                                     [&](double share) { progress.show(share); });
  progress.erase();
  lister.add_names([&](std::uint64_t address) {
    const bool starts_function = std::ranges::binary_search(recognition.functions(), address, {},
                                                            &recognize::Function::address);
    return starts_function ? report::made_up_name(address) : "";
  });
  const flow::Finder find = [&](std::uint64_t address) {
    return recognize::find_listing(symbolizer, lister, recognition, address);
  };
  std::vector<flow::Listing> all;
  std::set<std::uint64_t> listed;
  for (const recognize::Function& function : recognition.functions()) {
    std::optional<flow::Listing> found =
        options.what.empty() ? find(function.address) : std::nullopt;
    if (!found || listed.contains(found->address) || !is_wanted(symbolizer, *found, options))
      continue;
    for (const AddressRange range : found->ranges) listed.insert(range.begin);
    all.push_back(std::move(*found));
  }
  const report::Annotator annotator(recognition);
  const auto complete = [&](const flow::Listing& function) {
    flow::Listing listing = lister.list(function);
    annotator.annotate(listing);
    return listing;
  };
  show(options.what.empty() ? flow::select_whole(std::move(all))
                            : flow::select(symbolizer, options.what, find),
       complete, options);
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

  const toolchain::Program program = prepare_program(options.program, {options.html});

  Arena arena;
  const object::Module& module = *value_or_fail(object::open_module(program.path, arena));
  symbols::Symbolizer* symbolizer = symbols::Symbolizer::create(module, arena);
  if (symbolizer == nullptr) throw Failure(out_of_memory);
  flow::Lister lister(*symbolizer, syntax);
  if (module.has_dwarf() && module.file.format == object::Format::elf &&
      module.file.address_size == 8) {
    show(
        select_named(*symbolizer, options),
        [&](const flow::Listing& it) { return lister.list(it); }, options);
  } else {
    show_recognised(*symbolizer, lister, options);
  }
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
              {"--syntax", "intel|att", "How x86 is written; intel by default", &options->syntax},
              {"--rv64", "", "Take RISC-V assembly for RV64", &options->rv64},
              {"--json", "", "Print JSON", &options->json},
              {"--html", "FILE", "Write a page that works offline", &options->html},
              {"--cflags", "FLAGS", "Add to the compiler's -g -O0 -no-pie",
               &options->program.cflags},
          },
      .run = [options] { return disassemble(*options); },
  };
}

}  // namespace cairn::cli
