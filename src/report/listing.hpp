// Source beside assembly, as text, JSON or a page, for any machine.
#pragma once

#include <functional>
#include <string>

#include "flow/selection.hpp"
#include "report/output.hpp"

namespace cairn::report {

// Gives a function of the selection its instructions. They are asked for one function at a time,
// so that a whole program is never in memory as text.
using Complete = std::function<flow::Listing(const flow::Listing&)>;

void print_listings(const flow::Selection& selection, const Complete& complete,
                    Destination& output);
void print_listings_json(const flow::Selection& selection, const Complete& complete,
                         Destination& output);

// The page shows each function whole.
std::string listings_page(const flow::Selection& selection, const Complete& complete,
                          const std::string& title);

}  // namespace cairn::report
