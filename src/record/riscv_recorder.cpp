#include "record/riscv_recorder.hpp"

#include <algorithm>

#include "record/finding_note.hpp"
#include "record/known_registers.hpp"
#include "record/output_watch.hpp"
#include "record/riscv_code.hpp"
#include "record/riscv_labels.hpp"
#include "record/scopes.hpp"
#include "riscv/core.hpp"
#include "riscv/listing.hpp"
#include "riscv/observer.hpp"

namespace cairn::record {
namespace {

namespace reg = riscv::reg;
using trace::Arrival;
using Purpose = Disclosure::Purpose;

constexpr unsigned register_count = 64;

// A register's place in the list is its DWARF number.
trace::Machine describe(const abi::Convention& convention) {
  const abi::Machine& about = convention.machine();
  trace::Machine machine{.name = std::string(about.name),
                         .address_size = about.word_size,
                         .stack_pointer = reg::sp,
                         .frame_pointer = reg::s0,
                         .return_address = reg::ra};
  for (abi::Register number = 0; number < register_count; ++number) {
    const std::uint32_t size = number < reg::first_float ? about.word_size : 8;
    machine.registers.push_back(describe_register(convention, number, size));
  }
  return machine;
}

// The machine, in the forms that the recorders' helpers ask for.
class Guest final : public Memory, public ThreadState {
 public:
  explicit Guest(const riscv::Machine& machine)
      : core_(&machine.core()), word_size_(static_cast<std::size_t>(core_->image.xlen) / 8) {}

  // Whole pages are asked for, and a region need not fill its last one.
  bool read(std::uint64_t address, std::span<std::uint8_t> into) override {
    const std::size_t wanted = into.size();
    while (!into.empty()) {
      const Bytes rest = core_->memory.from(address, riscv::Access::inspect);
      const std::size_t size = std::min(rest.size(), into.size());
      if (size == 0) break;
      std::ranges::copy(rest.first(size), into.begin());
      into = into.subspan(size);
      address += size;
    }
    std::ranges::fill(into, 0);
    return into.size() < wanted;
  }

  Bytes contents(abi::Register number) override {
    if (number >= register_count) return {};
    return bytes_of(core_->registers[number]).first(number < reg::first_float ? word_size_ : 8);
  }

  std::uint64_t pc() const override { return position; }
  trace::RegisterId id_of(abi::Register number) const override {
    return number < register_count ? number : trace::none;
  }

  Registers for_dwarf() const override {
    Registers registers;
    for (unsigned number = 0; number < reg::first_float; ++number) {
      registers.set(number, word(core_->registers[number]));
    }
    return registers;
  }

  std::uint64_t word(std::uint64_t value) const {
    return word_size_ == 4 ? value & UINT32_MAX : value;
  }
  std::uint64_t sp() const { return word(core_->registers[reg::sp]); }

  std::uint64_t position = 0;  // At a call, the machine's own pc is still the caller's.

 private:
  const riscv::Core* core_;
  std::size_t word_size_;
};

std::vector<std::uint64_t> starts_of(const riscv::Image& image, const std::string& where) {
  std::vector<std::uint64_t> starts;
  if (where.empty()) return starts;
  for (const AddressRange range : riscv::select_code(image, where).ranges) {
    starts.push_back(range.begin);
  }
  return starts;
}

}  // namespace

class RiscvRecorder::Follower final : public riscv::Observer {
 public:
  Follower(riscv::Machine& machine, const StepOptions& options, Journal journal,
           std::vector<std::uint64_t> starts)
      : machine_(machine),
        image_(machine.image()),
        options_(options),
        journal_(journal),
        starts_(std::move(starts)),
        step_into_(patterns_of(options)) {
    calls_.stack = machine.core().memory.stack_addresses();
    disclosure_.threads.insert(&calls_);
    const riscv::Symbol* stream = image_.find_symbol("_IO_2_1_stdout_");
    if (stream != nullptr && image_.xlen == riscv::Xlen::rv64)
      output_.stdout_file = stream->address;
    if (!starts_.empty()) return;
    begin();
    // Under GNU's rules the machine itself calls `main`.
    if (image_.platform != riscv::Platform::gnu) open(machine.pc(), Arrival::call, 0, guest_.sp());
  }

  void begin_step(std::uint64_t address, const riscv::Instruction& instruction) override {
    guest_.position = address;
    instruction_ = instruction;
    if (!is_recording_ && std::ranges::binary_search(starts_, address)) begin_midway(address);
    if (!is_stepping()) {
      has_been_away_ = true;
      return;
    }
    catch_up();
    calls_.top().stack_pointer = guest_.sp();
    const RiscvCode::Site site = code_.site_at(address, instruction);
    if (site.function != nullptr) scopes_.update(calls_, *site.function, site.id, guest_);
    if (steps_ == options_.max_steps) return stop();
    ++steps_;
    journal_.write(trace::Step{site.id});
    // It may wait for input for ever, and the recorder be killed meanwhile.
    if (instruction.op == riscv::Op::ecall && may_wait()) journal_.writer.flush();
  }

