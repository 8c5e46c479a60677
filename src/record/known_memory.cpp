#include "record/known_memory.hpp"

#include <sys/uio.h>

#include <algorithm>

namespace cairn::record {

using trace::Access;

bool DirectMemory::read(std::uint64_t address, std::span<std::uint8_t> into) {
  const iovec here{into.data(), into.size()};
  const iovec there{reinterpret_cast<void*>(address), into.size()};
  return process_vm_readv(thread, &here, 1, &there, 1, 0) == std::ssize(into);
}

bool DirectMemory::write(std::uint64_t address, Bytes bytes) const {
  const iovec here{const_cast<std::uint8_t*>(bytes.data()), bytes.size()};
  const iovec there{reinterpret_cast<void*>(address), bytes.size()};
  return process_vm_writev(thread, &here, 1, &there, 1, 0) == std::ssize(bytes);
}

template <typename Visit>
bool KnownMemory::for_each_page(AddressRange range, Visit visit) {
  for (std::uint64_t address = range.begin; address < range.end;) {
    Page* page = page_at(address);
    if (page == nullptr) return false;
    const std::uint64_t end = std::min(range.end - page->address, page_size);
    visit(*page, address - page->address, end);
    address = page->address + end;
  }
  return range.begin <= range.end;
}

template <typename Visit>
void KnownMemory::for_each_run(AddressRange range, bool known, Visit visit) {
  const auto is_wanted = [&](State state) { return (state != State::unknown) == known; };
  for (auto entry = pages_.lower_bound(range.begin & -page_size);
       entry != pages_.end() && entry->first < range.end; ++entry) {
    Page& page = entry->second;
    const State* start = page.states.data();
    const State* end = start + std::min(range.end - page.address, page_size);
    const State* next = start + (std::max(range.begin, page.address) - page.address);
    while (next < end && (next = std::find_if(next, end, is_wanted)) != end) {
      const State* run = std::exchange(next, std::find_if_not(next, end, is_wanted));
      visit(page, static_cast<std::size_t>(run - start), static_cast<std::size_t>(next - start));
    }
  }
}

bool KnownMemory::reload(Page& page, std::vector<AddressRange>& changes) {
  std::array<std::uint8_t, page_size> now;
  if (!process_.read(page.address, now)) {
    lose({page.address, page.address + page_size});
    return false;
  }
  if (now == page.bytes) return true;
  for (std::size_t offset = 0; offset < page_size; offset += 8) {
    if (load<std::uint64_t>(&now[offset]) == load<std::uint64_t>(&page.bytes[offset])) continue;
    for (std::size_t index = offset; index < offset + 8; ++index) {
      if (now[index] == page.bytes[index]) continue;
      const std::uint64_t address = page.address + index;
      if (changes.empty() || changes.back().end != address) changes.push_back({address, address});
      ++changes.back().end;
    }
  }
  page.bytes = now;
  return true;
}

KnownMemory::Page* KnownMemory::page_at(std::uint64_t address) {
  address &= -page_size;
  if (latest_ != nullptr && latest_->address == address) return latest_;
  auto entry = pages_.find(address);
  if (entry == pages_.end()) {
    std::array<std::uint8_t, page_size> bytes;
    if (!process_.read(address, bytes)) return nullptr;
    entry = pages_.emplace(address, Page{.bytes = bytes, .address = address}).first;
  } else if (!entry->second.is_fresh) {
    std::vector<AddressRange> changes;
    if (!reload(entry->second, changes)) return nullptr;
    for (const AddressRange change : changes) lose(change);
  }
  Page& page = entry->second;
  if (!std::exchange(page.is_fresh, true)) fresh_.push_back(&page);
  page.last_use = ++clock_;
  return latest_ = &page;
}

bool KnownMemory::read(std::uint64_t address, std::span<std::uint8_t> into) {
  auto next = into.begin();
  return for_each_page({address, address + into.size()}, [&](Page& page, auto begin, auto end) {
    next = std::copy_n(&page.bytes[begin], end - begin, next);
  });
}

KnownMemory::State KnownMemory::state_of(AddressRange range) {
  State least = State::known;
  const bool is_readable = for_each_page(range, [&](Page& page, auto begin, auto end) {
    least = std::min(least, std::ranges::min(std::span(page.states).subspan(begin, end - begin)));
  });
  return is_readable ? least : State::unknown;
}

void KnownMemory::note(std::uint64_t address, Bytes bytes, Access access) {
  bool is_news = access == Access::written;
  auto next = bytes.begin();
  for_each_page({address, address + bytes.size()}, [&](Page& page, auto begin, auto end) {
    for (std::size_t index = begin; index < end; ++index, ++next) {
      is_news = is_news || page.states[index] == State::unknown || page.bytes[index] != *next;
      page.bytes[index] = *next;
      page.states[index] = State::known;
    }
  });
  if (is_news) journal_.write(trace::MemoryChange{access, {address, bytes}});
}

void KnownMemory::note_unknown(std::uint64_t address, Bytes bytes) {
  const AddressRange range{address, address + bytes.size()};
  for_each_page(range, [&](Page& page, auto begin, auto end) {
    std::copy_n(&bytes[page.address + begin - address], end - begin, &page.bytes[begin]);
  });
  lose(range);
}

void KnownMemory::reveal(AddressRange range, Access access) {
  const auto tell = [&](Page& page, std::size_t begin, std::size_t end) {
    std::fill_n(&page.states[begin], end - begin, State::known);
    journal_.write(
        trace::MemoryChange{access, {page.address + begin, {&page.bytes[begin], end - begin}}});
  };
  if (access == Access::written) {
    for_each_page(range, tell);
  } else {
    watch(range);
    for_each_run(range, false, tell);
  }
}

void KnownMemory::update(AddressRange range) {
  for_each_run(range, true, [&](Page& page, std::size_t begin, std::size_t end) {
    reveal({page.address + begin, page.address + end}, Access::written);
  });
}

void KnownMemory::lose(AddressRange range) {
  for_each_run(range, true, [&](Page& page, std::size_t begin, std::size_t end) {
    std::fill_n(&page.states[begin], end - begin, State::unknown);
    journal_.write(trace::MemoryLost{page.address + begin, end - begin});
  });
}

void KnownMemory::mark_left_over(AddressRange range) {
  for_each_run(range, true, [&](Page& page, std::size_t begin, std::size_t end) {
    std::fill_n(&page.states[begin], end - begin, State::left_over);
  });
}

void KnownMemory::watch(AddressRange range) {
  for_each_page(range, [](Page& /*page*/, auto /*begin*/, auto /*end*/) {});
}

const std::vector<AddressRange>& KnownMemory::compare() {
  latest_ = nullptr;
  changes_.clear();
  std::ranges::sort(fresh_, std::greater(), &Page::last_use);
  for (; fresh_.size() > compared_pages; fresh_.pop_back()) fresh_.back()->is_fresh = false;
  std::ranges::sort(fresh_, {}, &Page::address);
  for (Page* page : fresh_) page->is_fresh = reload(*page, changes_);
  std::erase_if(fresh_, [](const Page* page) { return !page->is_fresh; });
  return changes_;
}

}  // namespace cairn::record
