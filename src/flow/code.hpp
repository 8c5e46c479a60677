// The executable bytes of an x86 or x86-64 file. They are also counted from 0 without gaps, so
// that a table can have an entry for each.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "isa/x86_cache.hpp"
#include "object/object_file.hpp"

namespace cairn::flow {

class Code {
 public:
  struct Region {
    AddressRange addresses;
    Bytes bytes;
    std::size_t position = 0;  // Of its first byte, among all of the code.
    std::string_view name = {};
  };

  // `file` must outlive this. Throws a Failure that names the machine when it is not x86.
  explicit Code(const object::ObjectFile& file);

  const object::ObjectFile& file() const { return *file_; }
  isa::x86::Mode mode() const { return mode_; }
  unsigned word_size() const { return mode_ == isa::x86::Mode::bits64 ? 8 : 4; }

  // In order of address. No two share an address or a byte of the file, whatever its headers say.
  std::span<const Region> regions() const { return regions_; }
  std::size_t size() const { return size_; }

  // Null when the address is not in code.
  const Region* region_at(std::uint64_t address) const {
    if (largest_ < regions_.size() && regions_[largest_].addresses.contains(address)) {
      return &regions_[largest_];
    }
    return search(address);
  }

  // To the end of the region.
  Bytes bytes_at(std::uint64_t address) const {
    const Region* region = region_at(address);
    return region != nullptr ? region->bytes.subspan(address - region->addresses.begin) : Bytes{};
  }

  // Null when there is no instruction. Valid until the next call, so one thread uses a Code.
  const isa::x86::Instruction* decode(std::uint64_t address) const {
    return cache_.decode(bytes_at(address), address);
  }

  // Wraps an address as the machine would.
  std::uint64_t wrap(std::uint64_t address) const {
    return mode_ == isa::x86::Mode::bits32 ? address & UINT32_MAX : address;
  }

 private:
  const Region* search(std::uint64_t address) const;

  const object::ObjectFile* file_;
  isa::x86::Mode mode_;
  mutable isa::x86::DecodeCache cache_{mode_};
  std::vector<Region> regions_;
  std::size_t largest_ = 0;
  std::size_t size_ = 0;
};

// Whether it is one of the do-nothings with which assemblers fill the space before a label.
bool is_padding(const isa::x86::Instruction& instruction);

}  // namespace cairn::flow
