// A program's memory as far as its trace has told it.
//
// A byte that is known need not mean anything: a new frame is made over whatever earlier frames
// left. Such bytes are forgotten as the frame grows, so its variables are "not set yet".
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>

#include "base/bytes.hpp"
#include "base/memory.hpp"

namespace cairn::trace {

// Those that are missing count as zeros.
inline std::uint64_t first_word(Bytes bytes) {
  std::uint64_t word = 0;
  std::copy_n(bytes.begin(), std::min(bytes.size(), sizeof word),
              reinterpret_cast<std::uint8_t*>(&word));
  return word;
}

class Shadow final : public Memory {
 public:
  enum class State : std::uint8_t { unset, set, lost };

  // Fails unless every byte is set.
  bool read(std::uint64_t address, std::span<std::uint8_t> into) override;

  void write(std::uint64_t address, Bytes bytes);

  // Changes the state of those bytes that are not unset already.
  void forget(std::uint64_t address, std::uint64_t size, State state);

  bool has_any(std::uint64_t address, std::uint64_t size, State state) const;

 private:
  static constexpr std::uint64_t page_size = 256;

  struct Page {
    std::array<std::uint8_t, page_size> bytes{};
    std::array<State, page_size> states{};
  };

  // Visits only pages that exist, so a huge range costs no more than what was written in it.
  template <typename Pages, typename Visit>
  static void for_states(Pages& pages, std::uint64_t address, std::uint64_t size, Visit visit);

  std::map<std::uint64_t, Page> pages_;  // By address / page_size.
};

}  // namespace cairn::trace
