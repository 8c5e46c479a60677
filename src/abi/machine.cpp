#include "abi/machine.hpp"

#include <algorithm>
#include <array>

namespace cairn::abi {
namespace {

constexpr Bank integer = Bank::integer;
constexpr Bank floating = Bank::floating;
constexpr Bank x87 = Bank::x87;

// clang-format off
constexpr RegisterInfo x86_registers[] = {
    {0, "eax"}, {1, "ecx"}, {2, "edx"}, {3, "ebx"},
    {4, "esp", integer, "stack pointer"}, {5, "ebp", integer, "frame pointer"},
    {6, "esi"}, {7, "edi"},
    {11, "st0", x87}, {12, "st1", x87}, {13, "st2", x87}, {14, "st3", x87},
    {15, "st4", x87}, {16, "st5", x87}, {17, "st6", x87}, {18, "st7", x87},
    {29, "mm0", x87}, {30, "mm1", x87}, {31, "mm2", x87}, {32, "mm3", x87},
    {33, "mm4", x87}, {34, "mm5", x87}, {35, "mm6", x87}, {36, "mm7", x87},
    {21, "xmm0", floating}, {22, "xmm1", floating}, {23, "xmm2", floating}, {24, "xmm3", floating},
    {25, "xmm4", floating}, {26, "xmm5", floating}, {27, "xmm6", floating}, {28, "xmm7", floating},
};

constexpr RegisterInfo x86_64_registers[] = {
    {0, "rax"}, {3, "rbx"}, {2, "rcx"}, {1, "rdx"}, {4, "rsi"}, {5, "rdi"},
    {6, "rbp", integer, "frame pointer"}, {7, "rsp", integer, "stack pointer"},
    {8, "r8"}, {9, "r9"}, {10, "r10"}, {11, "r11"},
    {12, "r12"}, {13, "r13"}, {14, "r14"}, {15, "r15"},
    {17, "xmm0", floating}, {18, "xmm1", floating}, {19, "xmm2", floating}, {20, "xmm3", floating},
    {21, "xmm4", floating}, {22, "xmm5", floating}, {23, "xmm6", floating}, {24, "xmm7", floating},
    {25, "xmm8", floating}, {26, "xmm9", floating}, {27, "xmm10", floating},
    {28, "xmm11", floating}, {29, "xmm12", floating}, {30, "xmm13", floating},
    {31, "xmm14", floating}, {32, "xmm15", floating},
    {33, "st0", x87}, {34, "st1", x87}, {35, "st2", x87}, {36, "st3", x87},
    {37, "st4", x87}, {38, "st5", x87}, {39, "st6", x87}, {40, "st7", x87},
};

constexpr RegisterInfo riscv_registers[] = {
    {0, "zero", integer, "always zero", true}, {1, "ra", integer, "return address"},
    {2, "sp", integer, "stack pointer"}, {3, "gp", integer, "global pointer", true},
    {4, "tp", integer, "thread pointer", true},
    {5, "t0"}, {6, "t1"}, {7, "t2"}, {8, "s0", integer, "frame pointer"}, {9, "s1"},
    {10, "a0"}, {11, "a1"}, {12, "a2"}, {13, "a3"}, {14, "a4"}, {15, "a5"}, {16, "a6"}, {17, "a7"},
    {18, "s2"}, {19, "s3"}, {20, "s4"}, {21, "s5"}, {22, "s6"}, {23, "s7"}, {24, "s8"}, {25, "s9"},
    {26, "s10"}, {27, "s11"}, {28, "t3"}, {29, "t4"}, {30, "t5"}, {31, "t6"},
    {32, "ft0", floating}, {33, "ft1", floating}, {34, "ft2", floating}, {35, "ft3", floating},
    {36, "ft4", floating}, {37, "ft5", floating}, {38, "ft6", floating}, {39, "ft7", floating},
    {40, "fs0", floating}, {41, "fs1", floating}, {42, "fa0", floating}, {43, "fa1", floating},
    {44, "fa2", floating}, {45, "fa3", floating}, {46, "fa4", floating}, {47, "fa5", floating},
    {48, "fa6", floating}, {49, "fa7", floating}, {50, "fs2", floating}, {51, "fs3", floating},
    {52, "fs4", floating}, {53, "fs5", floating}, {54, "fs6", floating}, {55, "fs7", floating},
    {56, "fs8", floating}, {57, "fs9", floating}, {58, "fs10", floating}, {59, "fs11", floating},
    {60, "ft8", floating}, {61, "ft9", floating}, {62, "ft10", floating}, {63, "ft11", floating},
};

constexpr RegisterInfo aarch64_registers[] = {
    {0, "x0"}, {1, "x1"}, {2, "x2"}, {3, "x3"}, {4, "x4"}, {5, "x5"}, {6, "x6"}, {7, "x7"},
    {8, "x8"}, {9, "x9"}, {10, "x10"}, {11, "x11"}, {12, "x12"}, {13, "x13"}, {14, "x14"},
    {15, "x15"}, {16, "x16", integer, "linker's scratch"}, {17, "x17", integer, "linker's scratch"},
    {18, "x18", integer, "platform register"},
    {19, "x19"}, {20, "x20"}, {21, "x21"}, {22, "x22"}, {23, "x23"}, {24, "x24"}, {25, "x25"},
    {26, "x26"}, {27, "x27"}, {28, "x28"}, {29, "x29", integer, "frame pointer"},
    {30, "x30", integer, "return address"}, {31, "sp", integer, "stack pointer"},
    {64, "v0", floating}, {65, "v1", floating}, {66, "v2", floating}, {67, "v3", floating},
    {68, "v4", floating}, {69, "v5", floating}, {70, "v6", floating}, {71, "v7", floating},
    {72, "v8", floating}, {73, "v9", floating}, {74, "v10", floating}, {75, "v11", floating},
    {76, "v12", floating}, {77, "v13", floating}, {78, "v14", floating}, {79, "v15", floating},
    {80, "v16", floating}, {81, "v17", floating}, {82, "v18", floating}, {83, "v19", floating},
    {84, "v20", floating}, {85, "v21", floating}, {86, "v22", floating}, {87, "v23", floating},
    {88, "v24", floating}, {89, "v25", floating}, {90, "v26", floating}, {91, "v27", floating},
    {92, "v28", floating}, {93, "v29", floating}, {94, "v30", floating}, {95, "v31", floating},
};
// clang-format on

// In the order of Architecture.
constexpr auto machines = std::to_array<Machine>({
    {Architecture::x86, "x86", 4, x86_registers, x86::esp, x86::ebp, {}},
    {Architecture::x86_64, "x86-64", 8, x86_64_registers, x86_64::rsp, x86_64::rbp, {}},
    {Architecture::riscv32, "riscv32", 4, riscv_registers, riscv::sp, riscv::s0, riscv::ra},
    {Architecture::riscv64, "riscv64", 8, riscv_registers, riscv::sp, riscv::s0, riscv::ra},
    {Architecture::aarch64, "aarch64", 8, aarch64_registers, aarch64::sp, aarch64::x29,
     aarch64::x30},
});

}  // namespace

const RegisterInfo* Machine::find(Register number) const {
  const auto found = std::ranges::find(registers, number, &RegisterInfo::number);
  return found != registers.end() ? &*found : nullptr;
}

const RegisterInfo* Machine::find(std::string_view register_name) const {
  const auto found = std::ranges::find(registers, register_name, &RegisterInfo::name);
  return found != registers.end() ? &*found : nullptr;
}

std::string_view Machine::name_of(Register number) const {
  const RegisterInfo* found = find(number);
  return found != nullptr ? found->name : std::string_view();
}

const Machine& machine_of(Architecture architecture) {
  return machines[static_cast<std::size_t>(architecture)];
}

}  // namespace cairn::abi
