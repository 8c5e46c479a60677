// A trace file as a series of compressed chunks. Each header leads to the next, so a reader
// passes over the chunks that it does not want without reading them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/failure.hpp"
#include "trace/format.hpp"

struct ZSTD_DCtx_s;

namespace cairn::trace {

class ChunkFile {
 public:
  struct Chunk {
    format::ChunkHeader header;
    std::uint64_t offset = 0;

    std::uint64_t end() const { return offset + sizeof header + header.size; }
  };

  // Checks the file's own header. Its first chunk is at `format::file_header_size`.
  ChunkFile(int descriptor, std::string name);

  // Nothing where the file ends, or was cut.
  std::optional<Chunk> chunk_at(std::uint64_t offset) const;

  // Valid until the next call.
  Bytes contents(const Chunk& chunk);

  Failure damage_at(std::uint64_t offset) const;

 private:
  // False when the file ends first.
  bool read(std::uint64_t offset, void* into, std::size_t size) const;

  int descriptor_;
  std::string name_;
  std::uint64_t size_ = 0;
  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> decompressor_;
  std::vector<std::uint8_t> stored_;
  std::vector<std::uint8_t> contents_;
};

}  // namespace cairn::trace
