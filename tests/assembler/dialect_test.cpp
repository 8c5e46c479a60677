// RARS's dialect, Cairn's extensions to it, and what is said about mistakes.
#include <gmock/gmock.h>

#include <random>

#include "base/failure.hpp"
#include "riscv/java_numbers.hpp"
#include "riscv/load.hpp"

namespace cairn::riscv {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;

const AssemblyOptions exact = {.exactly_rars = true};
const AssemblyOptions exact_64 = {.xlen = Xlen::rv64, .exactly_rars = true};
const AssemblyOptions gnu = {.dialect = Dialect::gnu};

std::string messages_of(const std::string& source, const AssemblyOptions& options = {}) {
  std::string text;
  for (const Diagnostic& diagnostic : assemble_text(source, options).diagnostics)
    text += text_of(diagnostic, false);
  return text;
}

Image image_of(const std::string& source, const AssemblyOptions& options = {}) {
  Assembly assembly = assemble_text(source, options);
  EXPECT_FALSE(assembly.failed()) << messages_of(source, options);
  return std::move(assembly.image);
}

std::string code_of(const std::string& source, const AssemblyOptions& options = {}) {
  const Image image = image_of(source, options);
  std::string text;
  for (std::uint64_t address = 0x400000; image.holds_code(address); address += 4) {
    text += (text.empty() ? "" : "; ") +
            text_of(decode(image.bytes_from(address), image.xlen), address);
  }
  return text;
}

// Without the zeros at its end.
std::string data_of(const std::string& source, const AssemblyOptions& options = {}) {
  std::string bytes(as_text(image_of(".data\n" + source, options).bytes_from(0x10010000)));
  return bytes.erase(bytes.find_last_not_of('\0') + 1);
}

std::uint64_t address_of(const std::string& source, std::string_view label,
                         const AssemblyOptions& options = {}) {
  const Image image = image_of(source, options);
  return image.find_symbol(label) == nullptr ? 0 : image.find_symbol(label)->address;
}

TEST(Dialect, ExpandsAsRarsDoes) {
  const std::pair<std::string, std::string> cases[] = {
      {"ADDI a0 zero,,5", "li a0, 5"},
      {"addi t0,t0-1", "addi t0, t0, -1"},
      {"li a0, 4096", "lui a0, 0x1; addi a0, a0, 0"},
      {"li a0, 0xffffffff\nli a0, 010\nli a0, '\\101'\nli a0, 'é'",
       "li a0, -1; li a0, 8; li a0, 65; li a0, 233"},
      {"add: call add\nb: b b", "auipc t1, 0x0; jalr t1; j 0x400008"},
      {"sw a0, 0x10010800, t0", "lui t0, 0x10011; sw a0, -2048(t0)"},
      {"lw t5(sp)\nlb a0, 8", "lw t5, 0(sp); lb a0, 8(zero)"},
      {"csrw t0, utvec\nfence 3, 1", "csrw utvec, t0; fence rw, w"},
      {".eqv R t1\n.eqv N 4\n.eqv OP addi R, R,\nOP -N", "addi t1, t1, -4"},
      {".macro m(%a)\nli a0, %a\n.end_macro\n.macro m $a $b\nm($b)\n.end_macro\nm 1, -2",
       "li a0, -2"},
      {".macro m\nl: j l\n.end_macro\nm\nm()", "j 0x400000; j 0x400004"},
      {".macro m\nli a0, LATER\n.end_macro\nm\n.eqv LATER 3", "li a0, 3"},
      {"nop\r\nnop\rnop", "nop; nop; nop"},
  };
  for (const auto& [source, code] : cases) {
    EXPECT_EQ(code_of(source, exact), code) << source;
    EXPECT_EQ(code_of(source), code) << source;
  }
  EXPECT_EQ(code_of("li a0, 0x123456789", exact_64),
            "lui a0, 0x0; addiw a0, a0, 1; slli a0, a0, 11; addi a0, a0, 282; slli a0, a0, 11; "
            "addi a0, a0, 345; slli a0, a0, 10; addi a0, a0, 905");
}

TEST(Dialect, LaysOutDataAsRarsDoes) {
  const std::pair<std::string, std::string> cases[] = {
      {".byte 1\n.half 2\n.byte 3\n.dword 4", "\1\0\2\0\3\0\0\0\4"s},
      {".byte 1\n.align 0\n.word 2", "\1\2"},
      {".byte 7:3\n1 -2", "\7\7\7\1\xfe"},
      {".ascii \"a\" \"\\x41\\101\\u00e9#\"\n.string \"b\"\n\"c\"", "ax41101é#b\0c"s},
      {".float 1.5f, -Inf", "\0\0\xc0\x3f\0\0\x80\xff"s},
      {".word end\nend:", "\4\0\1\x10"s},
  };
  for (const auto& [source, bytes] : cases) {
    EXPECT_EQ(data_of(source, exact), bytes) << source;
    EXPECT_EQ(data_of(source), bytes) << source;
  }
  EXPECT_EQ(address_of(".data\n.byte 1\nx:\n.align 1\n.word 2", "x"), 0x10010004U);
  EXPECT_EQ(address_of(".data\n.byte 1\nx: .space 4", "x"), 0x10010001U);
  EXPECT_EQ(address_of(".data\n.byte 1\nx: .word 2", "x", gnu), 0x10010001U);
  EXPECT_EQ(address_of(".extern a 3\n.extern x 4", "x"), 0x10000003U);
}

TEST(Dialect, KeepsRarsQuirksOnlyWhereAsked) {
  EXPECT_EQ(data_of(".byte 1+2", exact), "\1\2");
  EXPECT_EQ(data_of(".byte 1+2"), "\3");
  EXPECT_EQ(data_of("x: .dword x", exact), "\0\0\1\x10\0\0\1\x10"s);
  EXPECT_EQ(data_of("x: .dword x"), "\0\0\1\x10"s);
  EXPECT_EQ(data_of(".zero 2\n.byte 1", exact), "\1");
  EXPECT_EQ(data_of(".zero 2\n.byte 1"), "\0\0\1"s);
  EXPECT_EQ(data_of(".ascii \"\xe9😀\"", exact), "\xef\xbf\xbd??");
  EXPECT_EQ(data_of(".ascii \"\xe9😀\""), "é😀");
  EXPECT_EQ(code_of(".data\nnop\n.text\nli a0, 4294967297", exact), "li a0, 1");
  EXPECT_EQ(code_of("slli a0, a0, 64", exact_64), "slli a0, a0, 0");
  EXPECT_THAT(messages_of("li a0, -'1'", exact), HasSubstr("no sign before a character"));
  EXPECT_EQ(code_of("li a0, -'1'"), "li a0, -49");
  EXPECT_EQ(code_of(".equ '0', 48\nli a0, '0'"), "li a0, 48");
}

TEST(Dialect, AcceptsWhatRarsRefuses) {
  const std::pair<std::string, std::string> cases[] = {
      {"1: j 1f\n1: j 1b", "j 0x400004; j 0x400004"},
      {"li a0, (2 + 3) * -4 % 7 | 1 << 8", "li a0, -6"},
      {".eqv N 10\nlw a0, N*4-4(sp)", "lw a0, 36(sp)"},
      {".equ N, 2\nli a0, N\n.set N, N+1\naddi a0, a0, N", "li a0, 2; addi a0, a0, 3"},
      {"addi a0, zero, LENGTH\n.data\nx: .word 1, 2\n.equ LENGTH, (. - x) / 4", "li a0, 2"},
      {"la a0, x+4\n.bss\nx: .zero 8", "auipc a0, 0xfc10; addi a0, a0, 4"},
      {"li a0, 0b101\nli a0, 4294967295", "li a0, 5; li a0, -1"},
      {"time: a: csrw utvec, t0\nj time", "csrw utvec, t0; j 0x400000"},
      {"li\xc2\xa0"
       "a0, 1",
       "li a0, 1"},
  };
  for (const auto& [source, code] : cases) {
    EXPECT_EQ(code_of(source), code) << source;
    EXPECT_TRUE(assemble_text(source, exact).failed()) << source;
  }
}

TEST(Dialect, StartsAtMainOnlyBelowAFunction) {
  const std::string rest = "\nmain: nop\n";
  EXPECT_EQ(image_of("f: ret" + rest + "jal f").entry, 0x400004U);
  EXPECT_EQ(image_of("f: ret" + rest + "la t0, f\njalr t0").entry, 0x400004U);
  EXPECT_EQ(image_of("f: ret" + rest + "jal f", exact).entry, 0x400000U);
  EXPECT_EQ(image_of("start: jal main" + rest + "j start").entry, 0x400000U);
  EXPECT_EQ(image_of(".file \"a.c\"\nf: ret" + rest).entry, 0x400004U);
}

TEST(Dialect, GnuSectionsStayWholeAndFarBranchesGrow) {
  EXPECT_EQ(data_of(".byte 1\n.section .rodata\n.byte 3\n.data\n.byte 2", gnu), "\1\2\0\0\3"s);
  // The second branch grows, and that puts the first one's target out of reach too.
  const std::string code =
      code_of("bnez a0, 1f\nbltu a0, a1, 2f\n.rept 1021\nnop\n.endr\n1: nop\nnop\n2: nop", gnu);
  EXPECT_THAT(code, ::testing::StartsWith(
                        "beqz a0, 0x400008; j 0x401004; bgeu a0, a1, 0x400010; j 0x40100c; nop"));
}

TEST(Mistakes, AreAllShownWithCaretAndSuggestion) {
  EXPECT_EQ(messages_of("main:\tj mian\n.macro m(%x)\n  mv a0, %x\n.end_macro\n  m(4)\n"),
            "program.s:1:9: error: 'mian' is not defined\n"
            "    1 | main:   j mian\n"
            "      |           ^~~~\n"
            "      = did you mean 'main'?\n"
            "program.s:3:10: error: mv needs an integer register here, not '4'\n"
            "    3 |   mv a0, %x\n"
            "      |          ^~\n"
            "      = in a macro used at program.s:5\n"
            "      = for a number, write li\n");
}

TEST(Mistakes, NameTheirCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"li $t0, 1", "MIPS habit: write t0"},
      {"lw a0, 4($sp)", "MIPS habit: write sp"},
      {"syscall", "write ecall"},
      {".data\n.asciiz \"a\"", "write .asciz"},
      {".data\nli a0, 1", "put .text before it"},
      {".word 1", "put .data before it"},
      {"add a0, a0, 1", "write addi"},
      {"addi a0, a0, 0xfff", "-2048 to 2047"},
      {"x: sw a0, x", "needs a register to hold the address"},
      {"ld a0, 0(sp)", "--rv64"},
      {"nop // comment", "a comment starts with #"},
      {".data\n.ascii “a”", "curly quotes"},
      {"beqz a0, x\n.text 0x402000\nx: nop", "a branch reaches only 4096"},
      {"nop\n.text 0x400000\nnop", "already holds the instruction of line 1"},
      {"li a0, 1/0", "divides by zero"},
      {"j 1b", "no label 1:"},
      {".globl x", "made global, but is not defined"},
      {".macro m\nm\n.end_macro\nm", "uses itself"},
      {".macro m\nnop", "never ends"},
      {".eqv A B\n.eqv B A\nA", "defined through itself"},
      {".equ A, B\n.equ B, A\nli a0, A", "defined through itself"},
      {"\x1b[2J", "\\x1b"},
  };
  for (const auto& [source, message] : cases) {
    EXPECT_THAT(messages_of(source), HasSubstr(message));
    EXPECT_EQ(messages_of(source).find('\x1b'), std::string::npos);
  }
}

