// The reader on debug information that is wrong. The sanitizers watch these too.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "object/elf.hpp"
#include "support/workspace.hpp"
#include "symbols/places.hpp"

namespace cairn::symbols {
namespace {

const std::string& program_by(const char* compiler) {
  static std::map<std::string, std::string> programs;
  std::string& program = programs[compiler];
  if (!program.empty()) return program;
  const testing::Workspace workspace;
  workspace.write("p.cpp", R"(volatile int v;
    namespace n { struct S { static void put(int k) { for (; k > v; --k) v = k; } }; }
    static void twice(int k) { n::S::put(k); if (v) n::S::put(k + 1); }
    extern "C" void _start() { twice(v); })");
  workspace.output_of(std::string(compiler) + " -O2 -nostdlib -static p.cpp -o p");
  return program = workspace.read("p");
}

RC_GTEST_PROP(DamagedDwarf, NeverMakesTheReaderStrayOrLoseTheSymbols, ()) {
  std::string bytes = program_by(*rc::gen::element("g++ -gdwarf-3", "g++ -g", "clang++ -g"));
  Arena arena;
  const object::ObjectFile file = *object::parse_elf(as_bytes(bytes), "p", arena);
  for (const object::Section& section : file.sections) {
    if (!section.name.starts_with(".debug_") || *rc::gen::arbitrary<bool>()) continue;
    const std::size_t start = section.stored.data() - file.bytes.data();
    const auto place = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, section.size));
    bytes[start + place] = *rc::gen::resize(100, rc::gen::arbitrary<char>());
  }

  Symbolizer& symbolizer = *Symbolizer::create(*object::make_module(file, arena), arena);
  const AddressRange code = file.section(".text")->addresses;
  for (std::uint64_t address = code.begin; address < code.end; ++address) {
    Vector<Frame> frames(arena);
    symbolizer.append_frames(CodeAddress::instruction(address), 0, frames);
    RC_ASSERT(!frames.back().inlined);
  }
  find_line(symbolizer, "p.cpp", 2, arena);
  RC_ASSERT(!find_function(symbolizer, "_start", Search::everything, arena).empty());
  RC_ASSERT(!list_functions(symbolizer, arena).empty());
}

TEST(DamagedDwarf, LinesThatGoBackwardsLeaveTheRestResolving) {
  const testing::Workspace workspace;
  workspace.write("p.s", R"(
    .globl _start
    _start: .fill 64, 1, 0x90
    .section .debug_abbrev
    .byte 1, 0x11, 0, 0x10, 0x17, 0x11, 0x01, 0x12, 0x0b, 0, 0, 0  # stmt_list, low_pc, high_pc
    .section .debug_info
    .long 1f - 0f
    0: .short 4; .long 0; .byte 8, 1; .long 0; .quad _start; .byte 64
    1:
    .macro row offset, step
    .byte 0, 9, 2; .quad _start + \offset; .byte 3, \step, 1  # set_address, advance_line, copy
    .endm
    .section .debug_line
    .long 2f - 0f
    0: .short 2; .long 1f - . - 4
    .byte 1, 1, 0, 1, 4, 0, 1, 1, 0; .asciz "p.s"; .byte 0, 0, 0, 0
    1: row 32, 9; row 40, 10; row 48, 10; row 0, 10; row 8, 10
    .byte 2, 8, 0, 1, 1  # advance_pc, end_sequence
    2:
  )");
  workspace.output_of("gcc -nostdlib -static p.s -o p");
  Arena arena;
  const object::Module& module = **object::open_module(workspace.path("p"), arena);
  Symbolizer& symbolizer = *Symbolizer::create(module, arena);
  const std::pair<int, unsigned> expected[] = {{0, 40}, {9, 50}, {20, 0}, {33, 10}, {47, 20}};
  for (const auto& [offset, line] : expected) {
    EXPECT_EQ(symbolizer.calls_at(module.file.entry + offset)[0].line, line) << offset;
  }
}

}  // namespace
}  // namespace cairn::symbols
