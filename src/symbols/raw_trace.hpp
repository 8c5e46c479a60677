// A stack as build IDs and offsets, in one word of text that can be resolved on another machine.
// docs/raw-traces.md defines the format:
//
//   cairn-trace:1;/srv/app=3fa9c1,/lib/libc.so.6=93ac61;0@1139,(0+114d)*500,0+11a2,1+2724a;
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/address.hpp"
#include "base/result.hpp"
#include "base/text.hpp"

namespace cairn::symbols {

constexpr std::string_view raw_trace_mark = "cairn-trace:";

struct RawModule {
  std::string_view path;
  Bytes build_id;  // Empty when it has none.
};

struct RawFrame {
  static constexpr std::uint32_t no_module = UINT32_MAX;

  std::uint32_t module;
  CodeAddress address;  // As the module's file counts it; in no module, the run-time address.

  bool operator==(const RawFrame&) const = default;
};

struct RawTrace {
  std::span<const RawModule> modules;
  std::span<const RawFrame> frames;
  bool is_incomplete = false;
};

void append_raw(Text& text, const RawTrace& trace);

// Reads the trace at the start of `text`, and takes it off. The result lives in `arena`.
Result<RawTrace> parse_raw(std::string_view& text, Arena& arena);

// FNV-1a, which is the same in every process and release.
constexpr std::uint64_t hash_of_nothing = 0xcbf29ce484222325;
std::uint64_t stable_hash(Bytes bytes, std::uint64_t hash = hash_of_nothing);

// Adds a frame to the hash of a trace. `build_key` is the hash of its module's build ID.
std::uint64_t hash_frame(std::uint64_t hash, std::uint64_t build_key, std::uint64_t file_address);

}  // namespace cairn::symbols
