// The instruction table and GNU's dialect, against LLVM's assembler and disassembler.
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "base/failure.hpp"
#include "isa/riscv_aliases.hpp"
#include "riscv/load.hpp"
#include "support/workspace.hpp"

namespace cairn::riscv {
namespace {

using testing::lines_of;
using testing::Workspace;

class Encoding : public ::testing::TestWithParam<Xlen> {
 protected:
  static bool is_rv64() { return GetParam() == Xlen::rv64; }
  static std::string llvm() {
    return concatenate("llvm-mc -triple=riscv", is_rv64() ? 64 : 32, " -mattr=+m,+a,+f,+d");
  }

  std::vector<std::uint32_t> by_llvm(const std::string& source) const {
    workspace.output_of(llvm() +
                            " -filetype=obj -o a.o && ld.lld -e 0 -Ttext=0x400000 a.o -o a.elf && "
                            "llvm-objcopy -O binary -j .text a.elf a.bin",
                        source);
    return words_of(as_bytes(workspace.read("a.bin")));
  }

  static std::vector<std::uint32_t> by_cairn(const std::string& source) {
    const Assembly assembly = assemble_text(source, {.xlen = GetParam(), .dialect = Dialect::gnu});
    for (const Diagnostic& diagnostic : assembly.diagnostics)
      ADD_FAILURE() << text_of(diagnostic, false);
    return words_of(assembly.image.bytes_from(0x400000));
  }

  static std::vector<std::uint32_t> words_of(Bytes bytes) {
    std::vector<std::uint32_t> words;
    for (std::size_t at = 0; at + 4 <= bytes.size(); at += 4)
      words.push_back(load<std::uint32_t>(&bytes[at]));
    return words;
  }

  // With a branch's target as a distance, which LLVM 14 takes only as a bare number.
  static std::string source_of(const Instruction& instruction, std::string_view from) {
    return text_of(instruction, 0, concatenate(from, instruction.immediate)) + '\n';
  }

