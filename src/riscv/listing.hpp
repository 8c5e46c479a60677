// A RISC-V program as listings: its functions, and what each of their instructions is for.
#pragma once

#include <string>

#include "flow/selection.hpp"
#include "riscv/image.hpp"

namespace cairn::riscv {

// FUNCTION, FILE:LINE or ADDRESS; all the code when `what` is empty. In assembly, any label of
// code will do for a function. Throws a Failure that says what is missing.
flow::Selection select_code(const Image& image, const std::string& what);

// `function` with the instructions of its ranges. Their text lives as long as the image.
flow::Listing list(const Image& image, flow::Listing function);

}  // namespace cairn::riscv
