// Bytes in and text out: the cursor, text, paths and files.

#include "base/bytes.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <climits>
#include <clocale>
#include <cuchar>
#include <vector>

#include "base/address.hpp"
#include "base/cursor.hpp"
#include "base/descriptor.hpp"
#include "base/failure.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "support/workspace.hpp"

namespace cairn {
namespace {

using namespace std::string_view_literals;

Cursor over(std::string_view bytes) { return Cursor(as_bytes(bytes)); }

TEST(Cursor, ReadsLittleEndianFieldsAtAnyAlignment) {
  Cursor cursor = over("\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a..name\0"sv);
  EXPECT_EQ(cursor.u8(), 0x01);
  EXPECT_EQ(cursor.u16(), 0x0302);
  EXPECT_EQ(cursor.u32(), 0x07060504U);
  EXPECT_EQ(cursor.sized(3), 0x0a0908U);
  cursor.align_to(4);
  EXPECT_EQ(cursor.c_string(), "name");
  EXPECT_TRUE(cursor.at_end());
  EXPECT_FALSE(cursor.failed());
}

TEST(Cursor, YieldsZerosAfterTheFirstOverrunAndSaysWhereItWas) {
  Cursor cursor = over("abc");
  cursor.skip(1);
  EXPECT_EQ(cursor.u32(), 0U);
  EXPECT_EQ(cursor.u8(), 0);
  EXPECT_TRUE(cursor.failed());
  EXPECT_EQ(cursor.offset(), 1U);
}

TEST(Cursor, FailsOnAnUnendedStringOrNumberAndAnImpossibleSizeOrStart) {
  const auto fails = [](std::string_view bytes, auto read) {
    Cursor cursor = over(bytes);
    read(cursor);
    return cursor.failed();
  };
  EXPECT_TRUE(fails("abc", [](Cursor& it) { it.c_string(); }));
  EXPECT_TRUE(fails("\x80\x80", [](Cursor& it) { it.uleb(); }));
  EXPECT_TRUE(fails("0123456789", [](Cursor& it) { it.sized(9); }));
  EXPECT_TRUE(Cursor(as_bytes("abc"), UINT64_MAX).failed());
}

TEST(Cursor, ARecordCannotOverrunItsNeighbour) {
  Cursor cursor = over("abcd");
  cursor.skip(1);
  Cursor record = cursor.split(2);
  EXPECT_EQ(record.offset(), 1U);
  EXPECT_EQ(record.chars(3), "");
  EXPECT_TRUE(record.failed());
  EXPECT_EQ(cursor.chars(1), "d");
  EXPECT_TRUE(cursor.split(1).failed());
}

// DWARF 5, tables 7.7 and 7.8.
TEST(Cursor, ReadsTheStandardsExamplesOfLeb128) {
  EXPECT_EQ(over("\x7f").uleb(), 127U);
  EXPECT_EQ(over("\x80\x01").uleb(), 128U);
  EXPECT_EQ(over("\xb9\x64").uleb(), 12857U);
  EXPECT_EQ(over("\x7e").sleb(), -2);
  EXPECT_EQ(over("\xff\x00"sv).sleb(), 127);
  EXPECT_EQ(over("\xff\x7e").sleb(), -129);
}

// Linkers pad a number that they relax, so any length from the shortest up is valid.
RC_GTEST_PROP(Cursor, ReadsLeb128OfAnyValueAndPadding, (std::int64_t bits)) {
  const std::int64_t value = *rc::gen::element(bits, INT64_MIN, INT64_MAX, bits >> 40);
  const int padding = *rc::gen::inRange(0, 4);
  const auto encode = [padding](auto rest) {
    std::string bytes;
    for (int extra = 0; extra <= padding; rest >>= 7) {
      bytes += static_cast<char>(rest | 0x80);
      if (rest >> 6 == rest >> 63 >> 1) ++extra;
    }
    bytes.back() &= 0x7f;
    return bytes;
  };
  const std::string bytes = encode(value) + encode(static_cast<std::uint64_t>(value));
  Cursor cursor = over(bytes);
  RC_ASSERT(cursor.sleb() == value);
  RC_ASSERT(cursor.uleb() == static_cast<std::uint64_t>(value));
  RC_ASSERT(cursor.at_end());
  RC_ASSERT(!cursor.failed());
}

TEST(Bytes, BoundsHoldWhenOffsetAndSizeWrapAround) {
  EXPECT_TRUE(fits(4, 6, 10));
  EXPECT_FALSE(fits(4, 7, 10));
  EXPECT_FALSE(fits(4, UINT64_MAX - 1, 10));
  EXPECT_FALSE(fits(UINT64_MAX, 2, 10));
}

TEST(Bytes, AStringMustStartAndEndInsideItsTable) {
  const Bytes table = as_bytes("one\0two"sv);
  EXPECT_EQ(string_in(table, 1), "ne");
  EXPECT_EQ(string_in(table, 4), "");
  EXPECT_EQ(string_in(table, 99), "");
}

TEST(CodeAddress, OnlyAReturnAddressIsLookedUpOneByteEarlier) {
  EXPECT_EQ(CodeAddress::return_address(0x10).for_lookup(), 0x0fU);
  EXPECT_EQ(CodeAddress::instruction(0x10).for_lookup(), 0x10U);
}

TEST(Text, WritesTheExtremeNumbers) {
  EXPECT_EQ(concatenate(INT64_MIN, ' ', UINT64_MAX, ' ', 0, ' ', std::uint8_t{65}),
            "-9223372036854775808 18446744073709551615 0 65");
  EXPECT_EQ(concatenate(Hex{UINT64_MAX}, ' ', Hex{0xa, 4}, ' ', Hex{0xabc, 2}, ' ', Hex{0}),
            "ffffffffffffffff 000a abc 0");
}

TEST(Text, AnErrorNamesTheFileTheCauseAndThePlace) {
  const Error error{.cause = "is damaged", .part = ".debug_info", .offset = 0x1f};
  EXPECT_EQ(concatenate(error.in_file("a\nb").in_file("other")),
            "a\\x0ab: is damaged (.debug_info, offset 0x1f)");
}

TEST(Printable, EscapesControlsAndWhatIsNotUtf8) {
  EXPECT_EQ(concatenate(Printable{"naïve → 🪨"}), "naïve → 🪨");
  EXPECT_EQ(concatenate(Printable{"\x1b[2J\x7f\xc2\x9b"}), "\\x1b[2J\\x7f\\xc2\\x9b");
  EXPECT_EQ(concatenate(Printable{"caf\xe9 \xe2\x86"}), "caf\\xe9 \\xe2\\x86");
  EXPECT_EQ(concatenate(Printable{"\xc0\xaf"}), "\\xc0\\xaf");
}

TEST(Printable, SeesEveryByteAtEveryPlaceInAWord) {
  for (int byte = 0; byte < 256; ++byte) {
    for (std::size_t place = 0; place < 17; ++place) {
      std::string text(17, place % 2 == 0 ? ' ' : '~');
      text[place] = static_cast<char>(byte);
      ASSERT_EQ(is_printable(text), byte >= 0x20 && byte < 0x7f) << byte << " at " << place;
    }
  }
}

TEST(Printable, AgreesWithTheCLibraryOnEveryPairOfLeadingBytes) {
  ASSERT_NE(std::setlocale(LC_CTYPE, "C.UTF-8"), nullptr);
  for (unsigned pair = 0x8000; pair <= 0xffff; ++pair) {
    std::string text = {static_cast<char>(pair >> 8), static_cast<char>(pair)};
    text.resize(pair >= 0xf000 ? 4 : pair >= 0xe000 ? 3 : 2, '\x80');
    char32_t code = 0;
    std::mbstate_t state{};
    const bool decodes = std::mbrtoc32(&code, text.data(), text.size(), &state) == text.size();
    ASSERT_EQ(is_printable(text), decodes && code >= 0xa0 && code <= 0x10ffff) << std::hex << pair;
  }
}

RC_GTEST_PROP(Printable, MakesAnyBytesPrintable, (const std::string& bytes)) {
  const std::string escaped = concatenate(Printable{bytes});
  RC_ASSERT(is_printable(escaped));
  RC_ASSERT((escaped == bytes) == is_printable(bytes));
}

TEST(Path, SplitsAndJoins) {
  EXPECT_EQ(base_name("/usr/bin/cc"), "cc");
  EXPECT_EQ(base_name("cc"), "cc");
  EXPECT_EQ(folder_of("/usr/bin/cc"), "/usr/bin");
  EXPECT_EQ(folder_of("/cc"), "/");
  EXPECT_EQ(folder_of("cc"), ".");

  Arena arena;
  Text path(arena);
  join_path(path, {"/build/", "", "src", "a.c"});
  EXPECT_STREQ(path.c_str(), "/build/src/a.c");
  join_path(path, {"/build", "/usr", "a.h"});
  EXPECT_STREQ(path.c_str(), "/usr/a.h");
  join_path(path, {"/build", "C:\\a.h"});
  EXPECT_STREQ(path.c_str(), "C:\\a.h");
}

TEST(File, ReadsBackWhatWasWrittenThroughALink) {
  const testing::Workspace folder;
  folder.output_of("touch 'a file' && ln -s 'a file' link");
  const Descriptor file(open(folder.path("link").c_str(), O_WRONLY));
  ASSERT_TRUE(write_all(file.get(), "contents"));
  EXPECT_FALSE(write_all(-1, "contents"));

  Arena arena;
  EXPECT_EQ(as_text(value_or_fail(map_file(folder.path("link"), arena))), "contents");
  EXPECT_EQ(real_path(folder.path("link"), arena), folder.path("a file"));
  EXPECT_EQ(real_path("no/such/file", arena), "no/such/file");
}

TEST(File, RefusesWhatIsNotAFileWithoutWaitingForIt) {
  const testing::Workspace folder;
  folder.output_of("mkfifo pipe && mkdir folder");
  Arena arena;
  for (const auto& [name, cause] : {std::pair{"pipe", "is not a regular file"},
                                    {"folder", "is a directory, not a file"},
                                    {"absent", "cannot open: No such file or directory"}}) {
    EXPECT_EQ(concatenate(map_file(folder.path(name), arena).error()),
              folder.path(name) + ": " + cause);
  }
}

}  // namespace
}  // namespace cairn
