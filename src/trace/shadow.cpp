#include "trace/shadow.hpp"

#include <algorithm>

namespace cairn::trace {

template <typename Pages, typename Visit>
void Shadow::for_states(Pages& pages, std::uint64_t address, std::uint64_t size, Visit visit) {
  if (size == 0) return;
  const std::uint64_t last = address + std::min(size - 1, ~address);
  for (auto page = pages.lower_bound(address / page_size);
       page != pages.end() && page->first <= last / page_size; ++page) {
    const std::uint64_t start = page->first * page_size;
    const std::uint64_t from = std::max(address, start) - start;
    const std::uint64_t to = std::min(last - start, page_size - 1) + 1;
    if (!visit(std::span(page->second.states).subspan(from, to - from))) return;
  }
}

bool Shadow::read(std::uint64_t address, std::span<std::uint8_t> into) {
  while (!into.empty()) {
    const auto page = pages_.find(address / page_size);
    if (page == pages_.end()) return false;
    const std::uint64_t offset = address % page_size;
    const std::uint64_t size = std::min(into.size(), page_size - offset);
    const auto states = std::span(page->second.states).subspan(offset, size);
    if (std::ranges::any_of(states, [](State state) { return state != State::set; })) return false;
    std::copy_n(&page->second.bytes[offset], size, into.begin());
    into = into.subspan(size);
    address += size;
  }
  return true;
}

void Shadow::write(std::uint64_t address, Bytes bytes) {
  while (!bytes.empty()) {
    Page& page = pages_[address / page_size];
    const std::uint64_t offset = address % page_size;
    const std::uint64_t size = std::min(bytes.size(), page_size - offset);
    std::copy_n(bytes.begin(), size, &page.bytes[offset]);
    std::fill_n(&page.states[offset], size, State::set);
    bytes = bytes.subspan(size);
    address += size;
  }
}

void Shadow::forget(std::uint64_t address, std::uint64_t size, State state) {
  for_states(pages_, address, size, [&](std::span<State> states) {
    std::ranges::replace_if(states, [](State old) { return old != State::unset; }, state);
    return true;
  });
}

bool Shadow::has_any(std::uint64_t address, std::uint64_t size, State state) const {
  bool is_found = false;
  for_states(pages_, address, size, [&](std::span<const State> states) {
    is_found = std::ranges::find(states, state) != states.end();
    return !is_found;
  });
  return is_found;
}

}  // namespace cairn::trace
