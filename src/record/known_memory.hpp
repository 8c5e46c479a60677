// A copy of the pages that user code has touched, and which of their bytes the trace has told.
//
// Steps keep the copy true. After other code has run, comparing it with the process shows what that
// code changed. Only the pages used most recently are compared then; any other is compared when it
// is next used, and what changed in it is lost.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "base/address.hpp"
#include "base/memory.hpp"
#include "record/journal.hpp"

namespace cairn::record {

// A process's memory, within the protections that its own threads have.
class DirectMemory final : public Memory {
 public:
  bool read(std::uint64_t address, std::span<std::uint8_t> into) override;
  bool write(std::uint64_t address, Bytes bytes) const;

  pid_t thread = 0;  // Any that is alive.
};

// Reading gives the copy, known or not.
class KnownMemory final : public Memory {
 public:
  static constexpr std::uint64_t page_size = 4096;
  static constexpr std::size_t compared_pages = 64;

  enum class State : std::uint8_t {
    unknown,
    left_over,  // Known, from a frame that has since ended.
    known,
  };

  // The arguments must outlive it.
  KnownMemory(Journal& journal, Memory& process) : journal_(journal), process_(process) {}

  bool read(std::uint64_t address, std::span<std::uint8_t> into) override;

  // The least of its bytes'.
  State state_of(AddressRange range);

  // A step read or wrote these.
  void note(std::uint64_t address, Bytes bytes, trace::Access access);

  // A step wrote these, and they may not be told.
  void note_unknown(std::uint64_t address, Bytes bytes);

  // Tells the trace what the copy holds: all of it when written, and otherwise what was unknown.
  void reveal(AddressRange range, trace::Access access);

  // Tells it the new value of just those bytes that it knew.
  void update(AddressRange range);

  void lose(AddressRange range);
  void mark_left_over(AddressRange range);

  // Makes sure that a change here will be noticed.
  void watch(AddressRange range);

  // Brings the copy up to date, and returns what changed, in order of address. The caller must
  // reveal, update or lose each.
  const std::vector<AddressRange>& compare();

 private:
  struct Page {
    std::array<std::uint8_t, page_size> bytes{};
    std::array<State, page_size> states{};
    std::uint64_t address = 0;
    std::uint64_t last_use = 0;
    bool is_fresh = false;  // It is in `fresh_`, and was compared after other code last ran.
  };

  Page* page_at(std::uint64_t address);
  bool reload(Page& page, std::vector<AddressRange>& changes);

  // Calls `visit(page, begin, end)` with offsets. False when a page cannot be read.
  template <typename Visit>
  bool for_each_page(AddressRange range, Visit visit);

  // The same, for the runs of bytes that are known, or not, in the pages that there are.
  template <typename Visit>
  void for_each_run(AddressRange range, bool known, Visit visit);

  Journal& journal_;
  Memory& process_;
  std::map<std::uint64_t, Page> pages_;
  std::vector<Page*> fresh_;
  Page* latest_ = nullptr;
  std::uint64_t clock_ = 0;
  std::vector<AddressRange> changes_;
};

}  // namespace cairn::record
