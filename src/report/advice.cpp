#include "report/advice.hpp"

#include "base/failure.hpp"
#include "report/output.hpp"

namespace cairn::report {

void advise_on_debug_information(const object::Module& module) {
  if (module.rejected) say(concatenate(*module.rejected));
  if (module.has_dwarf()) return;
  say(concatenate(Printable{module.file.path},
                  ": has no debug information; for files and lines, build it with -g or install "
                  "its -dbg or -dbgsym package"));
}

}  // namespace cairn::report