  void wrote_register(unsigned number) override {
    if (is_stepping()) tell_register(number);
  }

  void wrote_memory(std::uint64_t address, std::uint64_t size) override {
    if (!is_stepping()) return;
    const riscv::Definition& about = definition(instruction_.op);
    labels_.notice_store(address, std::max<std::uint64_t>(about.access_size, 1),
                         about.name.starts_with('f'));
    scopes_.notice(tell_memory(address, size, trace::Access::written), calls_);
  }

  void read_memory(std::uint64_t address, std::uint64_t size) override {
    latest_read_ = address;
    if (is_stepping()) tell_memory(address, size, trace::Access::seen);
  }

  void entered(const riscv::OpenCall& call) override {
    if (!is_recording_) return;
    const bool is_handler = call.return_address == riscv::OpenCall::nowhere;
    marks_.push_back(calls_.size());
    open(call.entry, is_handler ? Arrival::signal : Arrival::call, return_address_of(call),
         guest_.sp());
  }

  void left(bool by_returning) override {
    if (!is_recording_) return;
    close_down_to(marks_.back(), by_returning);
    marks_.pop_back();
  }

  void jumped(std::uint64_t target) override {
    if (!is_recording_ || instruction_.rd != reg::zero || !code_.begins_function(target)) return;
    const bool is_shown = calls_.size() > (marks_.empty() ? 0 : marks_.back());
    if (!is_shown) {
      return open(target, Arrival::call, return_address_of(*machine_.core().call), guest_.sp());
    }
    const OpenCall& call = calls_.top();
    if (guest_.sp() != call.frame_address || code_.functions()[*call.callee].address == target) {
      return;
    }
    open(target, Arrival::tail_call, call.return_address, call.frame_address);
  }

  void explained(std::string_view text) override {
    if (is_stepping()) journal_.write(trace::Note{.rule = {}, .text = text});
  }

  void printed(unsigned descriptor, Bytes bytes) override {
    if (!is_recording_) return;
    if (output_.stdout_file == 0) return output_.tell(descriptor, bytes);
    output_.written(descriptor, latest_read_, bytes.size());
  }

  void note(const check::Finding& finding) {
    if (is_recording_) write_finding(journal_, finding);
  }

  std::vector<std::string> finish(bool has_exited) {
    if (is_recording_) {
      catch_up();
      if (has_exited) close_down_to(0, false);
    }
    return advice_on(options_, steps_ > 0 || is_recording_, step_into_);
  }

 private:
  bool is_stepping() const { return is_recording_ && calls_.is_in_user_code(); }

  bool may_wait() const {
    constexpr std::uint64_t write = 64;
    const std::uint64_t service = machine_.peek(reg::a7);
    const bool only_prints = service <= 4 || service == 11 || service == write;
    return !only_prints;
  }

  std::uint64_t return_address_of(const riscv::OpenCall& call) const {
    const bool has_caller = call.return_address != riscv::OpenCall::nowhere && call.site != 0;
    return has_caller ? guest_.word(call.return_address) : 0;
  }

  void begin() {
    is_recording_ = true;
    for (unsigned number = 0; number < register_count; ++number) tell_register(number);
    if (image_.elf == nullptr) labels_.place(image_);
  }

  void begin_midway(std::uint64_t address) {
    begin();
    const riscv::Core& core = machine_.core();
    for (const riscv::OpenCall* call = core.calls.data(); call <= core.call; ++call) {
      const bool is_top_level = call == core.calls.data();
      if (!is_top_level) marks_.push_back(calls_.size());
      if (is_top_level && image_.platform == riscv::Platform::gnu) continue;
      const bool is_new = call == core.call && call->entry == address;
      // A handler and the top level have no stack pointer on record.
      const bool has_frame = call->return_address != riscv::OpenCall::nowhere;
      const std::uint64_t frame = has_frame      ? call->stack_pointer
                                  : is_top_level ? first_stack_pointer_
                                                 : guest_.sp();
      open(call->entry, is_new ? Arrival::call : Arrival::earlier, return_address_of(*call), frame);
    }
    guest_.position = address;
    has_been_away_ = false;
  }

  void stop() {
    is_recording_ = false;
    machine_.core().observer = nullptr;
    const std::string why = step_limit_notice(steps_);
    journal_.write(trace::Note{.remark = trace::Remark::recording, .rule = {}, .text = why});
    journal_.writer.flush();
    options_.say(why + std::string(how_to_end));
  }

  void tell_register(unsigned number) {
    told_[number] = machine_.peek(number);
    journal_.write(trace::RegisterChange{
        .id = number, .value = guest_.contents(static_cast<abi::Register>(number))});
  }

  Bytes tell_memory(std::uint64_t address, std::uint64_t size, trace::Access access) {
    constexpr std::uint64_t most_told = 16 << 20;
    const Bytes all = machine_.core().memory.from(address, riscv::Access::inspect);
    const Bytes bytes = all.first(std::min({all.size(), size, most_told}));
    memory_.note(address, bytes, access);
    return bytes;
  }

