// What `cairn conventions` prints, and the same notes in a listing.
#pragma once

#include <map>
#include <span>
#include <string>

#include "flow/listing.hpp"
#include "recognize/recognition.hpp"
#include "report/output.hpp"

namespace cairn::report {

struct Conventions {
  const recognize::Recognition& recognition;
  std::span<const recognize::Function* const> functions;  // Those that were asked for.
  isa::x86::Namer namer;
};

void print_convention_table(const Conventions& conventions, Destination& output);
void print_explanations(const Conventions& conventions, Destination& output);
void print_conventions_json(const Conventions& conventions, Destination& output);

// Adds to listings what the recognition found. `recognition` must outlive this.
class Annotator {
 public:
  explicit Annotator(const recognize::Recognition& recognition);

  void annotate(flow::Listing& listing) const;

 private:
  const recognize::Recognition* recognition_;
  std::multimap<std::uint64_t, std::pair<const recognize::Clue*, const recognize::Function*>>
      clues_;
};

}  // namespace cairn::report
