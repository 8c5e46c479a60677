// What `cairn riscv` and `cairn trace` share: a RISC-V program's options, and one checked run of
// it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "check/checker.hpp"
#include "cli/command.hpp"
#include "report/findings.hpp"
#include "riscv/load.hpp"
#include "riscv/machine.hpp"

namespace cairn::cli {

struct RiscvWords {
  bool rv64 = false;
  std::string dialect;
  std::vector<std::string> rules;
  std::vector<std::string> allowed_folders;

  std::vector<Option> options();
};

class RiscvRun {
 public:
  // Refuses `outputs` that would overwrite any of the program's files.
  RiscvRun(const std::vector<std::string>& files, const RiscvWords& words,
           const riscv::MachineOptions& options, const std::vector<std::string>& outputs);

  // Runs the program, printing findings as they are made. Ctrl-C ends it with a summary too.
  report::RunSummary run(bool is_checked, riscv::Observer* observer = nullptr);

  // Prints how often each finding was made, and writes the report unless `path` is empty.
  void conclude(const report::RunSummary& summary, const std::string& path) const;

 private:
  check::RuleSet rules_;
  riscv::Sandbox sandbox_;

 public:
  const riscv::Image image;

 private:
  std::unique_ptr<riscv::Environment> environment_;
  report::FindingPrinter printer_;

 public:
  riscv::Machine machine;
  check::Checker checker;
  std::function<void(const check::Finding&)> on_finding;
};

}  // namespace cairn::cli
