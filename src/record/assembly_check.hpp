// Holds hand-written x86-64 assembly to the System V convention, as the step recorder runs it.
//
// Only a person's code is blamed: an instruction whose line is in an assembly file. GCC bends the
// rules on purpose for calls that it can see.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "check/findings.hpp"
#include "process/modules.hpp"
#include "record/step_observer.hpp"

namespace cairn::record {

class AssemblyCheck final : public StepObserver {
 public:
  // `listener` hears of each finding once. A finding's text lives as long as `modules` and this.
  AssemblyCheck(process::Modules& modules, std::function<void(const check::Finding&)> listener);
  AssemblyCheck(const AssemblyCheck&) = delete;
  AssemblyCheck& operator=(const AssemblyCheck&) = delete;
  ~AssemblyCheck();

  void stepped(const Moment& now, const Site& site, const Cpu& before) override;
  void called(const Moment& now) override;
  void left(const Moment& now, bool has_returned) override;
  void struck(const Moment& now, const Site& site) override;
  void stopped() override { was_cut_short_ = true; }

  // Of all threads together.
  const std::vector<check::Finding>& findings() const { return findings_; }

  std::uint64_t steps() const { return steps_; }
  bool saw_assembly() const { return saw_assembly_; }
  bool was_cut_short() const { return was_cut_short_; }

 private:
  class Thread;

  Thread& thread_at(const Moment& now);
  bool is_hand_written(const trace::Catalog& catalog, trace::InstructionId id);
  void count(const check::Finding& finding, const Journal& journal);

  process::Modules* modules_;
  std::function<void(const check::Finding&)> listener_;
  std::map<std::uint32_t, std::unique_ptr<Thread>> threads_;
  std::vector<bool> is_assembly_;  // By source.
  std::vector<check::Finding> findings_;
  Arena names_;
  std::uint64_t steps_ = 0;
  bool saw_assembly_ = false;
  bool was_cut_short_ = false;
};

}  // namespace cairn::record
