// Where statements put their bytes.
//
// RARS has two counters, for text and for data, which carry on from file to file. A file in GNU's
// dialect has any number of sections, each of which must stay in one piece, and branches that grow
// when their targets are far. Neither size is known until the file has been read, so it is
// assembled again, by a Plan that each pass corrects, until the plan holds.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "riscv/asm_rules.hpp"

namespace cairn::riscv::assembler {

enum class SectionKind : std::uint8_t { text, data, discarded };

struct Plan {
  struct Room {
    std::uint64_t size = 0;
    std::uint64_t alignment = 4;

    bool operator==(const Room&) const = default;
  };

  std::vector<Room> sections;  // In the order of first use, as are these.
  std::set<std::uint32_t> long_branches;
};

class Output {
 public:
  Output(const Layout& layout, const Plan& plan);

  void begin_unit();

  // RARS's way and GNU's.
  void select(SectionKind kind);
  void select(std::string_view name, SectionKind kind);

  // For GNU's `.previous` and `.popsection`.
  std::size_t section() const { return current_; }
  void return_to(std::size_t section) { current_ = section; }

  SectionKind kind() const { return sections_[current_].kind; }
  std::uint64_t address() const { return sections_[current_].address; }
  void move_to(std::uint64_t address) { sections_[current_].address = address; }

  // How far the next multiple of `alignment` is.
  std::uint64_t padding_for(std::uint64_t alignment);

  // These advance the counter, and throw a Mistake when there is no such memory. `skip` leaves
  // zeros, and as in RARS may pass beyond the end of memory.
  void put(Bytes bytes, Span span);
  void put(std::uint64_t value, std::size_t size, Span span);
  void skip(std::uint64_t size, Span span);

  void patch(std::uint64_t address, std::uint64_t value, std::size_t size);

  // What the next pass should reserve.
  std::vector<Plan::Room> rooms() const;

  // The end of the static data.
  std::uint64_t data_end() const;

  // Text is just the statements. Data is the 4 KiB blocks that were written, as in RARS.
  std::vector<Segment> segments(std::span<const Statement> sorted) const;

 private:
  static constexpr std::uint64_t page_size = 4096;
  using Page = std::array<std::uint8_t, page_size>;

  struct Section {
    SectionKind kind;
    std::uint64_t address;
    std::uint64_t base = 0;
    std::uint64_t alignment = 4;
  };

  void write(std::uint64_t address, Bytes bytes);
  void append(Segment& segment, AddressRange addresses) const;
  void check_room(std::uint64_t size, Span span) const;

  const Layout* layout_;
  const Plan* plan_;
  std::vector<Section> sections_;  // RARS's counters, by kind; and then GNU's, cut from those.
  std::map<std::string_view, std::size_t> named_;
  std::size_t current_ = 0;
  std::map<std::uint64_t, Page> pages_;
};

}  // namespace cairn::riscv::assembler
