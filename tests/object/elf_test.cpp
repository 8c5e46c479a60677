// Headers, symbols and compressed sections, of files written here in both word sizes.

#include "object/elf.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <zlib.h>

#include <cstddef>
#include <future>
#include <random>

#include "base/failure.hpp"
#include "object/section_data.hpp"
#include "object/symbol_table.hpp"
#include "support/elf_writer.hpp"

namespace cairn::object {
namespace {

using testing::bytes_of;
using testing::ElfWriter;
using ::testing::HasSubstr;

// The image lies alone on the heap, where AddressSanitizer sees any read past its end.
struct Parsed {
  explicit Parsed(const std::string& bytes)
      : image(bytes.begin(), bytes.end()), file(parse_elf(image, "sample", arena)) {}

  SectionData& contents(std::string_view name) {
    auto* data = arena.make<SectionData>();
    data->open(file->section(name), file->path, arena);
    return *data;
  }

  std::vector<std::uint8_t> image;
  Arena arena;
  Result<ObjectFile> file;
};

std::string deflated(const std::string& text, int level = Z_DEFAULT_COMPRESSION) {
  uLongf size = compressBound(text.size());
  std::string stream(size, 0);
  compress2(reinterpret_cast<Bytef*>(stream.data()), &size, as_bytes(text).data(), text.size(),
            level);
  return stream.substr(0, size);
}

// NUL-terminated numbers, which compress about as well as debug information does.
std::string strings(std::size_t size) {
  std::minstd_rand random(size);
  std::string text;
  while (text.size() < size) text += std::to_string(random() % 100000) + '\0';
  return text.substr(0, size);
}

std::string problem_of(const SectionData& data) {
  return concatenate(data.problem().value_or(Error{"none"}));
}

ElfWriter with_code(std::uint8_t address_size) {
  return {.address_size = address_size,
          .entry = 0x1010,
          .sections = {{.name = ".text",
                        .contents = std::string(0xfc, '\x90') + "last",
                        .flags = SHF_ALLOC | SHF_EXECINSTR,
                        .address = 0x1000,
                        .segment = PT_LOAD},
                       {.name = ".bss",
                        .contents = std::string(0x10000, 0),
                        .type = SHT_NOBITS,
                        .flags = SHF_ALLOC,
                        .address = 0x2000,
                        .segment = PT_LOAD}}};
}

ElfWriter with_everything(std::uint8_t address_size) {
  ElfWriter writer = with_code(address_size);
  writer.add_build_id("\x01\x02\x03");
  writer.add_symbols({{"main", 0x1010, 0x10}, {"label", 0x1040, 0, STT_NOTYPE}});
  writer.add_compressed(".debug_str", deflated(strings(300)), 300);
  return writer;
}

class Elf : public ::testing::TestWithParam<std::uint8_t> {};
INSTANTIATE_TEST_SUITE_P(AddressSize, Elf, ::testing::Values(4, 8));

TEST_P(Elf, ReadsHeaderSectionsAndSegments) {
  const Parsed parsed(with_everything(GetParam()).bytes());
  const ObjectFile file = value_or_fail(parsed.file);
  EXPECT_EQ(file.address_size, GetParam());
  EXPECT_EQ(file.machine, EM_X86_64);
  EXPECT_EQ(file.entry, 0x1010U);
  EXPECT_EQ(as_text(file.build_id), "\x01\x02\x03");
  EXPECT_TRUE(file.section(".text")->executable);
  EXPECT_EQ(file.section(".text")->addresses, (AddressRange{0x1000, 0x1100}));
  EXPECT_EQ(as_text(file.loaded_from(0x10fc)), "last");
  EXPECT_TRUE(file.loaded_from(0xfff).empty());
  EXPECT_TRUE(file.loaded_from(0x1100).empty());

  // It has addresses, but the file holds nothing of it.
  EXPECT_EQ(file.sections[2].addresses, (AddressRange{0x2000, 0x12000}));
  EXPECT_EQ(file.section(".bss"), nullptr);
  EXPECT_TRUE(file.loaded_from(0x2000).empty());
}

TEST_P(Elf, FindsTheBuildIdInASegmentAmongOtherOwnersNotes) {
  ElfWriter writer = with_code(GetParam());
  writer.sections.push_back({.name = ".notes",
                             .contents = testing::elf_note("CORE", NT_GNU_BUILD_ID, "other") +
                                         testing::elf_note("GNU", NT_GNU_BUILD_ID, "ours"),
                             .segment = PT_NOTE});
  EXPECT_EQ(as_text(Parsed(writer.bytes()).file->build_id), "ours");
}

TEST_P(Elf, EveryTruncationIsRefusedAsOne) {
  const std::string whole = with_everything(GetParam()).bytes();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    const Parsed parsed(whole.substr(0, size));
    ASSERT_FALSE(parsed.file) << size;
    ASSERT_THAT(concatenate(parsed.file.error()), HasSubstr("sample: is truncated")) << size;
  }
}

TEST(ElfHeader, SaysWhatIsWrongWithIt) {
  const auto message = [](std::size_t offset, char byte) {
    std::string bytes = with_code(8).bytes();
    bytes[offset] = byte;
    return concatenate(Parsed(bytes).file.error());
  };
  EXPECT_THAT(message(EI_DATA, ELFDATA2MSB), HasSubstr("sample: is a big-endian ELF file"));
  for (const std::size_t field :
       {std::size_t{EI_CLASS}, std::size_t{EI_DATA}, offsetof(Elf64_Ehdr, e_shentsize),
        offsetof(Elf64_Ehdr, e_phentsize), offsetof(Elf64_Ehdr, e_shstrndx)}) {
    EXPECT_EQ(message(field, 99), "sample: has a damaged ELF header") << field;
  }
  EXPECT_THAT(message(offsetof(Elf64_Ehdr, e_phnum), 99), HasSubstr("(segment table, offset 0x40"));
}

TEST(ElfHeader, LargeCountsAreInTheFirstSectionHeader) {
  std::string bytes = with_code(8).bytes();
  auto header = load<Elf64_Ehdr>(bytes.data());
  const Elf64_Shdr first{.sh_size = std::exchange(header.e_shnum, 0),
                         .sh_link = std::exchange(header.e_shstrndx, SHN_XINDEX)};
  bytes.replace(0, sizeof header, bytes_of(header));
  bytes.replace(header.e_shoff, sizeof first, bytes_of(first));
  EXPECT_NE(Parsed(bytes).file->section(".text"), nullptr);
}

// Asks a file everything, and says whether each view that it gives lies inside it.
bool stays_inside(Parsed& parsed) {
  const Bytes image = parsed.image;
  bool inside = true;
  const auto check = [&](Bytes view) {
    inside &= view.empty() || fits(view.data() - image.data(), view.size(), image.size());
  };
  check(parsed.file->build_id);
  for (const Segment& segment : parsed.file->segments) check(segment.stored);
  for (const Section& section : parsed.file->sections) {
    check(section.stored);
    SectionData& data = parsed.contents(section.name);
    inside &= data.all().size() == data.size() || data.problem().has_value();
  }
  SymbolTable symbols(*parsed.file, parsed.arena);
  for (std::uint32_t index = 0; index < symbols.size(); ++index) {
    const Symbol symbol = symbols.covering(symbols[index].address).value_or(symbols[index]);
    check(as_bytes(symbol.name));
    check(as_bytes(symbols.source_file(symbol)));
    check(parsed.file->loaded_from(symbol.address));
  }
  return inside;
}

TEST_P(Elf, DamageAnywhereGivesAnErrorOrViewsInsideTheFile) {
  const std::string whole = with_everything(GetParam()).bytes();
  for (std::size_t offset = 0; offset < whole.size(); ++offset) {
    for (const std::string& damage : {std::string(1, 0), std::string(1, 3), std::string(1, '\x7f'),
                                      std::string(GetParam(), '\xff')}) {
      Parsed parsed(std::string(whole).replace(offset, damage.size(), damage));
      ASSERT_TRUE(parsed.file ? stays_inside(parsed) : parsed.file.error().file == "sample")
          << offset;
    }
  }
}

std::string name_at(SymbolTable& table, std::uint64_t address, std::string_view preferred = {}) {
  return std::string(table.covering(address, preferred).value_or(Symbol{.name = "none"}).name);
}

TEST_P(Elf, NamesAnAddressByItsInnermostSymbol) {
  ElfWriter writer = with_code(GetParam());
  writer.add_symbols({{"exported", 0x1000, 0x100}}, SHT_DYNSYM);
  writer.add_symbols({{"one.c", 0, 0, STT_FILE, STB_LOCAL, SHN_ABS},
                      {"inner", 0x1018, 4, STT_FUNC, STB_LOCAL},
                      {"$x", 0x1048, 0, STT_NOTYPE, STB_LOCAL},
                      {"outer@@V_1", 0x1010, 0x20},
                      {"label", 0x1040, 0, STT_NOTYPE},
                      {"__libc_read", 0x1060, 8},
                      {"read", 0x1060, 8},
                      {"tail", 0x10f0},
                      {"imported", 0x1000, 8, STT_FUNC, STB_GLOBAL, SHN_UNDEF}});
  Parsed parsed(writer.bytes());
  SymbolTable table(*parsed.file, parsed.arena);
  for (const auto& [address, name] :
       std::vector<std::pair<std::uint64_t, std::string>>{{0x1000, "none"},
                                                          {0x1010, "outer"},
                                                          {0x101b, "inner"},
                                                          {0x101c, "outer"},
                                                          {0x1030, "none"},
                                                          {0x105f, "label"},
                                                          {0x1060, "read"},
                                                          {0x1068, "none"},
                                                          {0x10ff, "tail"},
                                                          {0x1100, "none"}}) {
    EXPECT_EQ(name_at(table, address), name) << std::hex << address;
  }
  EXPECT_EQ(name_at(table, 0x1060, "libc_read"), "__libc_read");
  EXPECT_EQ(table.source_file(table[2]), "one.c");
  EXPECT_EQ(table.source_file(table[4]), "");

  std::vector<std::string_view> names;
  table.for_each_starting_with("i", [&](const Symbol& symbol) { names.push_back(symbol.name); });
  EXPECT_THAT(names, ::testing::ElementsAre("inner"));
}

TEST(SymbolTable, AStrippedArmFileHasExportsWithoutTheirThumbBit) {
  ElfWriter writer = with_code(4);
  writer.machine = EM_ARM;
  writer.add_symbols({{"thumb", 0x1011, 4}}, SHT_DYNSYM);
  Parsed parsed(writer.bytes());
  SymbolTable table(*parsed.file, parsed.arena);
  EXPECT_EQ(name_at(table, 0x1010), "thumb");
  EXPECT_EQ(name_at(table, 0x1014), "none");
}

std::string with_stream(const std::string& stream, std::uint64_t size,
                        std::uint32_t method = ELFCOMPRESS_ZLIB) {
  ElfWriter writer;
  writer.add_compressed(".debug_str", stream, size, method);
  return writer.bytes();
}

TEST_P(Elf, InflatesASection) {
  EXPECT_EQ(as_text(Parsed(with_everything(GetParam()).bytes()).contents(".debug_str").all()),
            strings(300));
}

TEST(SectionData, InflatesGnusOlderFormat) {
  const std::string contents = "ZLIB" + bytes_of(__builtin_bswap64(300)) + deflated(strings(300));
  Parsed parsed(ElfWriter{.sections = {{".zdebug_str", contents}}}.bytes());
  EXPECT_EQ(as_text(parsed.contents(".debug_str").all()), strings(300));
}

// Sizes lie about the multiples of ISA-L's window, where its own buffer fills and wraps.
RC_GTEST_PROP(SectionData, GivesTheSameBytesInAnySteps, (const std::vector<unsigned>& steps)) {
  const auto size = static_cast<std::size_t>(
      std::max(1, *rc::gen::inRange(0, 7) * 32768 + *rc::gen::element(-1, 0, 1, 300, 9999)));
  const std::string text = *rc::gen::element(0, 1, 2) == 0 ? std::string(size, 0) : strings(size);
  Parsed parsed(with_stream(deflated(text, *rc::gen::element(0, 1, 6)), size));
  SectionData& data = parsed.contents(".debug_str");
  for (const unsigned step : steps) {
    RC_ASSERT(data.string_at(step % size) == string_in(as_bytes(text), step % size));
  }
  RC_ASSERT(as_text(data.all()) == text);
  RC_ASSERT(problem_of(data) == "none");
}

TEST(SectionData, InflatesOnlyWhatIsAskedForAndThreadsShareTheRest) {
  const std::string text = strings(3 << 20);
  Parsed parsed(with_stream(deflated(text, 1), text.size()));
  SectionData& data = parsed.contents(".debug_str");
  EXPECT_LT(data.first(100).size(), text.size() / 10);

  const auto reads_right = [&](std::size_t step) {
    bool right = true;
    for (std::size_t end = step; end <= text.size(); end += step) {
      right &= as_text(data.first(end)).substr(end - step, step) == text.substr(end - step, step);
    }
    return right;
  };
  std::vector<std::future<bool>> readers;
  for (const std::size_t step : {1000, 70000, 1 << 20, 3 << 20}) {
    readers.push_back(std::async(std::launch::async, reads_right, step));
  }
  for (std::future<bool>& reader : readers) EXPECT_TRUE(reader.get());
}

TEST(SectionData, PartsThatWereNotExpectedAreStillRight) {
  const std::string piece = strings(100003);
  std::string text;
  while (text.size() < 26 << 20) text += piece;
  Parsed parsed(with_stream(deflated(text, 1), text.size()));
  SectionData& data = parsed.contents(".debug_str");
  const AddressRange expected{.begin = text.size() - 5000, .end = text.size()};
  data.expect_only({&expected, 1}, parsed.arena);

  const auto is_right = [&](std::size_t offset, std::size_t size) {
    const std::string_view got = as_text(data.part(offset, size)).substr(offset);
    return got.size() >= size && got == std::string_view(text).substr(offset, got.size());
  };
  EXPECT_TRUE(is_right(expected.begin, 5000));
  auto other = std::async(std::launch::async, is_right, 9 << 20, 5 << 20);
  EXPECT_TRUE(is_right(13 << 20, 1));
  EXPECT_TRUE(other.get());
  EXPECT_TRUE(as_text(data.all()) == text);
}

TEST(SectionData, ADamagedStreamIsNamedAndNeverPassesForWhole) {
  const std::string text = strings(200000);
  const std::string stream = deflated(text);
  std::string wrong_checksum = stream;
  wrong_checksum.back() ^= 1;
  for (const std::string& file :
       {with_stream(stream.substr(0, stream.size() / 2), text.size()),
        with_stream(stream.substr(0, stream.size() - 1), text.size()),
        with_stream(wrong_checksum, text.size()), with_stream("not zlib", 100),
        with_stream(stream, text.size() - 1), with_stream(stream, text.size() + 1),
        with_stream(stream, std::uint64_t{100} << 30)}) {
    Parsed parsed(file);
    SectionData& data = parsed.contents(".debug_str");
    EXPECT_LT(data.all().size(), text.size() - 1);
    EXPECT_TRUE(text.starts_with(as_text(data.all())));
    EXPECT_THAT(problem_of(data),
                ::testing::MatchesRegex("sample: has .*(damaged|claims).* \\(.debug_str\\)"));
    EXPECT_LT(parsed.arena.size(), 4U << 20);
  }
}

TEST(SectionData, AnUnknownCompressionIsNamed) {
  Parsed parsed(with_stream("bytes", 5, ELFCOMPRESS_LOOS));
  SectionData& data = parsed.contents(".debug_str");
  EXPECT_TRUE(data.all().empty());
  EXPECT_THAT(problem_of(data), HasSubstr("sample: has a section compressed with something other"));
}

}  // namespace
}  // namespace cairn::object
