// Answers many addresses of one module at once, on several cores when that pays.
//
// Addresses are taken unit by unit, so that each unit is read once, by one thread, while it is in
// the cache. Threads share only the sections, which one inflates while the others follow it.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "symbols/symbolizer.hpp"

namespace cairn::report {

struct Question {
  std::optional<std::uint64_t> address;  // One that is absent gets the answer for an unknown one.
  std::uint32_t position = 0;            // Of its reply.
};

struct Answer {
  std::uint64_t address = 0;
  std::uint32_t position = 0;
  std::span<const dwarf::Call> calls = {};
  symbols::Symbolizer* symbolizer = nullptr;
};

// Text that is made in any order and by any thread, and printed in order.
class Replies {
 public:
  // Forgets the earlier ones.
  void start(std::size_t count);

  void set(std::uint32_t position, std::string_view text, std::size_t thread = 0) {
    texts_[position] = stores_[thread]->copy(text);
  }

  void print() const;

  static constexpr std::size_t most_threads = 8;  // More would only wait for the one that inflates.

 private:
  std::vector<std::string_view> texts_;
  std::array<std::optional<Arena>, most_threads> stores_;
};

class AddressBatch {
 public:
  // Called from any thread.
  using Format = std::function<void(Text&, const Answer&)>;

  explicit AddressBatch(const object::Module& module);

  void answer(std::span<const Question> questions, const Format& format, Replies& replies);

  // The memory that it has taken, in bytes.
  std::size_t size() const;

  // For use between batches.
  symbols::Symbolizer& symbolizer() { return workers_.front().symbolizer; }

  std::optional<Error> damage() const;
  std::optional<Error> missing_file() const;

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
