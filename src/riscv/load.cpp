#include "riscv/load.hpp"

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "riscv/asm_source.hpp"

namespace cairn::riscv {
namespace {

// None when it is not an ELF file, or cannot be read.
std::optional<std::uint16_t> elf_machine(const std::string& path) {
  Arena arena;
  const Result<Bytes> bytes = map_file(path, arena);
  if (!bytes || bytes->size() < sizeof(Elf32_Ehdr) || !as_text(*bytes).starts_with(ELFMAG))
    return {};
  return load<Elf32_Ehdr>(bytes->data()).e_machine;
}

// Counts the words that only one of the two machines has.
int riscv_words_less_x86(const std::string& path) {
  constexpr std::string_view of_x86[] = {
      "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rsp",  "rbp", "rip",  "eax",          "ebx",
      "ecx", "edx", "esi", "edi", "esp", "ebp", "xmm0", "r12", "r12d", ".intel_syntax"};
  const std::string text = assembler::read_source(path);
  int balance = 0;
  bool in_comment = false;
  std::vector<assembler::Token> tokens;
  for (std::string_view rest = std::string_view(text).substr(0, 1 << 20); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    tokens.clear();
    assembler::scan(line, {.gnu = true}, in_comment, tokens);
    for (const assembler::Token& token : tokens) {
      balance += find_register(token.text) || token.text == "ecall" ? 1 : 0;
      balance -= static_cast<int>(
          std::ranges::count(of_x86, token.text.substr(token.text[0] == '%' ? 1 : 0)));
    }
  }
  return balance;
}

}  // namespace

bool is_named_as_assembly(const std::string& path) {
  const std::string name = assembler::lower_case(path);
  return name.ends_with(".s") || name.ends_with(".asm");
}

bool is_riscv_program(std::span<const std::string> files) {
  if (files.empty()) return false;
  if (!std::ranges::all_of(files, is_named_as_assembly))
    return files.size() == 1 && elf_machine(files[0]) == EM_RISCV;
  int balance = 0;
  for (const std::string& path : files) balance += riscv_words_less_x86(path);
  return balance >= 0;
}

Image load_program(std::span<const std::string> files, const AssemblyOptions& options,
                   const Sandbox& sandbox) {
  if (files.size() == 1 && !is_named_as_assembly(files[0]) && elf_machine(files[0]))
    return load_elf(files[0]);
  Assembly assembly = assemble(files, options, sandbox);
  if (assembly.diagnostics.empty()) return std::move(assembly.image);

  const auto errors = std::ranges::count_if(assembly.diagnostics, &Diagnostic::is_error);
  for (const std::string& path : files) {
    if (errors == 0 || riscv_words_less_x86(path) >= 0) continue;
    throw Failure(Printable{path}, ": this is x86 assembly, not RISC-V; `cairn trace` runs x86-64");
  }
  const char* no_colour = std::getenv("NO_COLOR");
  const bool colour = isatty(STDERR_FILENO) != 0 && (no_colour == nullptr || *no_colour == '\0');
  std::string text;
  for (const Diagnostic& diagnostic : assembly.diagnostics) text += text_of(diagnostic, colour);
  write_all(STDERR_FILENO, text);
  if (errors > 0)
    throw Failure(Printable{files[0]}, ": ", errors, errors == 1 ? " error" : " errors",
                  " in the assembly");
  return std::move(assembly.image);
}

}  // namespace cairn::riscv
