#include "riscv/handlers.hpp"
namespace cairn::riscv {
Handler fuse(Handler, Handler) { return nullptr; }
}  // namespace cairn::riscv
