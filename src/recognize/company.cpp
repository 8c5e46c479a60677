#include "recognize/company.hpp"

#include <algorithm>
#include <numeric>

namespace cairn::recognize {
namespace {

float sum_of(const Votes& votes) { return std::accumulate(votes.begin(), votes.end(), 0.0F); }

Votes as_shares(Votes votes) {
  const float sum = sum_of(votes);
  for (float& vote : votes) vote = sum > 0.01F ? std::max(vote, 0.0F) / sum : 0;
  return votes;
}

}  // namespace

Company::Company(const Knowledge& knowledge, std::span<const RoutineId> order,
                 std::vector<Vote> votes)
    : layout_(&knowledge.layout), votes_(std::move(votes)), memberships_(knowledge.facts.size()) {
  for (const RoutineId id : order) {
    if (votes_[id].row == undecided || votes_[id].is_for_tables) continue;
    const int group = layout_->routines[id].is_exported ? 1 : 0;
    voters_[group].push_back(id);
    count(totals_[group], id);
    ++followers_[votes_[id].row];
  }
  read_tables(knowledge);
}

void Company::count(Votes& votes, RoutineId voter, float factor) const {
  const Vote vote = votes_[voter];
  if (vote.row != undecided) votes[vote.row] += vote.weight * factor;
}

// A table is a run of pointers to functions. Type information keeps one class's from the next.
void Company::read_tables(const Knowledge& knowledge) {
  const std::vector<Pointer>& pointers = layout_->landmarks.pointers;
  std::vector<Member> members;
  for (std::size_t index = 0; index < pointers.size(); ++index) {
    RoutineId id = layout_->routine_at(pointers[index].target);
    // In an incrementally linked file, every pointer is to a thunk.
    if (id != no_routine && knowledge.facts[id].leads_to != no_routine)
      id = knowledge.facts[id].leads_to;
    if (id != no_routine) members.push_back({id, pointers[index].place});
    const bool goes_on =
        id != no_routine && index + 1 < pointers.size() &&
        pointers[index + 1].place == pointers[index].place + layout_->code.word_size();
    if (goes_on) continue;
    if (members.size() == 1) memberships_[members[0].id].is_callback = true;
    if (members.size() > 1) add_table(knowledge, members);
    members.clear();
  }
}

void Company::add_table(const Knowledge& knowledge, std::span<const Member> members) {
  const auto pops = [&](std::size_t index) { return knowledge.facts[members[index].id].pops; };
  Votes votes{};
  for (const Member& member : members) count(votes, member.id);
  // COM's methods are stdcall, and start with QueryInterface, AddRef and Release.
  if (members.size() >= 3 && pops(0) == 12U && pops(1) == 4U && pops(2) == 4U) {
    votes[knowledge.rows.index_of("stdcall")] += 100;
  }
  tables_.push_back(votes);
  for (const Member& member : members) {
    Membership& best = memberships_[member.id];
    if (best.place != 0 && sum_of(votes) <= sum_of(tables_[best.table])) continue;
    best.table = static_cast<std::uint32_t>(tables_.size() - 1);
    best.place = member.place;
  }
}

Company::Opinion Company::opinion_of(RoutineId id) const {
  constexpr std::ptrdiff_t reach = 6;
  const Routine& routine = layout_->routines[id];
  const int group = routine.is_exported ? 1 : 0;
  const std::vector<RoutineId>& voters = voters_[group];
  const auto address_of = [&](RoutineId it) { return layout_->routines[it].address; };
  const std::ptrdiff_t here =
      std::ranges::lower_bound(voters, routine.address, {}, address_of) - voters.begin();

  Opinion opinion{.file = totals_[group], .place = memberships_[id].place};
  for (std::ptrdiff_t index = std::max<std::ptrdiff_t>(here - reach, 0);
       index < std::min(here + reach, std::ssize(voters)); ++index) {
    const std::ptrdiff_t distance = index < here ? here - index : index - here + 1;
    if (voters[index] != id)
      count(opinion.neighbours, voters[index], 1 / static_cast<float>(distance));
  }
  if (opinion.place != 0) opinion.table = tables_[memberships_[id].table];
  // It has no say about itself.
  if (!votes_[id].is_for_tables) count(opinion.file, id, -1);
  if (opinion.place != 0) count(opinion.table, id, -1);
  return {as_shares(opinion.table), as_shares(opinion.neighbours), as_shares(opinion.file),
          opinion.place, memberships_[id].is_callback};
}

}  // namespace cairn::recognize
