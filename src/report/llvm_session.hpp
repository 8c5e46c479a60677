// Answers llvm-symbolizer's requests, about any number of modules, in bounded memory.
#pragma once

#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "report/llvm_requests.hpp"

namespace cairn::report {

struct LlvmSettings {
  LlvmStyle style;
  LlvmRequest start;
  bool is_hex = false;
  bool is_relative = false;       // Addresses count from a PE file's base.
  std::uint64_t adjustment = 0;   // Is taken off each address.
  std::string_view package_path;  // Of split DWARF.
  std::vector<std::string_view> debug_folders;

  // Beyond this, or 256 modules, those that were used longest ago are closed; but not the last
  // four, or a program and its libraries could close each other at every request.
  std::uint64_t cache_size = std::uint64_t{1} << 30;
};

class LlvmSession {
 public:
  // Throws a Failure when the module of `settings.start` cannot be read.
  explicit LlvmSession(const LlvmSettings& settings);
  LlvmSession(const LlvmSession&) = delete;
  LlvmSession& operator=(const LlvmSession&) = delete;
  ~LlvmSession();

  // Prints a reply for each. JSON is a line for each, or `as_array` one line in all.
  void answer(std::span<const std::string_view> lines, bool as_array);

 private:
  class OpenModule;

  OpenModule& open(const LlvmRequest& request);
  void answer_in(OpenModule& module, std::span<const std::uint32_t> positions);
  void write_unknown(const LlvmRequest& request);
  void end_reply(Text& text, std::uint32_t position) const;
  LlvmReply reply_to(const LlvmRequest& request, Text& text) const;

  const LlvmSettings* settings_;
  std::list<OpenModule> modules_;  // The latest first.
  std::vector<LlvmRequest> requests_;
  Replies replies_;
  bool as_array_ = false;
  Arena arena_;
  Text draft_;
};

}  // namespace cairn::report
