// Assembles files: chooses each one's rules, and makes passes until the plan holds.
#include <algorithm>
#include <optional>

#include "base/failure.hpp"
#include "riscv/asm_helpers.hpp"
#include "riscv/asm_link.hpp"
#include "riscv/gotos.hpp"

namespace cairn::riscv {
namespace {

using namespace assembler;

bool is_gnu(const SourceFile& file, const AssemblyOptions& options) {
  if (options.exactly_rars) return false;
  if (options.dialect) return *options.dialect == Dialect::gnu;
  return find_directive(file.text, ".file", "\"") || find_directive(file.text, ".attribute");
}

Xlen xlen_of(const std::vector<SourceFile>& files, const AssemblyOptions& options) {
  std::optional<Xlen> xlen = options.xlen;
  for (const SourceFile& file : files) {
    if (!is_gnu(file, options)) continue;
    const bool is_64 = find_directive(file.text, ".attribute", "\"rv64").has_value();
    if (!is_64 && !find_directive(file.text, ".attribute", "\"rv32")) continue;
    const Xlen own = is_64 ? Xlen::rv64 : Xlen::rv32;
    if (xlen && *xlen != own) {
      throw Failure(Printable{file.path}, ": compiled for RV", is_64 ? 64 : 32,
                    ", but the program is RV", is_64 ? 32 : 64);
    }
    xlen = own;
  }
  return xlen.value_or(Xlen::rv32);
}

// Corrects the plan. Returns whether it was right already.
bool holds(Plan& plan, Pass& pass, unsigned number) {
  constexpr unsigned most_passes = 16;
  if (std::vector<Plan::Room> rooms = pass.output.rooms(); rooms != plan.sections) {
    if (number == most_passes)
      throw Failure("the sizes of the sections depend on themselves, and do not settle");
    plan.sections = std::move(rooms);
    return false;
  }
  // Growing one branch can put another out of reach. Code can at most double, so growing all
  // that are half-way there puts an end to that.
  if (far_branches(pass, 4096).empty()) return true;
  for (const std::uint32_t branch : far_branches(pass, number < 6 ? 4096 : 2048))
    plan.long_branches.insert(branch);
  return number >= most_passes - 1;
}

void settle(std::optional<Pass>& pass, Plan& plan, std::span<const Unit> units,
            const Layout& layout, const Diagnostics& of_reading) {
  unsigned number = 0;
  do {
    pass.emplace(layout, plan, of_reading);
    for (const Unit& unit : units) assemble_unit(*pass, unit);
    publish_globals(*pass);
  } while (!holds(plan, *pass, ++number));
}

bool needs_helpers(Pass& pass) {
  std::string source;
  return std::ranges::any_of(pass.symbols.labels(), [&](const Label& label) {
    if (label.is_defined() || pass.symbols.find_global(label.name)) return false;
    if (source.empty()) source = helper_source(pass.rules.xlen);
    return is_helper(label.name, source);
  });
}

Assembly assemble_files(std::vector<SourceFile> files, const AssemblyOptions& options,
                        const Sandbox* sandbox) {
  const std::string path = files.front().path;
  Rules rules = {.exact = options.exactly_rars,
                 .pseudo_instructions = options.pseudo_instructions,
                 .xlen = xlen_of(files, options)};
  Diagnostics of_reading;
  Sources sources(sandbox, of_reading);
  Platform platform = Platform::rars;
  std::vector<Unit> units;
  Plan plan;
  std::optional<Pass> pass;
  Assembly assembly;
  try {
    for (SourceFile& file : files) {
      rules.gnu = is_gnu(file, options);
      if (rules.gnu) platform = Platform::gnu;
      units.push_back(sources.read(std::move(file), rules));
    }
    settle(pass, plan, units, *options.layout, of_reading);
    if (platform == Platform::gnu && needs_helpers(*pass)) {
      rules.gnu = true;
      units.push_back(
          sources.read({.path = "<built in>", .text = helper_source(rules.xlen)}, rules));
      settle(pass, plan, units, *options.layout, of_reading);
    }
    assembly.image = make_image(*pass, fill_in_labels(*pass, units), platform);
  } catch (const GiveUp&) {
    assembly.image = {};
  }
  assembly.image.path = path;
  assembly.image.files = sources.take_files();
  if (!options.exactly_rars) unmark_gotos(assembly.image);
  assembly.diagnostics = (pass ? pass->diagnostics : of_reading).finish(assembly.image.files);
  return assembly;
}

}  // namespace

Assembly assemble(std::span<const std::string> files, const AssemblyOptions& options,
                  const Sandbox& sandbox) {
  if (files.empty()) throw Failure("there is no file to assemble");
  std::vector<SourceFile> sources;
  for (const std::string& path : files) {
    sources.push_back({.path = path, .text = read_source(path)});
    const std::string_view start = std::string_view(sources.back().text).substr(0, 16);
    if (start.find('\0') != std::string_view::npos)
      throw Failure(Printable{path}, ": not assembly, but a binary file");
  }
  return assemble_files(std::move(sources), options, &sandbox);
}

Assembly assemble_text(std::string text, const AssemblyOptions& options, const std::string& name) {
  std::vector<SourceFile> sources;
  sources.push_back({.path = name, .text = std::move(text)});
  return assemble_files(std::move(sources), options, nullptr);
}

}  // namespace cairn::riscv
