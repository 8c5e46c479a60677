// A Trace as builds and offsets: its raw line, its hash and its order. None of them reads a file.
#include <algorithm>

#include "runtime/keep.hpp"
#include "runtime/origin.hpp"
#include "runtime/resolve.hpp"
#include "symbols/raw_trace.hpp"

namespace cairn {
namespace runtime {
namespace {

// The build and the offset in it. Addresses in no module differ from run to run, so they give 0.
std::pair<std::uint64_t, std::uint64_t> place_of(const Trace& trace, std::size_t index) {
  const LoadedModule* module = Origin::of(trace, index).module();
  if (module == nullptr) return {};
  return {module->build_key, trace[index] - module->bias};
}

}  // namespace

void append_raw(Text& text, const Trace& trace, Arena& arena) {
  // By file, as the loader may give each segment of a program as a module of its own.
  Vector<std::uint64_t> seen(arena);
  Vector<symbols::RawModule> modules(arena);
  const std::span<symbols::RawFrame> frames = arena.array<symbols::RawFrame>(trace.size());
  for (std::size_t index = 0; index < frames.size(); ++index) {
    const Origin& origin = Origin::of(trace, index);
    frames[index] = {symbols::RawFrame::no_module, origin.file_address(trace[index])};
    const LoadedModule* module = origin.module();
    if (module == nullptr) continue;
    const std::size_t number = std::find(seen.begin(), seen.end(), module->file_key) - seen.begin();
    if (number == seen.size()) {
      seen.push_back(module->file_key);
      modules.push_back({.path = module->path, .build_id = module->build_id});
    }
    frames[index].module = static_cast<std::uint32_t>(number);
  }
  const bool is_incomplete = !trace.why_incomplete().empty() || frames.size() < trace.size();
  symbols::append_raw(text, {modules.span(), frames, is_incomplete});
}

String string_of(std::string_view text) {
  String string;
  detail::SharedBytes& bytes = detail::Access::bytes(string);
  bytes = detail::SharedBytes(text.size() + 1);
  if (auto* copy = static_cast<char*>(bytes.data())) copy[text.copy(copy, text.size())] = '\0';
  return string;
}

}  // namespace runtime

using namespace runtime;

String Trace::raw() const noexcept {
  const KeepErrno keep;
  Arena arena;
  Text text(arena);
  append_raw(text, *this, arena);
  return string_of(text.view());
}

std::uint64_t Trace::hash() const noexcept {
  std::uint64_t hash = symbols::hash_of_nothing;
  for (std::size_t index = 0; index < size(); ++index) {
    const auto [build, offset] = place_of(*this, index);
    hash = symbols::hash_frame(hash, build, offset);
  }
  return hash;
}

int Trace::compare(const Trace& other) const noexcept {
  for (std::size_t index = 0; index < size() && index < other.size(); ++index) {
    const auto order = place_of(*this, index) <=> place_of(other, index);
    if (std::is_neq(order)) return std::is_lt(order) ? -1 : 1;
  }
  return static_cast<int>(size() > other.size()) - static_cast<int>(size() < other.size());
}

}  // namespace cairn
