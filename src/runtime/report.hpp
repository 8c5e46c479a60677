// The last words of a process: a headline, the thread, its stack, and the raw trace if lines are
// missing. A signal, an uncaught exception and a failed assertion differ only in the first and
// third.
#pragma once

#include <cairn/crash.hpp>
#include <cairn/trace.hpp>

#include "base/text.hpp"

namespace cairn::runtime {

// Each of these runs in an attempt of the shelter.
class Incident {
 public:
  virtual Trace stack() const = 0;
  virtual void append_headline(Text& text, const Trace& stack) const = 0;  // With no final newline.

 protected:
  ~Incident() = default;
};

// Also sets aside the memory that a report will need.
void configure_reports(const CrashOptions& wanted);

// Writes the report, with one call where the descriptor allows.
void report(const Incident& incident);

// For an incident that ends in abort(), which must not be reported again.
void expect_abort();
bool take_expected_abort();

// Whether `function` is in libcairn-preload.so. A program that has Cairn's handlers as well does
// not chain to that library's, which would say everything twice.
bool is_preloaded_copy(const void* function);

}  // namespace cairn::runtime
