// Answers many addresses of one module at once, on several cores when that pays.
//
// Addresses are taken unit by unit, so that each unit is read once, by one thread, while it is in
// the cache. Threads share only the sections, which one inflates while the others follow it.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "symbols/symbolizer.hpp"

namespace cairn::report {

struct Answer {
  std::uint64_t address = 0;
  std::span<const dwarf::Call> calls;
  symbols::Symbolizer* symbolizer = nullptr;
};

class AddressBatch {
 public:
  // Called from any thread.
  using Format = std::function<void(Text&, const Answer&)>;

  explicit AddressBatch(const object::Module& module);

  // Prints an answer for each, in order. One that is absent gets the answer for an unknown address.
  void print_answers(std::span<const std::optional<std::uint64_t>> addresses, const Format& format);

  // For use between batches.
  symbols::Symbolizer& symbolizer() { return workers_.front().symbolizer; }

  std::optional<Error> damage() const;

 private:
  struct Worker {
    Worker(const object::Module& module, dwarf::Sections& sections)
        : symbolizer(module, sections, arena), draft(arena) {}

    Arena arena;
    symbols::Symbolizer symbolizer;
    Text draft;
  };

  class Job;

  const object::Module* module_;
  Arena arena_;
  dwarf::Sections* sections_;
  std::deque<Worker> workers_;
};

}  // namespace cairn::report
