// Puts one of the checker's findings in a trace, at the latest step.
#pragma once

#include "check/findings.hpp"
#include "record/journal.hpp"

namespace cairn::record {

// The first line is all that a call tree shows.
inline void write_finding(const Journal& journal, const check::Finding& finding) {
  const auto place_of = [](const Frame& frame) {
    return frame.line != 0 ? concatenate(base_name(frame.file), ':', frame.line)
                           : concatenate("0x", Hex{frame.address});
  };
  const check::RuleInfo& rule = check::info_of(finding.rule);
  std::string text =
      concatenate(place_of(finding.place), ": ", rule.name, ": ", finding.message, ".\n");
  if (finding.damage.address != finding.place.address) {
    text += concatenate("The damage was done at ", place_of(finding.damage), ". ");
  }
  text += concatenate("Usual fix: ", rule.fix, '.');
  journal.write(trace::Note{.remark = trace::Remark::finding, .rule = rule.name, .text = text});
}

}  // namespace cairn::record
