// One stretch of a program's address space, as /proc or a core file describes it.
#pragma once

#include <cstdint>
#include <string>

#include "base/address.hpp"

namespace cairn::process {

struct Mapping {
  AddressRange addresses;
  std::uint64_t file_offset = 0;
  std::uint64_t inode = 0;
  bool writable = false;
  bool executable = false;
  std::string name;    // A path, a kernel's name such as "[stack]", or empty.
  std::string source;  // Where the file can be opened now; not `name`, once that is deleted.
};

}  // namespace cairn::process
