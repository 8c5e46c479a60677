#include "riscv/asm_output.hpp"

#include <algorithm>

#include "base/failure.hpp"

namespace cairn::riscv::assembler {
namespace {

constexpr std::size_t counters = 3;

bool holds(AddressRange range, std::uint64_t address, std::uint64_t size) {
  return address >= range.begin && fits(address, size, range.end);
}

}  // namespace

Output::Output(const Layout& layout, const Plan& plan)
    : layout_(&layout),
      plan_(&plan),
      sections_{{SectionKind::text, layout.text.begin},
                {SectionKind::data, layout.data_base},
                {SectionKind::discarded, 0}} {}

void Output::begin_unit() {
  named_.clear();
  select(SectionKind::text);
}

void Output::select(SectionKind kind) { current_ = static_cast<std::size_t>(kind); }

void Output::select(std::string_view name, SectionKind kind) {
  select(kind);
  if (kind == SectionKind::discarded) return;
  const auto [entry, is_new] = named_.try_emplace(name, sections_.size());
  if (is_new) {
    const std::size_t index = sections_.size() - counters;
    const Plan::Room room = index < plan_->sections.size() ? plan_->sections[index] : Plan::Room();
    const std::uint64_t base = round_up(address(), room.alignment);
    move_to(base + room.size);
    sections_.push_back({kind, base, base});
  }
  current_ = entry->second;
}

std::uint64_t Output::padding_for(std::uint64_t alignment) {
  Section& section = sections_[current_];
  section.alignment = std::max(section.alignment, alignment);
  return (section.base - section.address) & (alignment - 1);
}

void Output::check_room(std::uint64_t size, Span span) const {
  const std::uint64_t at = address();
  const bool is_text = kind() == SectionKind::text;
  const AddressRange range = is_text ? layout_->text : layout_->data;
  if (holds(range, at, size)) return;
  if (!is_text && (holds(layout_->stack, at, size) || holds(layout_->devices, at, size))) return;
  const std::string_view name = is_text ? "text" : "data";
  throw Mistake{span, concatenate("there is no room for this at 0x", Hex{at, 8}),
                concatenate("the ", name, " segment is 0x", Hex{range.begin, 8}, " to 0x",
                            Hex{range.end - 1, 8}),
                true};
}

void Output::put(Bytes bytes, Span span) {
  if (bytes.empty()) return;
  check_room(bytes.size(), span);
  write(address(), bytes);
  move_to(address() + bytes.size());
}

void Output::put(std::uint64_t value, std::size_t size, Span span) {
  put({reinterpret_cast<const std::uint8_t*>(&value), size}, span);
}

void Output::skip(std::uint64_t size, Span span) {
  if (current_ >= counters && size > 0) check_room(size, span);
  move_to(address() + size);
}

void Output::patch(std::uint64_t address, std::uint64_t value, std::size_t size) {
  write(address, {reinterpret_cast<const std::uint8_t*>(&value), size});
}

void Output::write(std::uint64_t address, Bytes bytes) {
  while (!bytes.empty()) {
    const std::size_t offset = address % page_size;
    const std::size_t size = std::min(bytes.size(), page_size - offset);
    std::copy_n(bytes.begin(), size, pages_[address - offset].begin() + offset);
    bytes = bytes.subspan(size);
    address += size;
  }
}

std::vector<Plan::Room> Output::rooms() const {
  std::vector<Plan::Room> rooms;
  for (const Section& section : std::span(sections_).subspan(counters)) {
    rooms.push_back({round_up(section.address - section.base, 4), section.alignment});
  }
  return rooms;
}

std::uint64_t Output::data_end() const {
  return sections_[static_cast<std::size_t>(SectionKind::data)].address;
}

void Output::append(Segment& segment, AddressRange addresses) const {
  for (std::uint64_t at = addresses.begin; at < addresses.end;) {
    const std::size_t offset = at % page_size;
    const std::size_t size = std::min(addresses.end - at, page_size - offset);
    const Page& page = pages_.at(at - offset);
    segment.bytes.insert(segment.bytes.end(), page.begin() + offset, page.begin() + offset + size);
    at += size;
  }
}

std::vector<Segment> Output::segments(std::span<const Statement> sorted) const {
  std::vector<Segment> segments;
  const auto add = [&](AddressRange addresses, bool is_text) {
    if (segments.empty() || segments.back().addresses.end != addresses.begin ||
        segments.back().executable != is_text) {
      segments.push_back({.addresses = addresses, .executable = is_text, .writable = !is_text});
    }
    segments.back().addresses.end = addresses.end;
  };
  for (const Statement& statement : sorted)
    add({statement.address, statement.address + statement.size}, true);
  for (const auto& [address, page] : pages_) {
    for (const AddressRange range : {layout_->data, layout_->stack, layout_->devices}) {
      const AddressRange part = {std::max(address, range.begin),
                                 std::min(address + page_size, range.end)};
      if (part.empty()) continue;
      add(part, false);
      break;
    }
  }
  for (Segment& segment : segments) append(segment, segment.addresses);
  std::ranges::sort(segments, {}, [](const Segment& segment) { return segment.addresses.begin; });
  return segments;
}

}  // namespace cairn::riscv::assembler
