// The conventions of a function's company. One that its own code leaves in doubt is likely to be
// like the others in its table of virtual functions, like those beside it, which came from the same
// source file, and like the rest of the file's exports.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "recognize/facts.hpp"

namespace cairn::recognize {

// Weights, by index into Rows::all.
using Votes = std::array<float, 8>;

class Company {
 public:
  static constexpr std::uint8_t undecided = UINT8_MAX;

  // A function's row, where that is plain.
  struct Vote {
    std::uint8_t row = undecided;
    float weight = 1;
    bool is_for_tables = false;  // It holds only if the function is in one.
  };

  // `order` has the functions by address, and `votes` is by RoutineId.
  Company(const Knowledge& knowledge, std::span<const RoutineId> order, std::vector<Vote> votes);

  struct Opinion {
    Votes table = {};  // Each sums to 1, or to 0 when nobody has a say.
    Votes neighbours = {};
    Votes file = {};
    std::uint64_t place = 0;   // Of its entry in a table.
    bool is_callback = false;  // Something holds its address alone.
  };

  Opinion opinion_of(RoutineId id) const;

  // Whether so many functions plainly follow that row.
  bool has(std::size_t row, std::size_t count = 1) const { return followers_[row] >= count; }

 private:
  struct Membership {
    std::uint32_t table = UINT32_MAX;
    bool is_callback = false;
    std::uint64_t place = 0;
  };

  struct Member {
    RoutineId id;
    std::uint64_t place;
  };

  void read_tables(const Knowledge& knowledge);
  void add_table(const Knowledge& knowledge, std::span<const Member> members);
  void count(Votes& votes, RoutineId voter, float factor = 1) const;

  const Layout* layout_;
  std::vector<Vote> votes_;

  // Those that are exported are one group, and the others another.
  std::array<std::vector<RoutineId>, 2> voters_;
  std::array<Votes, 2> totals_ = {};
  std::array<std::size_t, Votes().size()> followers_ = {};
  std::vector<Votes> tables_;
  std::vector<Membership> memberships_;
};

}  // namespace cairn::recognize
