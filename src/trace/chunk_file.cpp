#include "trace/chunk_file.hpp"

#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

namespace cairn::trace {

ChunkFile::ChunkFile(int descriptor, std::string name)
    : descriptor_(descriptor),
      name_(std::move(name)),
      decompressor_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!decompressor_) throw std::bad_alloc();
  const auto refuse = [this](std::string_view cause) {
    return Failure(Error{.cause = cause, .file = name_});
  };
  struct stat status{};
  if (fstat(descriptor, &status) != 0) throw system_failure("cannot read", name_);
  if (S_ISDIR(status.st_mode)) throw refuse("is a directory, not a trace file");
  if (!S_ISREG(status.st_mode)) throw refuse("is not a regular file; save the trace to one first");
  size_ = status.st_size;

  std::array<char, format::file_header_size> header{};
  if (!read(0, header.data(), header.size()) ||
      std::string_view(header.data(), format::magic.size()) != format::magic) {
    throw refuse(size_ == 0 ? "is empty" : "is not a trace file; `cairn trace -o FILE` makes one");
  }
  const auto version = load<std::uint32_t>(&header[format::magic.size()]);
  if (version == 0) throw damage_at(format::magic.size());
  if (version > format::version) {
    throw refuse(concatenate("is from a newer Cairn: its format is version ", version,
                             ", and this one reads up to version ", format::version));
  }
}

bool ChunkFile::read(std::uint64_t offset, void* into, std::size_t size) const {
  const ssize_t count = pread(descriptor_, into, size, static_cast<off_t>(offset));
  if (count < 0) throw system_failure("cannot read", name_);
  return static_cast<std::size_t>(count) == size;
}

std::optional<ChunkFile::Chunk> ChunkFile::chunk_at(std::uint64_t offset) const {
  Chunk chunk{.offset = offset};
  if (!read(offset, &chunk.header, sizeof chunk.header)) return {};
  if (chunk.header.check != chunk.header.expected_check()) throw damage_at(offset);
  if (chunk.end() > size_) return {};
  return chunk;
}

Bytes ChunkFile::contents(const Chunk& chunk) {
  stored_.resize(chunk.header.size);
  if (!read(chunk.offset + sizeof chunk.header, stored_.data(), stored_.size())) {
    throw damage_at(chunk.offset);
  }
  const std::uint64_t size = ZSTD_getFrameContentSize(stored_.data(), stored_.size());
  if (size > format::largest_chunk) throw damage_at(chunk.offset);
  contents_.resize(size);
  if (ZSTD_decompressDCtx(decompressor_.get(), contents_.data(), size, stored_.data(),
                          stored_.size()) != size) {
    throw damage_at(chunk.offset);
  }
  return contents_;
}

Failure ChunkFile::damage_at(std::uint64_t offset) const {
  return Failure(Printable{name_}, ": is damaged at offset 0x", Hex{offset});
}

}  // namespace cairn::trace
