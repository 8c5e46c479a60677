#include "trace/heap.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "trace/shadow.hpp"

namespace cairn::trace {
namespace {

constexpr std::uint64_t most_unset_bytes = 4096;

std::uint64_t word_in(const Values& values, std::size_t index) {
  return index < values.contents.size() ? first_word(values.contents[index]) : 0;
}

}  // namespace

Heap::Heap(const Catalog& catalog) {
  using Row = std::pair<std::string_view, Job>;
  constexpr auto rows = std::to_array<Row>({
      {"malloc", Job::allocate},
      {"aligned_alloc", Job::allocate},
      {"operator new[]", Job::allocate},
      {"operator new", Job::allocate_one},
      {"calloc", Job::allocate_zeros},
      {"realloc", Job::resize},
      {"free", Job::release},
      {"operator delete", Job::release},
      {"operator delete[]", Job::release},
  });
  for (const Function& function : catalog.functions) {
    const auto* row = std::ranges::find(rows, function.name, &Row::first);

    // Placement new has the same name, and a parameter more.
    const bool is_placement =
        function.name.starts_with("operator new") && function.parameters.size() != 1;
    const bool is_known = row != rows.end() && function.instruction_count == 0 && !is_placement;
    jobs_.push_back(is_known ? row->second : Job::other);
  }
}

void Heap::begin_call(std::uint32_t thread, const Call& call) {
  const Job job = jobs_[call.function];
  if (job == Job::other) return;
  const std::uint64_t first = word_in(call.arguments, 0);
  const std::uint64_t last = word_in(call.arguments, call.arguments.contents.size() - 1);
  requests_[thread] = {.address = first, .size = job == Job::allocate_zeros ? first * last : last};
  if (job == Job::release) release(first);
}

void Heap::end_call(std::uint32_t thread, FunctionId function, const Return& event) {
  const Job job = jobs_[function];
  const std::uint64_t address = word_in(event.result, 0);
  if (job == Job::other || job == Job::release || address == 0) return;
  const Request request = requests_[thread];
  Block block{.address = address,
              .size = std::min(request.size, ~address),
              .is_one_object = job == Job::allocate_one};
  if (job != Job::allocate_zeros)
    block.is_unset.assign(std::min(block.size, most_unset_bytes), true);
  if (job != Job::resize || request.address == 0) return add(std::move(block));

  const BlockId old = live_block_at(request.address);
  for (std::size_t index = 0; index < block.is_unset.size(); ++index) {
    const bool is_kept = old == none || index < blocks_[old].size;
    if (is_kept) block.is_unset[index] = is_unset(request.address + index, 1);
  }
  if (old == none || address != request.address) {
    release(request.address);
    return add(std::move(block));
  }
  blocks_[old] = std::move(block);
  changed.push_back(old);
}

// Any block that is in the way was freed by a library.
void Heap::add(Block block) {
  if (block.size == 0) return;
  for (auto next = live_.lower_bound(block.address + block.size); next != live_.begin();) {
    const Block& before = blocks_[std::prev(next)->second];
    if (before.address + before.size <= block.address) break;
    release(before.address);
  }
  freed_.erase(block.address);
  live_[block.address] = static_cast<BlockId>(blocks_.size());
  blocks_.push_back(std::move(block));
}

void Heap::release(std::uint64_t address) {
  const auto found = live_.find(address);
  if (found == live_.end()) return;
  const BlockId id = freed_[address] = found->second;
  live_.erase(found);
  blocks_[id].is_freed = true;
  blocks_[id].is_unset = std::vector<bool>();
  changed.push_back(id);
}

void Heap::hand_over(std::uint64_t address) {
  const auto held = holders_.find(address);
  if (held != holders_.end() && blocks_[held->second].is_freed) {
    changed.push_back(held->second);
    holders_.erase(held);
  }
  const BlockId id = live_block_at(address);
  if (id == none || address - blocks_[id].address >= blocks_[id].is_unset.size()) return;
  blocks_[id].is_unset.resize(address - blocks_[id].address);
  changed.push_back(id);
}

void Heap::receive(std::uint64_t address) { freed_.erase(address); }

void Heap::note_write(std::uint64_t address, std::uint64_t size) {
  const BlockId id = live_block_at(address);
  if (id == none) return;
  std::vector<bool>& is_unset = blocks_[id].is_unset;
  const std::uint64_t offset = address - blocks_[id].address;
  for (std::uint64_t index = offset; index < std::min(offset + size, is_unset.size()); ++index) {
    is_unset[index] = false;
  }
}

void Heap::note_pointer(std::uint64_t holder, std::uint64_t target) {
  const BlockId id = block_for(0, target);
  if (id == none) {
    holders_.erase(holder);
  } else {
    holders_[holder] = id;
  }
}

BlockId Heap::block_for(std::uint64_t holder, std::uint64_t target) const {
  if (const auto held = holders_.find(holder); held != holders_.end()) return held->second;
  const BlockId live = live_block_at(target);
  const auto freed = freed_.find(target);
  return live == none && holder == 0 && freed != freed_.end() ? freed->second : live;
}

bool Heap::is_unset(std::uint64_t address, std::uint64_t size) const {
  const BlockId id = live_block_at(address);
  if (id == none) return false;
  const std::vector<bool>& is_unset = blocks_[id].is_unset;
  const std::uint64_t offset = address - blocks_[id].address;
  for (std::uint64_t index = offset; index - offset < size; ++index) {
    if (index >= is_unset.size() || !is_unset[index]) return false;
  }
  return true;
}

BlockId Heap::live_block_at(std::uint64_t address) const {
  const auto next = live_.upper_bound(address);
  if (next == live_.begin()) return none;
  const auto [start, id] = *std::prev(next);
  return address - start < blocks_[id].size ? id : none;
}

}  // namespace cairn::trace
