// Resolving a Trace.
#include <cairn/trace.hpp>

#include <memory>

#include "runtime/origin.hpp"
#include "runtime/pool.hpp"
#include "runtime/resolver.hpp"

namespace cairn {
namespace {

using namespace runtime;

std::span<const Frame> known_frames(const Trace& trace, std::size_t index) {
  const Origin& origin = Origin::of(trace, index);
  if (origin.module() == nullptr) return {};
  return frames_at(*origin.module(), origin.code_address(trace[index]));
}

Frame bare_frame(const Trace& trace, std::size_t index) {
  const LoadedModule* module = Origin::of(trace, index).module();
  return {.address = trace[index],
          .file_address = module != nullptr ? trace[index] - module->bias : 0,
          .function = "",
          .signature = "",
          .symbol = "",
          .module = module != nullptr ? module->path : "",
          .file = ""};
}

}  // namespace

Frames Trace::resolve_first(std::size_t count) const noexcept {
  const Scratch<std::span<const Frame>> known(count);
  std::size_t total = 0;
  for (std::size_t index = 0; index < known.size(); ++index) {
    known[index] = known_frames(*this, index);
    total += known[index].empty() ? 1 : known[index].size();
  }
  Frames frames;
  frames.bytes_ = detail::SharedBytes(total * sizeof(Frame));
  auto* next = static_cast<Frame*>(frames.bytes_.data());
  for (std::size_t index = 0; index < known.size() && next != nullptr; ++index) {
    if (known[index].empty()) new (next++) Frame(bare_frame(*this, index));
    next = std::uninitialized_copy(known[index].begin(), known[index].end(), next);
  }
  return frames;
}

// Only the C library's start-up code and `_start` are outside `main`. Reading that library's debug
// information, where it is installed, would take far longer than all the rest.
std::size_t Trace::count_through_main() const noexcept {
  for (std::size_t count = empty() ? 0 : size() - 1; count > 0; --count) {
    const LoadedModule* module = Origin::of(*this, count - 1).module();
    if (module == nullptr || module->kind != LoadedModule::Kind::program) continue;
    const std::span<const Frame> frames = known_frames(*this, count - 1);
    const bool is_main = !frames.empty() && frames.back().function == "main";
    return is_main && why_incomplete_.empty() ? count : size();
  }
  return size();
}

}  // namespace cairn
