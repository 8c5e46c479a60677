#include "abi/conventions.hpp"

#include <algorithm>
#include <array>

namespace cairn::abi {
namespace {

using enum Platform;

template <Register... Numbers>
constexpr std::array<Register, sizeof...(Numbers)> list = {Numbers...};

// `Count` registers from `First` up, and then the others.
template <Register First, std::size_t Count, Register... Others>
constexpr auto run = [] {
  std::array<Register, Count + sizeof...(Others)> numbers = {};
  for (std::size_t index = 0; index < Count; ++index) {
    numbers[index] = static_cast<Register>(First + index);
  }
  std::ranges::copy(list<Others...>, numbers.begin() + Count);
  return numbers;
}();

template <const auto& Front, const auto& Back>
constexpr auto joined = [] {
  std::array<Register, Front.size() + Back.size()> numbers = {};
  std::ranges::copy(Back, std::ranges::copy(Front, numbers.begin()).out);
  return numbers;
}();

// What sets the 32-bit x86 conventions apart. Each exists on all three platforms.
struct X86Variant {
  std::string_view name;
  Scheme scheme;
  RegisterList arguments;
  Party cleanup;
  Decoration on_windows;
};

constexpr auto x86_variants = [] {
  using namespace x86;
  using enum Party;
  using enum Scheme;
  return std::to_array<X86Variant>({
      {"cdecl", x86_stack, {}, caller, Decoration::underscore},
      {"stdcall", x86_stack, {}, callee, Decoration::stdcall},
      {"fastcall", x86_fastcall, list<ecx, edx>, callee, Decoration::fastcall},
      {"thiscall", x86_thiscall, list<ecx>, callee, Decoration::underscore},
      {"vectorcall", x86_vectorcall, list<ecx, edx>, callee, Decoration::vectorcall},
      {"regparm", x86_regparm, list<eax>, caller, Decoration::underscore},
      {"regparm", x86_regparm, list<eax, edx>, caller, Decoration::underscore},
      {"regparm", x86_regparm, list<eax, edx, ecx>, caller, Decoration::underscore},
  });
}();

constexpr Convention x86_row(const X86Variant& variant, Platform platform) {
  using namespace x86;
  const bool is_vectorcall = variant.scheme == Scheme::x86_vectorcall;
  return {
      .name = variant.name,
      .architecture = Architecture::x86,
      .platform = platform,
      .scheme = variant.scheme,
      .integer_arguments = variant.arguments,
      .floating_arguments = is_vectorcall ? RegisterList(run<xmm0, 6>) : RegisterList(),
      .integer_results = list<eax, edx>,
      .floating_results = is_vectorcall ? RegisterList(run<xmm0, 4>) : list<st0>,
      .callee_saved = list<ebx, ebp, esi, edi>,
      .cleanup = variant.cleanup,
      .stack_alignment = static_cast<std::uint8_t>(platform == gnu_linux ? 16 : 4),
      .decoration = platform != gnu_linux || is_vectorcall ? variant.on_windows : Decoration::plain,
  };
}

constexpr Convention sysv64_row(Platform platform) {
  using namespace x86_64;
  return {
      .name = "sysv64",
      .architecture = Architecture::x86_64,
      .platform = platform,
      .scheme = Scheme::sysv64,
      .integer_arguments = list<rdi, rsi, rdx, rcx, r8, r9>,
      .floating_arguments = run<xmm0, 8>,
      .integer_results = list<rax, rdx>,
      .floating_results = run<xmm0, 2>,
      .vector_count = rax,
      .callee_saved = list<rbx, rbp, r12, r13, r14, r15>,
      .red_zone = static_cast<std::uint8_t>(platform == gnu_linux ? 128 : 0),
  };
}

constexpr Convention ms64_row(Platform platform) {
  using namespace x86_64;
  return {
      .name = "ms64",
      .architecture = Architecture::x86_64,
      .platform = platform,
      .scheme = Scheme::ms64,
      .integer_arguments = list<rcx, rdx, r8, r9>,
      .floating_arguments = run<xmm0, 4>,
      .integer_results = list<rax>,
      .floating_results = list<xmm0>,
      .callee_saved = joined<list<rbx, rbp, rsi, rdi, r12, r13, r14, r15>, run<xmm0 + 6, 10>>,
      .shadow_space = 32,
  };
}

constexpr Convention ms64_vectorcall_row(Platform platform) {
  Convention row = ms64_row(platform);
  row.name = "vectorcall";
  row.scheme = Scheme::ms64_vectorcall;
  row.floating_arguments = run<x86_64::xmm0, 6>;
  row.floating_results = run<x86_64::xmm0, 4>;
  row.decoration = Decoration::vectorcall;
  return row;
}

constexpr Convention riscv_row(std::string_view name, Architecture architecture,
                               std::uint8_t floating_size) {
  using namespace riscv;
  Convention row = {
      .name = name,
      .architecture = architecture,
      .platform = gnu_linux,
      .scheme = Scheme::riscv,
      .integer_arguments = run<a0, 8>,
      .integer_results = run<a0, 2>,
      .callee_saved = joined<list<s0, s1>, run<s2, 10>>,
      .floating_size = floating_size,
  };
  if (floating_size != 0) {
    row.floating_arguments = run<fa0, 8>;
    row.floating_results = run<fa0, 2>;
    row.callee_saved = joined<joined<list<s0, s1>, run<s2, 10>>, joined<run<fs0, 2>, run<fs2, 10>>>;
  }
  return row;
}

constexpr Convention aapcs64_row = {
    .name = "aapcs64",
    .architecture = Architecture::aarch64,
    .platform = gnu_linux,
    .scheme = Scheme::aapcs64,
    .integer_arguments = run<aarch64::x0, 8>,
    .floating_arguments = run<aarch64::v0, 8>,
    .integer_results = run<aarch64::x0, 2>,
    .floating_results = run<aarch64::v0, 4>,
    .result_address = aarch64::x8,
    .callee_saved = joined<run<aarch64::x19, 11>, run<aarch64::v0 + 8, 8>>,
    .floating_size = 8,
};

// Linux keeps every register but the result, and the two that x86-64's `syscall` itself overwrites
// (syscall(2)). It does not touch the caller's stack.
constexpr Convention system_call_row(Architecture architecture, Register number,
                                     RegisterList arguments, RegisterList result,
                                     RegisterList kept) {
  return {
      .name = "syscall",
      .architecture = architecture,
      .platform = gnu_linux,
      .scheme = Scheme::system_call,
      .integer_arguments = arguments,
      .integer_results = result,
      .call_number = number,
      .callee_saved = kept,
      .cleanup = Party::nobody,
      .stack_alignment = 1,
  };
}

constexpr auto other_rows = [] {
  using enum Architecture;
  namespace ia32 = abi::x86;
  namespace x64 = abi::x86_64;
  namespace a64 = abi::aarch64;
  constexpr RegisterList riscv_kept = joined<run<5, 5, riscv::ra>, run<riscv::a0 + 1, 53>>;
  return std::to_array<Convention>({
      sysv64_row(gnu_linux),
      ms64_row(gnu_linux),
      ms64_row(microsoft),
      ms64_vectorcall_row(microsoft),
      sysv64_row(microsoft),
      ms64_row(mingw),
      ms64_vectorcall_row(mingw),
      sysv64_row(mingw),
      riscv_row("ilp32d", riscv32, 8),
      riscv_row("ilp32f", riscv32, 4),
      riscv_row("ilp32", riscv32, 0),
      riscv_row("lp64d", riscv64, 8),
      riscv_row("lp64f", riscv64, 4),
      riscv_row("lp64", riscv64, 0),
      aapcs64_row,
      system_call_row(x86, ia32::eax,
                      list<ia32::ebx, ia32::ecx, ia32::edx, ia32::esi, ia32::edi, ia32::ebp>,
                      list<ia32::eax>,
                      joined<run<ia32::ecx, 3, ia32::ebp, ia32::esi, ia32::edi>,
                             joined<run<ia32::st0, 8>, run<ia32::xmm0, 16>>>),
      system_call_row(
          x86_64, x64::rax, list<x64::rdi, x64::rsi, x64::rdx, x64::r10, x64::r8, x64::r9>,
          list<x64::rax>,
          joined<list<x64::rbx, x64::rdx, x64::rsi, x64::rdi, x64::rbp, x64::r8, x64::r9, x64::r10>,
                 joined<run<x64::r12, 4>, run<x64::xmm0, 24>>>),
      system_call_row(riscv32, riscv::a7, run<riscv::a0, 6>, list<riscv::a0>, riscv_kept),
      system_call_row(riscv64, riscv::a7, run<riscv::a0, 6>, list<riscv::a0>, riscv_kept),
      system_call_row(aarch64, a64::x8, run<a64::x0, 6>, list<a64::x0>,
                      joined<run<a64::x0 + 1, 30>, run<a64::v0, 32>>),
  });
}();

constexpr auto rows = [] {
  std::array<Convention, 3 * x86_variants.size() + other_rows.size()> all = {};
  auto* next = all.begin();
  for (const Platform platform : {gnu_linux, microsoft, mingw}) {
    for (const X86Variant& variant : x86_variants) *next++ = x86_row(variant, platform);
  }
  std::ranges::copy(other_rows, next);
  return all;
}();

bool has(RegisterList registers, Register number) {
  return std::ranges::find(registers, number) != registers.end();
}

}  // namespace

Party Convention::saver_of(Register number) const {
  const RegisterInfo* info = machine().find(number);
  if (info != nullptr && info->is_fixed) return Party::nobody;
  return number == machine().stack_pointer || has(callee_saved, number) ? Party::callee
                                                                        : Party::caller;
}

std::string Convention::role_of(Register number) const {
  std::string role;
  const auto add = [&](std::string_view duty) {
    role.append(role.empty() ? "" : ", ").append(duty);
  };
  const auto add_from = [&](RegisterList registers, const std::string& duty) {
    const auto found = std::ranges::find(registers, number);
    if (found == registers.end()) return;
    const auto position = found - registers.begin() + 1;
    const bool is_plain = position == 1 && duty.ends_with("result");
    add(is_plain ? duty : duty + ' ' + std::to_string(position));
  };
  if (call_number == number) add("call number");
  add_from(integer_arguments, "argument");
  add_from(floating_arguments, "floating argument");
  add_from(integer_results, "result");
  add_from(floating_results, "floating result");
  if (scheme == Scheme::sysv64 && number == x86_64::st0) add("long double result");
  if (result_address == number) add("result's address");
  if (vector_count == number) add("vector count for variadics");
  const RegisterInfo* info = machine().find(number);
  if (role.empty() && info != nullptr) role = info->duty;
  if (role.empty()) role = has(callee_saved, number) ? "saved" : "temporary";
  return role;
}

std::string Convention::decorate(std::string_view function, std::uint64_t parameter_bytes) const {
  std::string plain(function);
  const std::string size = std::to_string(parameter_bytes);
  switch (decoration) {
    case Decoration::underscore: return '_' + plain;
    case Decoration::stdcall: return '_' + plain + '@' + size;
    case Decoration::fastcall: return '@' + plain + '@' + size;
    case Decoration::vectorcall: return plain + "@@" + size;
    default: return plain;
  }
}

std::span<const Convention> conventions() { return rows; }

const Convention* find_convention(Architecture architecture, Platform platform,
                                  std::string_view name) {
  const auto* found = std::ranges::find_if(rows, [&](const Convention& row) {
    return row.architecture == architecture && row.platform == platform &&
           (name.empty() || row.name == name);
  });
  return found != rows.end() ? found : nullptr;
}

const Convention& sysv64() {
  static const Convention& row = *find_convention(Architecture::x86_64, gnu_linux);
  return row;
}

}  // namespace cairn::abi
