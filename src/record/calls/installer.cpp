#include "record/calls/installer.hpp"

#include <elf.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <deque>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "process/proc.hpp"

namespace cairn::record::calls {
namespace {

using process::LoadedModule;

constexpr std::uint64_t page_size = 4096;

// The highest code is the loader or the vDSO, and neither is ever moved.
std::uint64_t find_system_call(const process::Modules& modules, Memory& memory) {
  const auto& mappings = modules.mappings();
  for (std::size_t index = mappings.size(); index-- > 0;) {
    const process::Mapping& mapping = mappings[index];
    if (!mapping.executable) continue;
    std::array<std::uint8_t, page_size> page{};
    for (std::uint64_t address = mapping.addresses.begin;
         address < mapping.addresses.end && memory.read(address, page); address += page_size) {
      const std::size_t offset = as_text(page).find("\x0f\x05");
      if (offset != std::string_view::npos) return address + offset;
    }
  }
  throw Failure("the program has no instruction that makes a system call");
}

AddressRange extent_of(const LoadedModule& module) {
  AddressRange extent{UINT64_MAX, 0};
  for (const object::Segment& segment : module.symbolizer->module().file.segments) {
    if (segment.type != PT_LOAD) continue;
    extent = {std::min(extent.begin, segment.addresses.begin + module.bias),
              std::max(extent.end, segment.addresses.end + module.bias)};
  }
  return extent;
}

// A displacement has 32 bits. Just below the module is best; above a program its heap grows, so
// there the furthest place is. 0 when there is none.
std::uint64_t find_gap(const std::vector<process::Mapping>& mappings, AddressRange module,
                       std::uint64_t size) {
  constexpr std::uint64_t reach = 0x7f00'0000;
  constexpr std::uint64_t lowest = 64 << 20;  // A wild pointer is most often a small number.
  const std::uint64_t from = std::max(module.end, reach + lowest) - reach;
  const std::uint64_t to = module.begin + reach;
  std::uint64_t below = 0;
  std::uint64_t above = 0;
  for (std::uint64_t gap = 0; const process::Mapping& mapping : mappings) {
    const std::uint64_t end = std::min(mapping.addresses.begin, to) / page_size * page_size;
    if (std::max(gap, from) + size <= end && mapping.name != "[stack]") {
      (end <= module.begin ? below : above) = end - size;
    }
    gap = mapping.addresses.end;
  }
  return below != 0 ? below : above;
}

bool may_return_from_signals(const LoadedModule& module, const process::LoaderWatch& watch) {
  const std::string_view name = base_name(module.code.name);
  return name.starts_with("libc.") || name.starts_with("libc-") || name.starts_with("libpthread") ||
         name.starts_with("ld-musl") || (&module == watch.program() && watch.loader() == nullptr);
}

}  // namespace

std::uint64_t Installer::system_call(pid_t thread, const std::array<std::uint64_t, 7>& call,
                                     std::string_view purpose) {
  if (system_call_ == 0) system_call_ = find_system_call(modules_, tracee_.memory());
  const std::int64_t result = tracee_.system_call(thread, system_call_, call).value_or(0);
  if (result < 0) throw Failure(Error{.cause = purpose, .system_code = static_cast<int>(-result)});
  return result;
}

std::vector<Channel> Installer::add_channels(pid_t thread) {
  const std::size_t count = std::clamp<std::size_t>(channel_count_, 1, 64);
  channel_count_ += count;
  return make_channels(count, thread, [&](std::uint64_t id) {
    return system_call(thread, {SYS_shmat, id}, "the program cannot share memory with Cairn");
  });
}

// Another thread may take the gap first.
std::uint64_t Installer::allocate_near(pid_t thread, const LoadedModule& module,
                                       std::uint64_t size) {
  size = round_up(size, page_size);
  for (int attempts = 8;; --attempts) {
    const std::vector<process::Mapping> mappings = process::read_mappings(thread);
    const std::uint64_t gap = find_gap(mappings, extent_of(module), size);
    if (mappings.empty()) return 0;
    if (gap == 0) {
      throw Failure(Error{.cause = "has no free addresses near it for a copy of its code",
                          .file = module.code.name});
    }
    try {
      return system_call(thread,
                         {SYS_mmap, gap, size, PROT_READ | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, UINT64_MAX, 0},
                         "the program cannot map a copy of its code");
    } catch (const Failure&) {
      if (attempts == 0) throw;
    }
  }
}

void Installer::install(pid_t thread, const Plan& plan) {
  if (plan.moved.empty()) return;
  const Destination destination{
      .allocate = [&](std::uint64_t size) { return allocate_near(thread, plan.module, size); },
      .write =
          [&](std::uint64_t address, Bytes code) {
            if (address == 0 || tracee_.memory().write(address, code) || !tracee_.registers(thread))
              return;
            throw system_failure("cannot write to the program's code");
          }};
  Installed& installed = installed_[&plan.module];
  installed.code = move_code(plan, limits_depth_, routines_.sites, destination);
  patch(installed);
}

void Installer::patch(Installed& installed) {
  for (const MovedCode::Patch& each : installed.code.patches) {
    tracee_.memory().write(each.address, each.bytes);
    routines_.add_moved({each.address, each.address + each.bytes.size()});
  }
}

void Installer::update(pid_t thread, const process::LoaderWatch& watch,
                       std::vector<std::string>& refusals) {
  for (const LoadedModule* module : watch.unloaded()) {
    installed_[module].is_loaded = false;
    routines_.forget(module->code.addresses);
  }
  std::deque<Plan> plans;
  for (const LoadedModule* module : watch.mapped()) {
    const auto [known, is_new] = installed_.try_emplace(module);
    if (std::exchange(known->second.is_loaded, true)) continue;
    if (!is_new) {
      patch(known->second);
      continue;
    }
    if (may_return_from_signals(*module, watch)) {
      for (const std::uint64_t address : find_signal_returns(module->symbolizer->module().file)) {
        routines_.signal_returns.push_back(address + module->bias);
      }
    }
    // A change of protection splits a mapping, and each part then seems to be a module.
    const bool is_repeat = std::ranges::any_of(installed_, [&](const auto& other) {
      return other.first != module && other.second.is_loaded && other.first->bias == module->bias &&
             other.first->code.name == module->code.name;
    });
    if (is_repeat || module == watch.loader() || module->code.name.starts_with('[')) continue;
    const bool is_program = module == watch.program();
    if (selection_.wants_module(module->code.name) || is_program) {
      plans.emplace_back(*module, is_program, selection_, routines_, reporting_);
    }
  }
  for (Plan& plan : plans) {
    plan.settle(reporting_);
    install(thread, plan);
    refusals.insert(refusals.end(), plan.refusals.begin(), plan.refusals.end());
  }
}

std::vector<const MovedCode*> Installer::moved() const {
  std::vector<const MovedCode*> found;
  for (const auto& [module, installed] : installed_) {
    if (installed.is_loaded && !installed.code.patches.empty()) found.push_back(&installed.code);
  }
  return found;
}

}  // namespace cairn::record::calls
