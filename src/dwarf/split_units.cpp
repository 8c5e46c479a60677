#include "dwarf/split_units.hpp"

#include <array>

#include "base/file.hpp"
#include "base/path.hpp"

namespace cairn::dwarf {
namespace {

// A package's index (DWARF 5, section 7.3.5.3) is a hash table from a unit's ID to a row. The row
// says where the unit's share of each section is.
class PackageIndex {
 public:
  explicit PackageIndex(Bytes bytes) : bytes_(bytes) {
    Cursor header(bytes);
    version_ = header.u16();
    header.skip(2);
    columns_ = header.u32();
    rows_ = header.u32();
    slots_ = header.u32();
    if (columns_ > most_columns || slots_ > bytes.size()) slots_ = 0;
  }

  // Counts from 1; 0 for a unit that is not there.
  std::uint64_t row_of(std::uint64_t id) const {
    const std::uint64_t mask = slots_ - 1;
    std::uint64_t slot = id & mask;
    for (std::uint64_t probe = 0; probe < slots_; ++probe) {
      const std::uint64_t row = word(2 * slots_ + slot);
      if (row == 0 || Cursor(bytes_, header_size + 8 * slot).u64() == id) return row;
      slot = (slot + ((id >> 32) | 1)) & mask;
    }
    return 0;
  }

  // Calls `visit(member of Sections, offset, size)`.
  template <typename Visit>
  void for_each_share(std::uint64_t row, Visit visit) const {
    for (std::uint64_t column = 0; column < columns_; ++column) {
      const std::uint64_t cell = 3 * slots_ + column;
      if (const Member member = section_of(word(cell))) {
        visit(member, word(cell + row * columns_), word(cell + (rows_ + row) * columns_));
      }
    }
  }

 private:
  using Member = object::SectionData Sections::*;
  static constexpr std::uint64_t header_size = 16;
  static constexpr std::uint64_t most_columns = 16;

  std::uint64_t word(std::uint64_t index) const {
    return Cursor(bytes_, header_size + 4 * index).u32();
  }

  Member section_of(std::uint64_t code) const {
    switch (code) {
      case 1: return &Sections::info;
      case 3: return &Sections::abbrev;
      case 5: return version_ >= 5 ? &Sections::loclists : &Sections::loc;
      case 6: return &Sections::str_offsets;
      case 8: return version_ >= 5 ? &Sections::rnglists : nullptr;
      default: return nullptr;
    }
  }

  Bytes bytes_;
  std::uint16_t version_;
  std::uint64_t columns_;
  std::uint64_t rows_;
  std::uint64_t slots_;
};

}  // namespace

void SplitFiles::open_package() {
  looked_for_package_ = true;
  const std::string_view debug_path = module_->dwarf_file().path;
  Text path(*arena_);
  for (const std::string_view stem : {module_->package_path, real_path(module_->file.path, *arena_),
                                      debug_path, debug_path.substr(0, debug_path.rfind('.'))}) {
    if (stem.empty()) continue;
    path.clear();
    path << stem << (stem == module_->package_path ? "" : ".dwp");
    const Result<object::ObjectFile> file = object::open_object(path.view(), *arena_);
    if (!file) continue;
    object::SectionData index;
    index.open(file->section(".debug_cu_index"), file->path, *arena_);
    package_index_ = index.all();
    package_ = Sections::create_split(*file, *arena_);
    return;
  }
}

Sections* SplitFiles::in_package(const Unit& skeleton) {
  if (!looked_for_package_) open_package();
  const PackageIndex index(package_index_);
  const std::uint64_t row = package_ != nullptr ? index.row_of(skeleton.split_id) : 0;
  auto* share = row != 0 ? arena_->make<Sections>() : nullptr;
  if (share == nullptr) return nullptr;
  share->str.open_part(package_->str, 0, package_->str.size());
  index.for_each_share(row, [&](auto member, std::uint64_t offset, std::uint64_t size) {
    (share->*member).open_part(package_->*member, offset, size);
  });
  return share;
}

// Where the compiler put it; and then by the program, as in a build folder that has been moved.
Sections* SplitFiles::in_own_file(const Unit& skeleton, int place) {
  const std::string_view name = skeleton.string(skeleton.split_name);
  Text path(*arena_);
  join_path(path, {place == 0 ? skeleton.string(skeleton.folder) : folder_of(module_->file.path),
                   place == 2 ? base_name(name) : name});
  const Result<object::ObjectFile> file = object::open_object(path.view(), *arena_);
  return file ? Sections::create_split(*file, *arena_) : nullptr;
}

void SplitFiles::note_missing(const Unit& skeleton, bool is_stale) {
  if (missing_) return;
  missing_ = {.cause = is_stale ? "inlined calls are missing, as a .dwo file is of another build"
                                : "inlined calls are missing, as a .dwo file was not found",
              .file = module_->file.path,
              .part = skeleton.string(skeleton.split_name)};
}

}  // namespace cairn::dwarf
