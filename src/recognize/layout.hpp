// Where a program's functions are: what discovery builds, and the analysis of each body reads.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "flow/blocks.hpp"
#include "flow/imports.hpp"
#include "recognize/landmarks.hpp"

namespace cairn::recognize {

// An index into Layout::routines.
using RoutineId = std::uint32_t;
inline constexpr RoutineId no_routine = UINT32_MAX;

// Something that can be called or jumped to.
struct Routine {
  enum class Kind : std::uint8_t {
    function,
    part,    // Runs in another function's frame.
    import,  // Has no code here. Its address is that of its slot.
  };

  std::uint64_t address = 0;
  Kind kind = Kind::function;
  RoutineId owner = no_routine;  // Of a part, when known.
  bool is_exported = false;
  enum class Listing : std::uint8_t {
    always,
    if_plausible,  // It may be data: it must be called, or take its arguments as compilers do.
    if_called,
    never,
  } listing = Listing::always;
  bool returns = true;
  std::optional<std::uint16_t> pops = {};  // What its own `ret` says.
};

class Layout : public flow::Surroundings {
 public:
  // What is known of a byte of code.
  enum Mark : std::uint8_t {
    starts_function = 1,
    starts_part = 2,
    starts_instruction = 4,
    in_instruction = 8,
    is_data = 16,
  };

  // `file` must outlive this.
  explicit Layout(const object::ObjectFile& file);
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;
  virtual ~Layout() = default;

  const flow::Code code;
  const flow::Imports imports;
  const Landmarks landmarks;
  std::vector<Routine> routines;  // The imports come first, in their own order.

  // The one at `address`, made if need be. `no_routine` when that is not in code.
  RoutineId add(std::uint64_t address, Routine::Kind kind = Routine::Kind::function);

  void make_part(RoutineId id, RoutineId owner);

  // A stub of the PLT stands for its import, or for the function that the file has of that name.
  RoutineId routine_at(std::uint64_t address) const;

  // Where a call or jump goes, through a slot too. Nothing when only running it would tell.
  std::optional<std::uint64_t> destination_of(const isa::x86::Instruction& transfer) const;
  RoutineId callee_of(const isa::x86::Instruction& transfer) const;

  std::uint8_t marks_at(std::uint64_t address) const {
    const flow::Code::Region* region = code.region_at(address);
    return region != nullptr ? marks_[region->position + address - region->addresses.begin] : 0;
  }
  void mark(AddressRange range, std::uint8_t marks);

  // Whether a function or a part starts after the lower address, and no later than the higher.
  bool has_start_between(std::uint64_t one, std::uint64_t other) const {
    return starts_.upper_bound(one) != starts_.upper_bound(other);
  }

  // Null when there is none.
  const UnwindRow* unwind_row_at(std::uint64_t address) const;

  Start start_at(std::uint64_t address) override;
  bool returns(const isa::x86::Instruction& call) override;
  bool may_be_case(std::uint64_t jump, std::uint64_t target, bool is_bounded) override;

 private:
  RoutineId routine_of(const flow::Import& import);
  bool starts_instruction_in(const UnwindRow& row, std::uint64_t address);

  std::vector<std::uint8_t> marks_;
  std::vector<bool> swept_;  // Where instructions start, in the rows that were decoded end to end.
  std::set<std::uint64_t> starts_;
  std::unordered_map<std::uint64_t, RoutineId> ids_;
};

// Functions may share code, so reading each one whole could take the square of the file's size.
// Once the file has been read several times over, each further function is read only a little way.
class Allowance {
 public:
  explicit Allowance(const flow::Code& code) : left_(2 * code.size() + 100'000) {}

  std::size_t limit() const { return std::max<std::size_t>(left_, 32); }
  void spend(const flow::Body& body);

 private:
  std::size_t left_;
};

}  // namespace cairn::recognize
