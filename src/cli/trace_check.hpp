// `cairn trace --check` for a native program: prints the findings, and writes the report.
#pragma once

#include <string>

#include "record/assembly_check.hpp"
#include "record/ending.hpp"
#include "report/findings.hpp"

namespace cairn::cli {

class TraceCheck {
 public:
  explicit TraceCheck(process::Modules& modules)
      : check_(modules, [this](const check::Finding& finding) { printer_.print(finding); }) {}

  record::StepObserver* observer() { return &check_; }

  // Says what went unchecked and how often each finding was made. `report` may be empty.
  void conclude(const process::Stop& stop, int status, const std::string& report) const;

 private:
  report::FindingPrinter printer_;
  record::AssemblyCheck check_;
};

}  // namespace cairn::cli