  Workspace workspace;
};

bool has_no_spelling(const Instruction& instruction, std::string_view operands) {
  if (operands.ends_with('m')) return instruction.mode == 5 || instruction.mode == 6;
  if (operands.ends_with('M')) return instruction.mode != 0;  // LLVM 14 takes no mode for these.
  return operands == "F" && (instruction.immediate % 16 == 0 || instruction.immediate < 16);
}

TEST_P(Encoding, EveryInstructionIsDecodedPrintedAndAssembledAsByLlvm) {
  std::mt19937 random(1);
  std::vector<std::uint32_t> words;
  std::string source;
  std::string for_llvm;
  for (const Definition& row : definitions().subspan(1)) {
    if (row.rv64_only && !is_rv64()) {
      EXPECT_EQ(decode(row.match, Xlen::rv32).op, Op::illegal) << row.name;
      continue;
    }
    for (int count = 0; count < 60;) {
      // Sparse and dense words reach the short forms and the ends of each range.
      auto bits = static_cast<std::uint32_t>(random());
      for (int more = count % 3 == 0 ? 0 : 3; more > 0; --more)
        bits = static_cast<std::uint32_t>(count % 3 == 1 ? bits & random() : bits | random());
      const std::uint32_t word =
          row.match |
          (bits & ~row.mask & (row.operands == "ds>" && !is_rv64() ? ~(1U << 25) : ~0U));
      const Instruction instruction = decode(word, GetParam());
      ASSERT_EQ(instruction.op, row.op) << row.name;
      ASSERT_EQ(encode(instruction), word) << row.name;
      if (has_no_spelling(instruction, row.operands)) continue;
      ++count;
      const std::string line = source_of(instruction, ". + ");
      if (row.op == Op::add && line.starts_with("mv")) continue;  // RARS's move, and not GNU's.
      words.push_back(word);
      source += line;
      for_llvm += source_of(instruction, "");
    }
  }
  EXPECT_EQ(by_llvm(for_llvm), words);
  EXPECT_EQ(by_cairn(source), words);
}

TEST_P(Encoding, EveryCompressedInstructionExpandsAsLlvmReadsIt) {
  std::string bytes;
  for (unsigned half = 1; half < 0x10000; ++half) {
    if (half % 4 != 3)
      bytes += "[" + std::to_string(half % 256) + ' ' + std::to_string(half / 256) + "]\n";
  }
  // It exits with 1 for the reserved encodings, which it leaves out.
  std::map<unsigned, std::string> known;
  for (const std::string& line :
       lines_of(workspace.run(llvm() + ",+c -disassemble -show-encoding 2>/dev/null", bytes).out)) {
    const std::size_t at = line.find("[0x");
    if (at == std::string::npos) continue;
    known[static_cast<unsigned>(std::stoul(line.substr(at + 8, 2) + line.substr(at + 3, 2), nullptr,
                                           16))] = line.substr(0, line.find('#'));
  }

  std::string source;
  std::vector<std::uint32_t> words;
  for (unsigned half = 0; half < 0x10000; ++half) {
    if (half % 4 == 3) continue;
    Instruction instruction = decode(half, GetParam());
    ASSERT_EQ(instruction.size, 2);
    const auto text = known.find(half);
    if (text == known.end()) {
      EXPECT_EQ(instruction.op, Op::illegal) << std::hex << half;
      continue;
    }
    // LLVM has no long spelling for hints, and reads two kinds that the manual reserves.
    const bool is_wide_shift = !is_rv64() && (half >> 12 & 1) != 0 &&
                               text->second.starts_with("\ts") && half % 4 != 0 &&
                               text->second.find("i\t") != std::string::npos;
    const bool is_zero_upper = (half & 0xf07f) == 0x6001;
    if (text->second.starts_with("\tc.") || is_wide_shift || is_zero_upper) continue;
    if (text->second.starts_with("\tmv") && instruction.op == Op::add)
      instruction = {.op = Op::addi, .rd = instruction.rd, .rs1 = instruction.rs2};
    source += text->second + '\n';
    words.push_back(encode(instruction));
  }
  EXPECT_GT(words.size(), 40000U);
  EXPECT_EQ(by_llvm(source), words);
}

TEST_P(Encoding, GnuPseudoInstructionsAndRelocationsAreLlvms) {
  const std::map<char, std::string> samples = {
      {'d', "a0"},  {'s', "s1"},       {'t', "t2"}, {'D', "fa0"},    {'S', "fs1"},
      {'T', "ft2"}, {'U', "fs3"},      {'j', "-7"}, {'o', "12(s1)"}, {'p', "top"},
      {'a', "top"}, {'E', "uscratch"}, {'Z', "9"},  {'<', "5"},      {'>', "6"}};
  std::string source = ".option norelax\ntop:\n";
  for (const Alias& alias : aliases()) {
    const bool is_missing = is_rv64() ? alias.name.starts_with("rd") && alias.name.ends_with('h')
                                      : definition(alias.fixed.op).rv64_only;
    if ((alias.spellings & (spelling::gnu | spelling::gnu_only)) == 0 || is_missing) continue;
    source += alias.name;
    for (const char& letter : alias.operands)
      source += (&letter == alias.operands.data() ? " " : ", ") + samples.at(letter);
    source += '\n';
  }
  source += R"(
    call f1; call t0, f1; tail f1; jump f1, t3; call f1@plt
    la a0, s1; lla a1, s1+8; lw a2, s1; sb a3, s1-1, t0; fld fa0, s1, t1
    lui a0, %hi(s1+2048); sw a1, %lo(s1+2048)(a0)
 1: auipc a0, %pcrel_hi(s1); addi a0, a0, %pcrel_lo(1b)
    li a0, 4096; li a0, -2049; li a0, 0x7ffff800; li a0, 1 + 2 << 3 | 1
    sext.b a0, a1; zext.h a0, a1; amoadd.w.aqrl a0, a1, 0(a2) /* comment */
    .p2align 4
f1: beq a0, a1, 1f
    .rept 3
    nop
    .endr
 1: .word s1 - f1, . - top
s1: .ascii "\101\x42\n\0"
)";
  const auto listing = [](const std::vector<std::uint32_t>& words) {
    std::string text;
    for (const std::uint32_t word : words)
      text += concatenate(Hex{word, 8}, ' ', text_of(decode(word, GetParam()), 0), '\n');
    return text;
  };
  EXPECT_EQ(listing(by_cairn(source)), listing(by_llvm(source)));
}

INSTANTIATE_TEST_SUITE_P(Riscv, Encoding, ::testing::Values(Xlen::rv32, Xlen::rv64));

TEST(Registers, FollowTheOperandsKinds) {
  const auto of = [](const std::string& line) {
    const Instruction instruction =
        decode(assemble_text(line).image.bytes_from(0x400000), Xlen::rv32);
    return std::pair(reads(instruction), writes(instruction));
  };
  const auto set = [](auto... names) {
    return (RegisterSet{0} | ... | (RegisterSet{1} << *find_register(names)));
  };
  EXPECT_EQ(of("fsd fs0, 8(sp)"), std::pair(set("fs0", "sp"), set()));
  EXPECT_EQ(of("fmadd.s f0, f1, f2, f3"), std::pair(set("f1", "f2", "f3"), set("f0")));
  EXPECT_EQ(of("feq.d a0, f1, f2"), std::pair(set("f1", "f2"), set("a0")));
  EXPECT_EQ(of("csrrwi t0, fcsr, 5"), std::pair(set(), set("t0")));
  EXPECT_EQ(of("add zero, zero, a1"), std::pair(set("a1"), set()));
  EXPECT_EQ(of("sc.w a0, a1, (a2)"), std::pair(set("a1", "a2"), set("a0")));
}

}  // namespace
}  // namespace cairn::riscv
