// What `cairn conventions` prints, and what it makes of files that are not what they seem.
#include <cstring>
#include <random>

#include "conventions/harness.hpp"
#include "support/elf_writer.hpp"

namespace cairn::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Products : public Conventions {
 protected:
  void SetUp() override { build(microsoft32 + "-Os \"$CAIRN_SOURCE/examples/products.c\""); }

  std::string refusal(const std::string& words, int status = 1) const {
    const Outcome outcome = folder.run("cairn conventions " + words);
    EXPECT_EQ(outcome.status, status) << words;
    EXPECT_EQ(outcome.out, "") << words;
    return outcome.err;
  }

  // Writes patched.dll. `offset` counts from the PE signature.
  void patch(std::size_t offset, const std::string& bytes) const {
    std::string image = folder.read("bare.dll");
    const std::size_t signature = static_cast<std::uint8_t>(image[0x3c]);
    folder.write("patched.dll", image.replace(signature + offset, bytes.size(), bytes));
  }
};

TEST_F(Products, EachIsRecognisedAtEveryLevelOfOptimisation) {
  for (const char* level : {"-O0", "-O2", "-Os"}) {
    SCOPED_TRACE(level);
    build(microsoft32 + level + " \"$CAIRN_SOURCE/examples/products.c\"");
    EXPECT_EQ(functions.size(), 7U);
    EXPECT_EQ(verdict("by_cdecl"), "cdecl(20)");
    EXPECT_EQ(verdict("by_stdcall"), "stdcall(20)");
    EXPECT_EQ(verdict("by_fastcall"), "fastcall(ecx, edx, 12)");
    EXPECT_EQ(verdict("by_thiscall"), "thiscall(ecx, 16)");
    EXPECT_EQ(verdict("by_vectorcall"), "vectorcall(xmm0, xmm1, xmm2, xmm3, xmm4, 0)");
    EXPECT_EQ(verdict("by_usercall"), "usercall(eax, ebx, esi, edi, 4)");
  }
}

TEST_F(Products, EachIsExplainedByTheInstructionsThatDecidedIt) {
  EXPECT_THAT(explanation("by_cdecl"),
              ContainsRegex("add esp, 0x14 +; .*caller removes .*five 4-byte arguments"));
  EXPECT_THAT(explanation("by_stdcall"), ContainsRegex("ret 0x14 +; the callee removes 20 bytes"));
  EXPECT_THAT(explanation("by_stdcall"), Not(HasSubstr("also fits")));
  EXPECT_THAT(explanation("by_fastcall"), AllOf(HasSubstr("ecx is read before it is written"),
                                                HasSubstr("edx is read before it is written")));
  EXPECT_THAT(explanation("by_thiscall"), ContainsRegex(R"(\[ecx\] +; ecx is read before)"));
  EXPECT_THAT(explanation("by_vectorcall"), HasSubstr("xmm4 is read before it is written"));
  EXPECT_THAT(explanation("by_usercall"),
              AllOf(HasSubstr("int __usercall sub_"),
                    HasSubstr("@<eax>(int a1@<eax>, int a2@<ebx>, int a3@<esi>, int a4@<edi>, ")));
  EXPECT_THAT(explanation("products"), HasSubstr("prologue: " + address_of("products")));
}

TEST_F(Products, NamesAreShownAndChangeNoVerdict) {
  nlohmann::json named = read("cairn conventions --json named.dll");
  EXPECT_EQ(named[1]["name"], "by_stdcall");
  for (std::size_t index = 0; index < named.size(); ++index) {
    for (const char* key : {"name", "prototype"}) named[index][key] = functions[index][key];
  }
  EXPECT_EQ(named, functions);
  EXPECT_EQ(read("cairn conventions --json named.dll by_fastcall")[0]["address"],
            address_of("by_fastcall"));
  EXPECT_THAT(refusal("named.dll by_fastcal"), HasSubstr("by_fastcall"));
  EXPECT_THAT(refusal("bare.dll 0x1234"), HasSubstr("no function holds the address 0x1234"));
}

