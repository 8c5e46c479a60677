#include "report/page_data.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>

#include "base/failure.hpp"

namespace cairn::report {
namespace {

std::uint8_t* bytes_of(std::string& text) { return reinterpret_cast<std::uint8_t*>(text.data()); }

}  // namespace

PageData::PageData(std::string& page)
    : page_(&page),
      workspace_(ISAL_DEF_LVL2_DEFAULT, '\0'),
      stream_(std::make_unique<isal_zstream>()) {
  isal_deflate_init(stream_.get());
  stream_->gzip_flag = IGZIP_GZIP;
  stream_->level = 2;
  stream_->level_buf = bytes_of(workspace_);
  stream_->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
}

PageData::~PageData() = default;

void PageData::compress(bool is_last) {
  constexpr std::uint32_t room = 64 << 10;
  stream_->next_in = bytes_of(plain_);
  stream_->avail_in = static_cast<std::uint32_t>(plain_.size());
  stream_->end_of_stream = is_last ? 1 : 0;
  do {
    const std::size_t kept = compressed_.size();
    compressed_.resize(kept + room);
    stream_->next_out = bytes_of(compressed_) + kept;
    stream_->avail_out = room;
    if (isal_deflate(stream_.get()) != COMP_OK) throw Failure("cannot compress the page");
    compressed_.resize(kept + room - stream_->avail_out);
  } while (is_last ? stream_->internal_state.state != ZSTATE_END : stream_->avail_in != 0);
  plain_.clear();
  encode(is_last);
}

// Base64 (RFC 4648): three bytes become four characters.
void PageData::encode(bool is_last) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::size_t size = compressed_.size() - (is_last ? 0 : compressed_.size() % 3);
  for (std::size_t start = 0; start < size; start += 3) {
    const std::size_t count = std::min<std::size_t>(3, size - start);
    std::uint32_t group = 0;
    for (std::size_t index = 0; index < count; ++index) {
      group |= std::uint32_t{bytes_of(compressed_)[start + index]} << (16 - 8 * index);
    }
    for (std::size_t index = 0; index < 4; ++index) {
      *page_ += index <= count ? digits[group >> (18 - 6 * index) & 63] : '=';
    }
  }
  compressed_.erase(0, size);
}

}  // namespace cairn::report
