#include "cli/riscv_run.hpp"

#include <csignal>
#include <ctime>
#include <utility>

#include "base/children.hpp"
#include "cli/files.hpp"
#include "report/output.hpp"
#include "riscv/endings.hpp"
#include "riscv/linux_calls.hpp"
#include "riscv/rars_calls.hpp"
#include "toolchain/program.hpp"

namespace cairn::cli {
namespace {

constexpr int status_step_limit = 4;

volatile std::sig_atomic_t ending_signal = 0;

// The first signal ends the run in good order, and a later one at once. `timeout` sends two
// together, which count as one.
void stop_on_signals() {
  struct sigaction action{};
  action.sa_handler = [](int signal) {
    static timespec first{};
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (ending_signal == 0) {
      first = now;
      ending_signal = signal;
      riscv::interrupt_machines();
    } else if (std::pair(now.tv_sec - 1, now.tv_nsec) >= std::pair(first.tv_sec, first.tv_nsec)) {
      static_cast<void>(std::signal(signal, SIG_DFL));
      static_cast<void>(std::raise(signal));
    }
  };
  sigfillset(&action.sa_mask);
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction old{};
    sigaction(signal, nullptr, &old);
    if (old.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

// Most courses keep sp a multiple of 4, so alignment is checked only on request.
check::RuleSet rules_named(const std::vector<std::string>& names) {
  check::RuleSet rules = check::RuleSet::all().without(check::Rule::alignment);
  for (const std::string& name : names) {
    const bool is_off = name.starts_with("no-");
    const std::optional<check::Rule> rule = check::find_rule(name.substr(is_off ? 3 : 0));
    if (!rule) {
      std::string known;
      for (const check::RuleInfo& info : check::rules()) {
        known += concatenate(known.empty() ? "" : ", ", info.name);
      }
      throw WrongCall(
          concatenate("no rule is named '", Printable{name}, "'; the rules are ", known));
    }
    rules = is_off ? rules.without(*rule) : rules.with(*rule);
  }
  return rules;
}

riscv::Image load(const std::vector<std::string>& files, const RiscvWords& words,
                  const riscv::Sandbox& sandbox, const std::vector<std::string>& outputs) {
  riscv::AssemblyOptions options;
  if (words.rv64) options.xlen = riscv::Xlen::rv64;
  if (words.dialect == "rars") options.dialect = riscv::Dialect::rars;
  if (words.dialect == "gnu") options.dialect = riscv::Dialect::gnu;
  if (!words.dialect.empty() && !options.dialect) {
    throw WrongCall(concatenate("--dialect is rars or gnu, not '", Printable{words.dialect}, '\''));
  }
  for (const std::string& file : files) {
    const std::string_view language = toolchain::compiled_language(file);
    if (language.empty()) continue;
    throw Failure(Printable{file}, ": this is ", language,
                  " source, not RISC-V assembly or a RISC-V executable. Compile it with a RISC-V "
                  "compiler and -S or -static, or run it natively with `cairn trace`");
  }
  riscv::Image image = riscv::load_program(files, options, sandbox);
  std::vector<std::string> inputs = files;
  for (const riscv::SourceFile& file : image.files) inputs.push_back(file.path);
  for (const std::string& output : outputs) check_output(output, inputs);
  return image;
}

std::unique_ptr<riscv::Environment> environment_for(const riscv::Image& image,
                                                    const riscv::Sandbox& sandbox) {
  if (image.platform == riscv::Platform::linux_elf) {
    return std::make_unique<riscv::LinuxCalls>(image, sandbox);
  }
  return std::make_unique<riscv::RarsCalls>(image, sandbox);
}

}  // namespace

std::vector<Option> RiscvWords::options() {
  return {
      {"--rv64", "", "Assemble for RV64; a compiler's output says so itself", &rv64},
      {"--dialect", "rars|gnu", "Whose rules RISC-V assembly follows (default: as each file shows)",
       &dialect},
      {"--rule", "NAME", "Also check `alignment`; or with no-NAME, leave a rule out; repeatable",
       &rules},
      {"--allow-dir", "DIR", "Let a RISC-V program reach files in DIR too; repeatable",
       &allowed_folders},
  };
}

RiscvRun::RiscvRun(const std::vector<std::string>& files, const RiscvWords& words,
                   const riscv::MachineOptions& options, const std::vector<std::string>& outputs)
    : rules_(rules_named(words.rules)),
      sandbox_(files, words.allowed_folders),
      image(load(files, words, sandbox_, outputs)),
      environment_(environment_for(image, sandbox_)),
      machine(image, *environment_, options),
      checker(riscv::convention_of(image), rules_) {}

report::RunSummary RiscvRun::run(bool is_checked, riscv::Observer* observer) {
  checker.listener = [this](const check::Finding& finding) {
    environment_->flush();
    printer_.print(finding);
    if (on_finding) on_finding(finding);
  };
  stop_on_signals();
  riscv::Ending ending = machine.run(is_checked ? &checker : nullptr, observer);
  // A call that was waiting for input fails when a signal comes.
  if (ending_signal != 0 && ending.stop == riscv::Stop::fault) ending.stop = riscv::Stop::interrupt;

  auto [cause, advice] = riscv::explain(machine, ending);
  report::RunSummary summary{"exit", ending.status, machine.instructions(), std::move(cause),
                             std::move(advice)};
  if (summary.cause.empty()) return summary;
  summary.stack = riscv::frames_of(machine);
  const int signal = ending.stop == riscv::Stop::interrupt ? ending_signal : ending.fault.signal;
  if (signal != 0) {
    summary.ending = ending.stop == riscv::Stop::interrupt ? "interrupt" : "signal";
    summary.status = status_after(signal);
  } else {
    summary.ending = ending.stop == riscv::Stop::fault ? "fault" : "limit";
    summary.status = ending.stop == riscv::Stop::fault ? status_bad_input : status_step_limit;
  }
  return summary;
}

void RiscvRun::conclude(const report::RunSummary& summary, const std::string& path) const {
  printer_.print_totals(checker.findings());
  if (!path.empty()) report::write_file(path, report::report_json(summary, checker.findings()));
}

}  // namespace cairn::cli
