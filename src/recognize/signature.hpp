// Where a function's arguments and result are, before any convention is named.
#pragma once

#include "recognize/propagation.hpp"
#include "recognize/recognition.hpp"

namespace cairn::recognize {

// Sets `stack_bytes`, `is_variadic`, `is_lower_bound` and `is_result_indirect`, and adds the clues
// that callers give. `shadow_space` is that of the function's convention.
void measure_stack(const Knowledge& knowledge, const Facts& facts, const Usage& usage,
                   unsigned shadow_space, Function& function);

void find_results(const Knowledge& knowledge, const Facts& facts, const Usage& usage,
                  Function& function);

// Whether a 64-bit function stores the registers that `va_arg` will read.
bool stores_variadic_registers(const Facts& facts);

}  // namespace cairn::recognize
