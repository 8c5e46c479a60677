// A RISC-V processor in user mode, with its memory, running one Image. What `ecall` does is up to
// an Environment: RARS's calls, or Linux's.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.hpp"
#include "base/bytes.hpp"
#include "isa/riscv.hpp"
#include "riscv/image.hpp"

namespace cairn::abi {
struct Convention;
}

namespace cairn::check {
class Checker;
}

namespace cairn::riscv {

class Machine;
class Observer;
struct Core;

// Up to `unknown_call`, the numbers are those of `ucause`, and a program's handler may take them.
enum class FaultKind : std::uint8_t {
  fetch_misaligned,
  fetch_access,
  illegal_instruction,  // Also a CSR that is missing or read-only, or an invalid rounding mode.
  breakpoint,
  load_misaligned,
  load_access,
  store_misaligned,
  store_access,
  unknown_call,
  failed_call,  // Such as ReadInt on text that is no number.
};

// An Environment throws this. No handler takes one from there, except `unknown_call`.
struct Fault {
  FaultKind kind = FaultKind::failed_call;
  std::uint64_t address = 0;  // The one that could not be fetched, read or written.
  std::string message = {};   // For a call, the whole cause. Otherwise it may be empty.
  int signal = 0;             // When a Linux program sent itself one, as abort does.
};

enum class Stop : std::uint8_t {
  exit,         // The environment called Machine::exit.
  returned,     // From `main`.
  dropped_off,  // Assembly reached an address of the text that holds no instruction.
  fault,
  step_limit,
  interrupt,  // See `interrupt_machines`.
};

struct Ending {
  Stop stop = Stop::exit;
  int status = 0;  // The program's own, from 0 to 255.

  // The instruction that exited or faulted; after a failed fetch, the one that jumped; at the
  // limit, the next one.
  std::uint64_t address = 0;
  Fault fault = {};
};

class Environment {
 public:
  virtual ~Environment() = default;

  // Carries out an `ecall`.
  virtual void call(Machine& machine) = 0;

  // The same for `ebreak`. The program goes on, unless this throws or exits.
  virtual void breakpoint(Machine& /*machine*/) {}

  // Writes out what the program has printed. It happens before a finding, and when the run ends.
  virtual void flush() {}
};

struct MachineOptions {
  // For assembly, they are laid out as by RARS's `pa`, with the name first under GNU's rules.
  std::vector<std::string> arguments = {};
  std::optional<std::uint64_t> max_steps = {};
  bool self_modifying = false;  // RARS's `smc`.
  bool exactly_rars = false;    // Returning from `main` is a jump to 0, and so a fault.
};

class Machine {
 public:
  // `image` and `environment` must outlive the machine.
  Machine(const Image& image, Environment& environment, const MachineOptions& options = {});
  ~Machine();

  // Runs to the end, once. A checker or an observer hears of all that happens.
  Ending run(check::Checker* checker = nullptr, Observer* observer = nullptr);

  const Image& image() const;
  std::uint64_t pc() const;

  // Instructions completed. One that exits or faults does not count.
  std::uint64_t instructions() const;

  // The next instruction, and then the return address of each open call, innermost first.
  std::vector<CodeAddress> call_stack() const;

  // Looking on, which is no use of a value and never faults. Registers are 0 to 63, as in
  // `register_name`. On RV32 an integer register is kept sign-extended.
  std::uint64_t peek(unsigned number) const;
  bool peek(std::uint64_t address, std::span<std::uint8_t> into) const;
  std::optional<std::uint64_t> peek_csr(unsigned number) const;

  // The rest is for an Environment. The checker and the trace learn from these what a call used
  // and changed, so a call asks only for the arguments that it needs.
  std::uint64_t get(unsigned number);
  void set(unsigned number, std::uint64_t value);

  // `number` is from 32. A single that is not NaN-boxed reads as NaN.
  float get_float(unsigned number);
  double get_double(unsigned number);
  void set_float(unsigned number, float value);
  void set_double(unsigned number, double value);

  // These throw a Fault at the first byte that the program itself could not read or write. For
  // assembly an address is cut to 32 bits. Views last until memory is next written or mapped.
  Bytes read(std::uint64_t address, std::uint64_t size);
  std::string_view read_string(std::uint64_t address);  // Up to a NUL.
  void write(std::uint64_t address, Bytes bytes);

  // Ends the run when the call returns.
  void exit(int status);

  // For the trace: what the call did, in words ("PrintInt: prints 5"), and what it printed.
  bool is_observed() const;
  void explain(std::string_view text);
  void printed(unsigned descriptor, Bytes bytes);

  Core& core() const { return *core_; }

 private:
  std::unique_ptr<Core> core_;
};

const abi::Convention& convention_of(const Image& image);

// The call stack, with names and lines.
std::vector<Frame> frames_of(const Machine& machine);

// Whether the fault came of running out of stack.
bool is_stack_overflow(const Machine& machine, const Fault& fault);

// Makes `run` end soon, with Stop::interrupt. A signal handler may call it.
void interrupt_machines();

}  // namespace cairn::riscv