TEST_F(Products, KnownStartsAreAdded) {
  const std::string inside = function("by_stdcall")["epilogue"][0]["start"];
  folder.write("known starts", "\xef\xbb\xbf# starts\r\n\r\n  " + inside.substr(2) + "\tname");
  EXPECT_EQ(read("cairn conventions --json bare.dll --functions 'known starts'")[2]["address"],
            inside);
  folder.write("words", "0x10001000\nmain\n");
  EXPECT_THAT(refusal("bare.dll --functions words"), HasSubstr("words:2: 'main' is not an addr"));
  folder.write("offsets", "1000\n");
  EXPECT_THAT(refusal("bare.dll --functions offsets"), HasSubstr("starts at 0x10001000"));
}

TEST_F(Products, OtherKindsOfFileAreNamed) {
  constexpr std::size_t directories = 24 + 96;
  patch(4, bytes_of(std::uint16_t{0xaa64}));
  EXPECT_THAT(refusal("patched.dll"), HasSubstr("is for AArch64"));
  patch(directories + 16UL * 8, "UPX0");
  EXPECT_THAT(refusal("patched.dll"), HasSubstr("is packed with UPX"));
  patch(directories + 14UL * 8, bytes_of(std::array<std::uint32_t, 2>{0x7000000, 72}));
  EXPECT_THAT(refusal("patched.dll"), HasSubstr("is a .NET assembly"));
  EXPECT_THAT(folder.run("cairn disasm patched.dll").err, HasSubstr("is a .NET assembly"));
  folder.write("cut.dll", folder.read("bare.dll").substr(0, 1100));
  EXPECT_THAT(refusal("cut.dll"), HasSubstr("is truncated"));
  folder.write("text.dll", "Not a library at all.\n");
  EXPECT_THAT(refusal("text.dll"), HasSubstr("text.dll"));
  EXPECT_THAT(refusal("missing.dll"), HasSubstr("No such file"));
  EXPECT_THAT(refusal("bare.dll --json --explain", 2), HasSubstr("choose one"));
}

TEST_F(Products, DamageAnywhereEndsInAnAnswerOrAMessage) {
  const std::string image = folder.read("named.dll");
  std::mt19937 chance(1);  // NOLINT(cert-msc*)
  for (int round = 0; round < 150; ++round) {
    std::string damaged = image;
    const std::size_t reach = round % 2 == 0 ? 600 : image.size();
    for (int count = 0; count < 12; ++count)
      damaged[chance() % reach] = static_cast<char>(chance() % 3 == 0 ? 0xff : chance());
    folder.write("damaged.dll", damaged);
    const Outcome outcome = folder.run(round % 3 == 0 ? "cairn disasm damaged.dll"
                                                      : "cairn conventions damaged.dll --explain");
    ASSERT_LE(outcome.status, 1) << round;
    ASSERT_NE(outcome.out + outcome.err, "") << round;
  }
}

class Hostile : public Conventions {
 protected:
  // A limit on CPU time and memory that work in proportion to the file stays far below.
  Outcome run_on(const std::string& code, const std::string& words = "--json",
                 const std::vector<ElfWriter::Symbol>& symbols = {}) const {
    ElfWriter elf{.address_size = 4, .type = ET_EXEC, .machine = EM_386, .entry = start};
    elf.sections.push_back({.name = ".text",
                            .contents = code,
                            .flags = SHF_ALLOC | SHF_EXECINSTR,
                            .address = start,
                            .segment = PT_LOAD});
    elf.add_symbols(symbols);
    folder.write("hostile", elf.bytes());
    return folder.run("ulimit -t 30 -v 2000000; cairn conventions hostile " + words);
  }

  static std::string repeated(const std::string& piece, int count) {
    std::string code;
    while (count-- > 0) code += piece;
    return code;
  }

  static std::string transfer(char opcode, std::int32_t distance) {
    return opcode + bytes_of(distance);
  }

  static constexpr std::uint32_t start = 0x10000;
};

TEST_F(Hostile, EndlessChainsAndSharedCodeCostBoundedTime) {
  constexpr int count = 30'000;
  std::string entries;  // Each call enters one long function a little further on.
  for (int index = 0; index < count; ++index)
    entries += transfer('\xe8', 5 * count - 4 * index - 4);
  for (const std::string& code : {
           repeated(transfer('\xe9', 0), count) + transfer('\xe9', -5 * count - 5),
           repeated(transfer('\xe8', 1) + '\xc3', count) + '\xc3',
           entries + '\xc3' + repeated("\x40", count) + '\xc3',
           repeated("\xeb\xff\xc0\x74\x01\xb8", count),  // Jumps into the middle of instructions.
           repeated("\x50", 10 * count) + '\xc3',
       }) {
    const Outcome outcome = run_on(code, "--json 0x10000");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr(R"("address":"0x10000")"));
  }
}

