#include "riscv/machine.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "check/checker.hpp"
#include "riscv/core.hpp"
#include "riscv/floats.hpp"
#include "riscv/interpreter.hpp"
#include "riscv/observer.hpp"

namespace cairn::riscv {
namespace {

std::span<std::uint8_t> reach(const Core& core, std::uint64_t address, std::uint64_t size,
                              Access access) {
  const std::span<std::uint8_t> rest = core.memory.from(address, access);
  if (rest.size() >= size) return rest.first(size);
  throw Fault{access == Access::read ? FaultKind::load_access : FaultKind::store_access,
              address + rest.size()};
}

}  // namespace

Machine::Machine(const Image& image, Environment& environment, const MachineOptions& options)
    : core_(std::make_unique<Core>(image, options.self_modifying)) {
  core_->environment = &environment;
  core_->options = options;
  prepare_start(*core_);
}

Machine::~Machine() = default;

Ending Machine::run(check::Checker* checker, Observer* observer) {
  core_->checker = checker;
  core_->observer = observer;
  Ending ending = interpret(*this);
  core_->environment->flush();
  return ending;
}

const Image& Machine::image() const { return core_->image; }

std::uint64_t Machine::pc() const { return core_->pc; }

std::uint64_t Machine::instructions() const { return core_->instructions; }

std::vector<CodeAddress> Machine::call_stack() const {
  std::vector<CodeAddress> stack = {CodeAddress::instruction(core_->pc)};
  for (const OpenCall* call = core_->call; call != core_->calls.data(); --call) {
    if (call->return_address == OpenCall::nowhere) {
      stack.push_back(CodeAddress::instruction(call->site));
    } else if (call->return_address != after_main || image().platform != Platform::gnu) {
      stack.push_back(CodeAddress::return_address(core_->memory.address_in(call->return_address)));
    }
  }
  return stack;
}

std::uint64_t Machine::peek(unsigned number) const { return core_->registers[number]; }

bool Machine::peek(std::uint64_t address, std::span<std::uint8_t> into) const {
  const Bytes rest = core_->memory.from(core_->memory.address_in(address), Access::inspect);
  if (rest.size() < into.size()) return false;
  std::ranges::copy(rest.first(into.size()), into.begin());
  return true;
}

std::optional<std::uint64_t> Machine::peek_csr(unsigned number) const {
  return read_csr(*core_, number);
}

std::uint64_t Machine::get(unsigned number) {
  if (core_->checker != nullptr) {
    core_->checker->use(core_->pc, static_cast<check::Register>(number), check::Use::commit);
  }
  return core_->registers[number];
}

void Machine::set(unsigned number, std::uint64_t value) {
  if (number == reg::zero) return;
  if (core_->checker != nullptr) {
    core_->checker->write(core_->pc, check::bit(static_cast<check::Register>(number)));
  }
  core_->registers[number] = number < reg::first_float ? as_register(value, image().xlen) : value;
  if (is_observed()) core_->observer->wrote_register(number);
}

float Machine::get_float(unsigned number) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(floats::unbox(get(number))));
}

double Machine::get_double(unsigned number) { return std::bit_cast<double>(get(number)); }

void Machine::set_float(unsigned number, float value) {
  set(number, floats::box | std::bit_cast<std::uint32_t>(value));
}

void Machine::set_double(unsigned number, double value) {
  set(number, std::bit_cast<std::uint64_t>(value));
}

Bytes Machine::read(std::uint64_t address, std::uint64_t size) {
  address = core_->memory.address_in(address);
  const Bytes bytes = reach(*core_, address, size, Access::read);
  if (core_->checker != nullptr) core_->checker->use_bytes(core_->pc, address, size);
  if (is_observed() && size != 0) core_->observer->read_memory(address, size);
  return bytes;
}

std::string_view Machine::read_string(std::uint64_t address) {
  const std::string_view rest =
      as_text(core_->memory.from(core_->memory.address_in(address), Access::read));
  const std::size_t length = std::min(rest.find('\0'), rest.size());
  return as_text(read(address, length + 1)).substr(0, length);
}

void Machine::write(std::uint64_t address, Bytes bytes) {
  if (bytes.empty()) return;
  address = core_->memory.address_in(address);
  std::ranges::copy(bytes, reach(*core_, address, bytes.size(), Access::write).begin());
  if (core_->checker != nullptr) core_->checker->store_bytes(core_->pc, address, bytes.size());
  if (is_observed()) core_->observer->wrote_memory(address, bytes.size());
}

void Machine::exit(int status) { core_->exit_status = status; }

bool Machine::is_observed() const { return core_->observer != nullptr; }

void Machine::explain(std::string_view text) {
  if (is_observed()) core_->observer->explained(text);
}

void Machine::printed(unsigned descriptor, Bytes bytes) {
  if (descriptor == 1 && !bytes.empty()) core_->ends_mid_line = bytes.back() != '\n';
  if (is_observed()) core_->observer->printed(descriptor, bytes);
}

// With doubles, as the widest of the three asks the same of code that has no floats.
const abi::Convention& convention_of(const Image& image) {
  const bool is_narrow = image.xlen == Xlen::rv32;
  return *abi::find_convention(is_narrow ? abi::Architecture::riscv32 : abi::Architecture::riscv64,
                               abi::Platform::gnu_linux, is_narrow ? "ilp32d" : "lp64d");
}

std::vector<Frame> frames_at(const Core& core, CodeAddress address) {
  std::vector<Frame> frames = core.image.frames_at(address);
  const auto after = core.called_by_pointer.upper_bound(address.for_lookup());
  if (frames.empty() || after == core.called_by_pointer.begin()) return frames;
  const Symbol* const known = core.image.function_at(address.for_lookup());
  const Symbol* const called = core.image.symbol_at(*std::prev(after));
  if (called != nullptr && known != nullptr && called->address > known->address) {
    frames[0].function = frames[0].signature = frames[0].symbol = called->name;
  }
  return frames;
}

std::vector<Frame> frames_of(const Machine& machine) {
  std::vector<Frame> frames;
  std::unordered_map<std::uint64_t, std::vector<Frame>> known;  // Recursion repeats a few.
  const std::vector<CodeAddress> stack = machine.call_stack();
  frames.reserve(stack.size());
  for (const CodeAddress address : stack) {
    const auto [place, is_new] = known.try_emplace(address.for_lookup());
    if (is_new) place->second = frames_at(machine.core(), address);
    frames.insert(frames.end(), place->second.begin(), place->second.end());
  }
  return frames;
}

bool is_stack_overflow(const Machine& machine, const Fault& fault) {
  if (fault.kind != FaultKind::load_access && fault.kind != FaultKind::store_access) return false;
  const Core& core = machine.core();
  const std::uint64_t limit = core.memory.stack_addresses().begin;
  const std::uint64_t stack_pointer = core.memory.address_in(core.registers[reg::sp]);
  // It lies under the stack, and above a stack pointer that is not simply wild, or a push below it.
  constexpr std::uint64_t largest_push = 2048;
  return fault.address < limit && stack_pointer > limit / 2 &&
         fault.address + largest_push >= stack_pointer;
}

}  // namespace cairn::riscv
