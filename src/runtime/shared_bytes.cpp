// The count of references lies just before the bytes.
#include <cairn/trace.hpp>

#include <atomic>
#include <utility>

#include "runtime/pool.hpp"

namespace cairn::detail {
namespace {

struct Header {
  void* free_list_link;  // The pool may still read the first word of a block that it gave out.
  std::atomic<std::size_t> references;
};

Header& header_of(void* data) { return *(static_cast<Header*>(data) - 1); }

}  // namespace

SharedBytes::SharedBytes(std::size_t size) noexcept {
  auto* header = static_cast<Header*>(runtime::allocate(sizeof(Header) + size));
  if (header == nullptr) return;
  header->references.store(1, std::memory_order_relaxed);
  data_ = header + 1;
  size_ = size;
}

SharedBytes::SharedBytes(const SharedBytes& other) noexcept
    : data_(other.data_), size_(other.size_) {
  if (data_ != nullptr) header_of(data_).references.fetch_add(1, std::memory_order_relaxed);
}

SharedBytes::~SharedBytes() {
  if (data_ != nullptr && header_of(data_).references.fetch_sub(1) == 1) {
    runtime::release(&header_of(data_), sizeof(Header) + size_);
  }
}

void SharedBytes::swap(SharedBytes& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
}

}  // namespace cairn::detail
