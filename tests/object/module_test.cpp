// Opening files on disk, and finding the companions that hold their debug information.

#include "object/module.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/failure.hpp"
#include "support/elf_writer.hpp"
#include "support/workspace.hpp"

namespace cairn::object {
namespace {

using namespace std::string_literals;
using testing::ElfWriter;
using ::testing::HasSubstr;

class Modules : public ::testing::Test {
 protected:
  const Module& open(std::string_view name) {
    return *value_or_fail(open_module(folder.path(name), arena));
  }

  std::string rejection_for(std::string_view name) {
    return concatenate(open(name).rejected.value_or(Error{"none"}));
  }

  // Builds `program`, and moves its DWARF to `debug_path` as a distribution would.
  void build_and_split(const std::string& flags, const std::string& debug_path,
                       const std::string& strip = "--strip-all") const {
    folder.write("main.c", "int main(void) { return STATUS; }");
    folder.output_of("debug=" + debug_path + "; mkdir -p $(dirname $debug)\n" +
                     "cc -g -DSTATUS=0 " + flags + " main.c -o program\n" +
                     "objcopy --only-keep-debug program $debug\n" +
                     "objcopy --add-gnu-debuglink=$debug " + strip + " program");
  }

  testing::Workspace folder;
  Arena arena;
};

TEST_F(Modules, WhatIsNotAProgramIsNamedForWhatItIs) {
  for (const auto& [contents, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "is empty"},
           {"#!/bin/sh\n", "is a script"},
           {"!<arch>\n", "is an archive"},
           {"int main() {}", "is not an ELF or PE file"},
           {"\177EL", "is truncated"},
           {ElfWriter{}.bytes().substr(0, 70), "is truncated"},
           {ElfWriter{}.bytes().replace(EI_DATA, 1, 1, ELFDATA2MSB), "is a big-endian"},
           {ElfWriter{.type = ET_REL}.bytes(), "is an object file"},
           {ElfWriter{.type = ET_CORE}.bytes(), "is a core dump"}}) {
    folder.write("a file", contents);
    const Result<Module*> module = open_module(folder.path("a file"), arena);
    EXPECT_THAT(concatenate(module.error()), HasSubstr(folder.path("a file: " + cause)));
  }
  const Result<Module*> module = open_module(folder.path(), arena);
  EXPECT_THAT(concatenate(module.error()), HasSubstr(folder.path() + ": is a directory"));
}

TEST_F(Modules, FindsAnInstalledDebugFileByBuildId) {
  const Module& libc = *value_or_fail(open_module("/lib/x86_64-linux-gnu/libc.so.6", arena));
  ASSERT_TRUE(libc.has_dwarf()) << "needs libc6-dbg";
  EXPECT_TRUE(libc.dwarf_file().path.starts_with("/usr/lib/debug/.build-id/"));
  EXPECT_EQ(&libc.symbol_file(), &libc.dwarf_file());
}

TEST_F(Modules, FollowsADebugLinkFromWhereTheFileReallyIs) {
  for (const char* flags : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    for (const char* debug_path : {"program.debug", ".debug/program.debug", ".debug/program"}) {
      for (const char* strip : {"--strip-all", "--strip-debug"}) {
        folder.output_of("rm -rf program* .debug; mkdir -p bin; ln -sf ../program bin/link");
        build_and_split(flags, debug_path, strip);
        EXPECT_EQ(open("bin/link").dwarf_file().path, folder.path(debug_path)) << flags << strip;
      }
    }
  }
}

TEST_F(Modules, IgnoresTheDebugFileOfAnotherBuildAndSaysSo) {
  for (const auto& [flags, sign] :
       {std::pair{"-Wl,--build-id"s, "build ID"s}, {"-Wl,--build-id=none", "checksum"}}) {
    build_and_split(flags, "program.debug");
    folder.output_of("cc -g -DSTATUS=1 " + flags + " main.c -o program.debug");
    EXPECT_FALSE(open("program").has_dwarf());
    EXPECT_THAT(rejection_for("program"), HasSubstr("program.debug: ignored: its " + sign));
  }
}

TEST_F(Modules, ADamagedDebugFileIsReportedAndAnAbsentOneIsNot) {
  build_and_split("-Wl,--build-id=none", ".debug/program", "--strip-debug");
  folder.output_of("truncate --size=1000 .debug/program");
  EXPECT_THAT(rejection_for("program"), HasSubstr(".debug/program: is truncated"));
  folder.output_of("rm .debug/program");
  EXPECT_EQ(rejection_for("program"), "none");
  EXPECT_FALSE(open("program").has_dwarf());
}

TEST_F(Modules, UsesASupplementaryFileOnlyWithTheRightBuildId) {
  const ElfWriter::Section dwarf{".debug_info", "units"};
  folder.write("program",
               ElfWriter{.sections = {dwarf, {".gnu_debugaltlink", "dwz/common\0right"s}}}.bytes());
  EXPECT_THAT(rejection_for("program"), HasSubstr("supplementary file was not found (dwz/common)"));

  for (const std::string id : {"wrong", "right"}) {
    ElfWriter common{.sections = {dwarf}};
    common.add_build_id(id);
    folder.write("dwz/common", common.bytes());
    EXPECT_EQ(open("program").supplementary_file.has_value(), id == "right");
    EXPECT_EQ(rejection_for("program") == "none", id == "right");
  }
}

}  // namespace
}  // namespace cairn::object
