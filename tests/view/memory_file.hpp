// Trace files that live in memory, and views of them as strings.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <string>

#include "base/descriptor.hpp"
#include "base/file.hpp"
#include "report/output.hpp"

namespace cairn::testing {

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents = {}) { write_all(get(), contents); }

  int get() const { return file_.get(); }
  std::string path() const { return "/proc/self/fd/" + std::to_string(get()); }

  std::string contents() const {
    std::string text(lseek(get(), 0, SEEK_END), '\0');
    text.resize(pread(get(), text.data(), text.size(), 0));
    return text;
  }

 private:
  Descriptor file_{memfd_create("trace", MFD_CLOEXEC)};
};

template <typename Print>
std::string printed_by(Print print) {
  const MemoryFile file;
  report::Destination output(file.path());
  print(output);
  output.finish();
  return file.contents();
}

}  // namespace cairn::testing
