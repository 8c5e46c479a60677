#include "riscv/memory.hpp"

#include <algorithm>
#include <new>

#include "base/failure.hpp"

namespace cairn::riscv {
namespace {

constexpr std::uint64_t never = UINT64_MAX;

bool overlap(AddressRange one, AddressRange other) {
  return one.begin < other.end && other.begin < one.end;
}

}  // namespace

GuestMemory::GuestMemory(const Image& image, bool self_modifying)
    : address_mask_(image.platform == Platform::linux_elf && image.xlen == Xlen::rv64 ? UINT64_MAX
                                                                                      : UINT32_MAX),
      xlen_(image.xlen) {
  if (image.platform == Platform::linux_elf) {
    lay_out_executable(image);
  } else {
    lay_out_assembly(image, self_modifying);
  }
  for (Region& region : regions_) {
    if (!region.pages.grow_to(region.addresses.size())) throw std::bad_alloc();
  }
  for (const Segment& segment : image.segments) {
    const std::span<std::uint8_t> place = from(segment.addresses.begin, Access::inspect);
    if (place.size() < segment.bytes.size()) {
      throw Failure(image.path, ": there is no memory at 0x", Hex{segment.addresses.begin, 8});
    }
    std::ranges::copy(segment.bytes, place.begin());
  }
  const Region& region = *region_of(stack_addresses_.begin, Access::write);
  stack = window_on(region, region.addresses.begin);
}

void GuestMemory::lay_out_assembly(const Image& image, bool self_modifying) {
  const Layout& layout = *image.layout;
  AddressRange data = layout.data;
  stack_addresses_ = layout.stack;
  if (overlap(data, layout.stack)) {
    data.end = std::max(data.end, layout.stack.end);
  } else {
    regions_.push_back({layout.stack});
  }
  regions_.push_back({data});
  regions_.push_back({layout.devices});
  regions_.push_back({.addresses = layout.text,
                      .writable_from = self_modifying ? 0 : never,
                      .is_readable = self_modifying || image.platform == Platform::gnu});
}

// Neighbouring segments share a region, so that constants and variables share a window.
void GuestMemory::lay_out_executable(const Image& image) {
  constexpr std::uint64_t near = 1 << 20;
  for (const Segment& segment : image.segments) {
    const AddressRange pages{segment.addresses.begin / page_size * page_size,
                             round_up(segment.addresses.end, page_size)};
    allocated_ += segment.addresses.size();
    if (segment.addresses.end > UINT32_MAX ||
        overlap(pages, {linux_mappings.begin, linux_stack.end})) {
      throw Failure(image.path, ": its segments must lie below 0x", Hex{linux_mappings.begin},
                    ", or from 0x", Hex{linux_stack.end}, " to 0xffffffff");
    }
    if (allocated_ > heap_limit) throw Failure(image.path, ": it needs over 1 GiB of memory");
    if (regions_.empty() || pages.begin > regions_.back().addresses.end + near) {
      regions_.push_back({.addresses = pages, .writable_from = never});
    }
    Region& region = regions_.back();
    region.addresses.end = pages.end;
    if (segment.writable) region.writable_from = std::min(region.writable_from, pages.begin);
  }
  if (regions_.empty()) throw Failure(image.path, ": it has nothing to load");
  Region& last = regions_.back();
  last.writable_from = std::min(last.writable_from, last.addresses.end);
  regions_.push_back({{linux_mappings.begin, linux_mappings.begin}});
  regions_.push_back({linux_stack});
  stack_addresses_ = linux_stack;
}

const GuestMemory::Region* GuestMemory::region_of(std::uint64_t address, Access access) const {
  for (const Region& region : regions_) {
    if (!region.addresses.contains(address)) continue;
    if (access == Access::read && !region.is_readable) return nullptr;
    if (access == Access::write && address < region.writable_from) return nullptr;
    return &region;
  }
  return nullptr;
}

Window GuestMemory::window_on(const Region& region, std::uint64_t begin) const {
  const std::uint64_t size = region.addresses.end - begin;
  return {.begin = as_register(begin, xlen_),
          .host = region.pages.data() + (begin - region.addresses.begin),
          .counts = {size, size / 2, size / 4, size < 8 ? 0 : size / 4 - 1}};
}

std::span<std::uint8_t> GuestMemory::from(std::uint64_t address, Access access) const {
  const Region* region = region_of(address, access);
  if (region == nullptr) return {};
  return {region->pages.data() + (address - region->addresses.begin),
          region->addresses.end - address};
}

std::uint8_t* GuestMemory::locate(std::uint64_t address, std::size_t size, Access access) {
  const Region* region = region_of(address, access);
  if (region == nullptr || size > region->addresses.end - address) return nullptr;
  const std::uint64_t begin = region->addresses.begin;
  // The checker must see every access to the stack, which therefore has only its own window.
  if (region->pages.data() != stack.host) {
    if (access == Access::read) readable = window_on(*region, begin);
    if (access == Access::write) {
      writable = window_on(*region, std::max(begin, region->writable_from));
    }
  }
  return region->pages.data() + (address - begin);
}

bool GuestMemory::extend(Region& region, std::uint64_t end) {
  end = round_up(end, page_size);
  if (end <= region.addresses.end) return true;
  const std::uint64_t more = end - region.addresses.end;
  if (more > heap_limit - allocated_ || !region.pages.grow_to(end - region.addresses.begin)) {
    return false;
  }
  allocated_ += more;
  region.addresses.end = end;
  readable = writable = {};
  return true;
}

bool GuestMemory::extend_heap(std::uint64_t end) {
  Region& heap = regions_[regions_.size() - 3];
  const bool is_low = heap.addresses.begin < linux_mappings.begin;
  return end <= (is_low ? linux_mappings.begin : UINT32_MAX) && extend(heap, end);
}

bool GuestMemory::extend_mappings(std::uint64_t end) {
  return end <= linux_mappings.end && extend(regions_[regions_.size() - 2], end);
}

}  // namespace cairn::riscv
