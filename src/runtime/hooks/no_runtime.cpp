// All that the library asks of a C++ runtime is to end the process when a check in one of its
// headers fails. With these hidden stand-ins, the shared libraries need none.
#include <cstdlib>

namespace cairn::runtime {

[[noreturn]] void out_of_range(const char*, ...) asm("_ZSt24__throw_out_of_range_fmtPKcz");
[[noreturn]] void empty_function() asm("_ZSt25__throw_bad_function_callv");
[[noreturn]] void pure_virtual() asm("__cxa_pure_virtual");

void out_of_range(const char* /*format*/, ...) { std::abort(); }
void empty_function() { std::abort(); }
void pure_virtual() { std::abort(); }

}  // namespace cairn::runtime