  // Tells what a library has changed.
  void catch_up() {
    if (!std::exchange(has_been_away_, false)) return;
    disclosure_.after_library(calls_);
    output_.after_library();
    scopes_.notice_library();
    for (unsigned number = 0; number < register_count; ++number) {
      if (told_[number] != machine_.peek(number)) tell_register(number);
    }
  }

  // A library's own calls are left out.
  void open(std::uint64_t entry, Arrival arrival, std::uint64_t return_address,
            std::uint64_t frame_address) {
    const bool is_from_user = calls_.is_in_user_code();
    const bool is_users = code_.is_users(entry, is_from_user);
    if (!is_users && !is_from_user) return;
    catch_up();
    guest_.position = entry;
    OpenCall call{.function = is_users ? &code_.user_function(entry) : nullptr,
                  .arrival = arrival,
                  .return_address = return_address,
                  .frame_address = frame_address,
                  .stack_pointer = frame_address};
    const Callee& callee =
        is_users ? *call.function->callee : code_.library_function(entry, guest_, memory_);
    call.callee = &callee;
    for (unsigned index = 0; !is_users && index < call.arguments.size(); ++index) {
      const bool is_passed = !callee.has_signature || index < callee.passing.parameters.size();
      if (is_passed) call.arguments[index] = guest_.word(machine_.peek(reg::a0 + index));
    }
    calls_.push(std::move(call));

    trace::Call event{.function = callee.id,
                      .arrival = arrival,
                      .return_address = return_address,
                      .frame_address = frame_address,
                      .stack_bytes = static_cast<std::uint32_t>(callee.passing.stack_bytes)};
    if (arrival != Arrival::earlier) {
      Disclosure::View passed(disclosure_, Purpose::copy);
      event.arguments = values_.arguments(callee, {guest_, passed, guest_}, frame_address,
                                          scopes_.describe_arguments(calls_.top(), guest_));
    }
    journal_.write(event);
    disclosure_.before_library(calls_);
  }

  void close_down_to(std::size_t depth, bool by_returning) {
    if (calls_.size() > depth) catch_up();
    for (; calls_.size() > depth; calls_.pop()) {
      const OpenCall& call = calls_.top();
      if (by_returning && call.function == nullptr) {
        disclosure_.after_return(calls_, guest_.word(machine_.peek(reg::a0)));
      }
      if (!by_returning) {
        journal_.write(trace::Unwind{});
      } else if (call.callee->is_reshaped) {
        journal_.write(trace::Return{});  // The optimiser may have dropped the result.
      } else {
        journal_.write(
            trace::Return{.result = values_.result(*call.callee, {guest_, guest_, guest_})});
      }
    }
  }

  riscv::Machine& machine_;
  const riscv::Image& image_;
  const StepOptions& options_;
  Journal journal_;
  std::vector<std::uint64_t> starts_;  // In order. Empty to record from the first instruction.
  std::vector<Pattern> step_into_;

  Guest guest_{machine_};
  RiscvCode code_{machine_, journal_.catalog, step_into_};
  KnownMemory memory_{journal_, guest_};
  Disclosure disclosure_{memory_, journal_.catalog.types};
  Scopes scopes_{journal_, code_.functions(), memory_, disclosure_};
  DataLabels labels_{journal_, code_.functions(), memory_};
  ValueCapture values_{journal_.catalog.types};
  OutputWatch output_{journal_, guest_};

  OpenCalls calls_;                 // Those that the trace has.
  std::vector<std::size_t> marks_;  // For each of the machine's, how many of those lie outside it.
  std::array<std::uint64_t, register_count> told_{};
  riscv::Instruction instruction_;
  std::uint64_t first_stack_pointer_ = guest_.sp();
  std::uint64_t latest_read_ = 0;
  std::uint64_t steps_ = 0;
  bool is_recording_ = false;
  bool has_been_away_ = false;
};

RiscvRecorder::RiscvRecorder(riscv::Machine& machine, const StepOptions& options,
                             trace::Catalog& catalog,
                             const std::function<trace::Writer&()>& start_writing) {
  std::vector<std::uint64_t> starts = starts_of(machine.image(), options.from);
  catalog.machine = describe(riscv::convention_of(machine.image()));
  catalog.command = machine.core().options.arguments;
  catalog.command.insert(catalog.command.begin(), machine.image().path);
  catalog.has_steps = true;
  follower_ = std::make_unique<Follower>(machine, options, Journal{catalog, start_writing()},
                                         std::move(starts));
}

RiscvRecorder::~RiscvRecorder() = default;

riscv::Observer* RiscvRecorder::observer() { return follower_.get(); }

void RiscvRecorder::note(const check::Finding& finding) { follower_->note(finding); }

std::vector<std::string> RiscvRecorder::finish(bool has_exited) {
  return follower_->finish(has_exited);
}

}  // namespace cairn::record
