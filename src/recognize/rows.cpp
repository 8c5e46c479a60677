#include "recognize/rows.hpp"

#include <algorithm>

#include "base/cursor.hpp"

namespace cairn::recognize {
namespace {

abi::Platform platform_of(const object::ObjectFile& file) {
  if (file.format == object::Format::elf) return abi::Platform::gnu_linux;
  // GNU ld writes its version, 2, where Microsoft's linker and lld write 6 to 14.
  constexpr std::uint64_t linker_version = 26;
  const std::uint8_t version =
      Cursor(file.bytes, Cursor(file.bytes, 0x3c).u32() + linker_version).u8();
  const bool has_frames =
      file.section(".eh_frame") != nullptr || file.section(".eh_fram") != nullptr;
  return version == 2 || has_frames ? abi::Platform::mingw : abi::Platform::microsoft;
}

std::vector<Register> translate(abi::RegisterList list, const abi::Machine& machine,
                                isa::x86::Mode mode) {
  std::vector<Register> registers;
  for (const abi::Register number : list) {
    for_each_register(followed, [&](Register which) {
      if (isa::x86::name_of(which, mode) == machine.name_of(number)) registers.push_back(which);
    });
  }
  return registers;
}

RegisterSet set_from(std::span<const Register> registers) {
  RegisterSet set = 0;
  for (const Register which : registers) set |= set_of(which);
  return set;
}

Row row_of(const abi::Convention& convention, isa::x86::Mode mode) {
  const auto translated = [&](abi::RegisterList list) {
    return translate(list, convention.machine(), mode);
  };
  Row row{.convention = &convention,
          .integers = translated(convention.integer_arguments),
          .floats = translated(convention.floating_arguments),
          .saved = set_from(translated(convention.callee_saved))};
  row.arguments = set_from(row.integers) | set_from(row.floats);
  return row;
}

std::size_t count_needed(std::span<const Register> list, RegisterSet used) {
  while (!list.empty() && (used & set_of(list.back())) == 0) list = list.first(list.size() - 1);
  return list.size();
}

}  // namespace

std::vector<Register> Row::in_order(RegisterSet used) const {
  const std::size_t integer_count = count_needed(integers, used);
  const std::size_t float_count = count_needed(floats, used);
  std::vector<Register> order;
  if (convention->shadow_space == 0) {
    order.assign(integers.begin(), integers.begin() + std::ptrdiff_t(integer_count));
    order.insert(order.end(), floats.begin(), floats.begin() + std::ptrdiff_t(float_count));
    return order;
  }
  // Microsoft's x64 gives each parameter a position, which has one register of each kind.
  for (std::size_t index = 0; index < std::max(integer_count, float_count); ++index) {
    const bool is_integer = index < integers.size() && (used & set_of(integers[index])) != 0;
    const bool is_float = (used & set_of(floats[index])) != 0 || index >= integers.size();
    order.push_back(is_float && !is_integer ? floats[index] : integers[index]);
  }
  return order;
}

RegisterSet Row::filled(RegisterSet used) const { return set_from(in_order(used)); }

Rows::Rows(const flow::Code& code) : platform(platform_of(code.file())) {
  const auto architecture =
      code.word_size() == 8 ? abi::Architecture::x86_64 : abi::Architecture::x86;
  for (const abi::Convention& convention : abi::conventions()) {
    if (convention.architecture != architecture) continue;
    if (convention.scheme == abi::Scheme::system_call) {
      system_call = row_of(convention, code.mode());
    } else if (convention.platform == platform) {
      const Row& row = all.emplace_back(row_of(convention, code.mode()));
      any_argument |= row.arguments;
      always_saved &= row.saved;
      ever_saved |= row.saved;
    }
  }
}

const Row& Rows::named(std::string_view name) const {
  const auto found =
      std::ranges::find(all, name, [](const Row& it) { return it.convention->name; });
  return found != all.end() ? *found : usual();
}

}  // namespace cairn::recognize
