#include "unwind/machine.hpp"

namespace cairn::unwind {

const Machine* machine_for(std::uint16_t elf_machine) {
  for (const Machine* machine : {&x86_64, &aarch64, &riscv64}) {
    if (machine->elf_machine == elf_machine) return machine;
  }
  return nullptr;
}

}  // namespace cairn::unwind
