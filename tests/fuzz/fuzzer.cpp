// libFuzzer's side of the targets. CAIRN_FUZZ names one; scripts/fuzz sets it.

#include <zstd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>

#include "fuzz/targets.hpp"
#include "trace/format.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" std::size_t LLVMFuzzerMutate(void* data, std::size_t size, std::size_t capacity);

namespace {

using cairn::testing::FuzzTarget;
namespace format = cairn::trace::format;

const FuzzTarget& chosen_target() {
  const char* name = std::getenv("CAIRN_FUZZ");
  for (const FuzzTarget& target : cairn::testing::fuzz_targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  std::abort();
}

// Checksums would turn away nearly every change to a trace, so this changes a chunk's contents
// and seals it again. Empty when the file has no such chunk.
std::string with_changed_chunk(std::string file, std::minstd_rand& chance) {
  format::ChunkHeader header;
  std::vector<std::size_t> offsets;
  for (std::size_t at = format::file_header_size; at + sizeof header < file.size();
       at += sizeof header + header.size) {
    std::memcpy(&header, &file[at], sizeof header);
    offsets.push_back(at);
  }
  if (offsets.empty()) return {};
  const std::size_t at = offsets[chance() % offsets.size()];
  std::memcpy(&header, &file[at], sizeof header);
  const std::string stored = file.substr(at + sizeof header, header.size);

  std::string contents(64 << 10, '\0');
  std::size_t size =
      ZSTD_decompress(contents.data(), contents.size(), stored.data(), stored.size());
  if (ZSTD_isError(size) != 0) return {};
  if (chance() % 16 == 0) {
    LLVMFuzzerMutate(&header, sizeof header, sizeof header);
  } else {
    size = LLVMFuzzerMutate(contents.data(), size, std::min(size + 64, contents.size()));
  }
  std::string sealed(ZSTD_compressBound(size), '\0');
  sealed.resize(ZSTD_compress(sealed.data(), sealed.size(), contents.data(), size, 1));
  header.size = static_cast<std::uint32_t>(sealed.size());
  header.check = header.expected_check();
  std::memcpy(&file[at], &header, sizeof header);
  return file.replace(at + sizeof header, stored.size(), sealed);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  run_fuzz_target(chosen_target(), {data, size});
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  std::minstd_rand chance(seed);
  const std::string_view name = chosen_target().name;
  if (chance() % 16 == 0 || name == "raw" || name == "assembler" || size == 0) {
    return LLVMFuzzerMutate(data, size, capacity);
  }
  if (name == "trace") {
    const std::string changed = with_changed_chunk({data, size}, chance);
    return changed.empty() ? LLVMFuzzerMutate(data, size, capacity) : changed.copy(data, capacity);
  }
  // The other formats are full of offsets, so a change stays inside a window and moves nothing.
  const std::size_t begin = chance() % size;
  const std::size_t window = std::min<std::size_t>(size - begin, 16);
  LLVMFuzzerMutate(data + begin, window, window);
  return size;
}
// NOLINTEND(readability-identifier-naming)
