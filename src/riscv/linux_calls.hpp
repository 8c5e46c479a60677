// The Linux system calls that a static C library makes: the number is in a7, the arguments from
// a0, and the result, or minus an errno value, in a0. Files go through the sandbox.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "base/descriptor.hpp"
#include "riscv/machine.hpp"
#include "riscv/sandbox.hpp"

namespace cairn::riscv {

struct LinuxProcess {
  const Sandbox* sandbox;
  std::vector<Descriptor> files = {};  // By the program's numbers.
  std::uint64_t heap_start;
  std::uint64_t heap_end;
  std::map<std::uint64_t, std::uint64_t> unmapped = {};  // Ends, by their beginnings.
  std::set<std::uint64_t> missed = {};                   // Calls that it lacks, and has said so.
};

class LinuxCalls final : public Environment {
 public:
  LinuxCalls(const Image& image, const Sandbox& sandbox);

  void call(Machine& machine) override;
  void breakpoint(Machine& machine) override;

 private:
  LinuxProcess process_;
};

}  // namespace cairn::riscv