TEST_F(Hostile, CodeThatLooksRandomIsCalledPacked) {
  std::string code(1 << 16, '\0');
  std::ranges::generate(code, std::mt19937(1));  // NOLINT(cert-msc*)
  EXPECT_THAT(run_on(code).err, HasSubstr("is packed or encrypted"));
}

TEST_F(Hostile, NamesStayText) {
  std::vector<ElfWriter::Symbol> symbols;
  for (const char* name : {"\x1b[2Jclear", "a*/ int b; /*", "line\n#error here", "\"\xff\\", "int",
                           "9lives", "twice", "twice", "__attribute__", "printf", "main"}) {
    symbols.push_back({name, start + static_cast<std::uint32_t>(symbols.size()), 1});
  }
  const std::string code(symbols.size(), '\xc3');
  for (const char* form : {"", "--explain", "--json", "--declarations"}) {
    EXPECT_THAT(run_on(code, form, symbols).out,
                AllOf(HasSubstr("clear"), Not(HasSubstr("\x1b")), Not(HasSubstr("\n#error"))));
  }
  EXPECT_EQ(read("cairn conventions hostile --json").size(), symbols.size());
  EXPECT_EQ(read("cairn conventions hostile --declarations > names.h &&"
                 " cairn abi --target i386-linux-gnu --json --header names.h")
                .size(),
            symbols.size());
}

TEST_F(Products, AUsercallIsDeclaredOnlyForIda) {
  const std::string header = folder.output_of("cairn conventions named.dll --declarations");
  EXPECT_THAT(header, HasSubstr("#ifdef CAIRN_IDA\nint __usercall by_usercall@<eax>(int a1@<eax>"));
  EXPECT_THAT(header, HasSubstr("int __fastcall by_fastcall(int a1, int a2, int a3, int a4, int"));
}

class Declarations : public Conventions {
 protected:
  void expect_round_trip(const std::string& file, const std::string& target) const {
    SCOPED_TRACE(file);
    folder.output_of("cairn conventions --declarations " + file + " > all.h && clang -msse2" +
                     " -fsyntax-only -Werror all.h --target=" + target);
    const nlohmann::json declared = read("cairn abi --json --header all.h --target " + target);
    std::size_t count = 0;
    for (const nlohmann::json& found : read("cairn conventions --json " + file)) {
      if (found["convention"] == "usercall" || found.contains("part")) continue;
      const nlohmann::json& mapped = declared.at(count++);
      nlohmann::json registers = nlohmann::json::array();
      for (const nlohmann::json& parameter : mapped["parameters"]) {
        for (const std::string place : parameter["locations"]) {
          if (!place.starts_with("stack")) registers.push_back(place);
        }
      }
      const auto facts = [](const nlohmann::json& it, const nlohmann::json& places) {
        return nlohmann::json::array({it["convention"], it["stack_bytes"], it["cleanup"], places,
                                      it["result"]["locations"], it["result"]["indirect"]});
      };
      ASSERT_EQ(facts(mapped, registers), facts(found, found["registers"])) << found["address"];
    }
    EXPECT_EQ(count, declared.size());
    EXPECT_GT(count, 5U);
  }
};

TEST_F(Declarations, AreAcceptedByClangAndMappedBackToTheSamePlaces) {
  build(microsoft32 + "-Os \"$CAIRN_SOURCE/examples/products.c\"");
  expect_round_trip("named.dll", "i686-pc-windows-msvc");
  build(mingw32 + "-O1 ", "names.c", "int __stdcall labs(int a) { return a; }");
  expect_round_trip("named.dll", "i686-w64-mingw32");
  for (const std::string target : {"i686-w64-mingw32", "x86_64-w64-mingw32"})
    expect_round_trip("$(" + target + "-gcc -print-file-name=libgomp-1.dll)", target);
  expect_round_trip("$(gcc -print-file-name=libc.so.6)", "x86_64-linux-gnu");
}

}  // namespace
}  // namespace cairn::testing