TEST(Limits, RefuseWhatWouldNeverEnd) {
  std::string macros = ".macro m0\n.end_macro\n";
  for (int level = 1; level < 40; ++level)
    macros += concatenate(".macro m", level, "\nm", level - 1, "\nm", level - 1, "\n.end_macro\n");
  EXPECT_THAT(messages_of(macros + "m39"), HasSubstr("expands to more than"));
  // Too few tokens to reach the limit by their count, but each is slow.
  for (const std::string& slow : {".globl " + std::string(100000, 'a'), ".unknown"s}) {
    EXPECT_THAT(messages_of(".rept 1000000\n" + slow + "\n.endr"), HasSubstr("expands to more"));
  }
  EXPECT_THAT(messages_of(".data\n.word 0:2000000000"), HasSubstr("no room"));
  EXPECT_THAT(messages_of("li a0, " + std::string(100000, '(')),
              HasSubstr("an expression may have"));
  EXPECT_THAT(messages_of(".rept 5000\nx\n.endr"), HasSubstr("stopped after 1000 errors"));
}

TEST(Limits, AnyJumbleOfTokensIsRefusedOrAssembled) {
  const std::string words[] = {
      "\n",         "\n",      "\n",      "\n",        " ",           " ",         ",",
      "(",          ")",       ":",       "-",         "+",           "/",         "=",
      ";",          "x",       "1",       "1f",        "0x80000000",  "1e",        "'",
      "'a'",        "\"",      "\"s\\\"", "%a",        "%lo",         "%pcrel_lo", "$",
      ".",          "\\",      "a0",      "f1",        "li ",         "lw ",       "sw ",
      "j ",         "call ",   "fence ",  "csrwi ",    "amoor.w.aq ", ".macro ",   ".endm ",
      ".end_macro", ".eqv ",   ".equ ",   ".data ",    ".text ",      ".word ",    ".float ",
      ".ascii ",    ".align ", ".space ", ".section ", ".globl ",     ".comm ",    ".size ",
      ".rept ",     ".endr",   "\xe2"};
  std::mt19937 random(1);
  std::size_t refused = 0;
  for (int round = 0; round < 6000; ++round) {
    std::string source;
    for (int count = 0; count < round % 24; ++count) source += words[random() % std::size(words)];
    const Assembly assembly = assemble_text(source, round % 5 == 0   ? exact
                                                    : round % 5 == 1 ? gnu
                                                                     : AssemblyOptions());
    for (const Diagnostic& diagnostic : assembly.diagnostics)
      ASSERT_THAT(text_of(diagnostic, false), HasSubstr("^")) << source;
    refused += assembly.failed() ? 1 : 0;
  }
  EXPECT_GT(refused, 3000U);
  EXPECT_LT(refused, 6000U);
}

TEST(Java, PrintsAndReadsRealsInItsOwnWay) {
  EXPECT_EQ(java_text(0.001), "0.001");
  EXPECT_EQ(java_text(1e7), "1.0E7");
  EXPECT_EQ(java_text(9999999.0F), "9999999.0");
  EXPECT_EQ(java_text(-0.0), "-0.0");
  EXPECT_EQ(java_text(2e23), "1.9999999999999998E23");
  EXPECT_EQ(java_text(0x1p31F), "2.14748365E9");
  EXPECT_EQ(java_text(0x1p-149F), "1.4E-45");
  EXPECT_EQ(java_text(0x1p-1074), "4.9E-324");
  EXPECT_EQ(parse_java_double("1e2f"), 100);
  for (const char* text : {"", "-", "inf", "0x10", "1e", "1,5", "."})
    EXPECT_FALSE(parse_java_double(text)) << text;
  for (const char* text : {"", "+-1", "2147483648", "1 2"})
    EXPECT_FALSE(parse_java_int(text)) << text;
}

}  // namespace
}  // namespace cairn::riscv
