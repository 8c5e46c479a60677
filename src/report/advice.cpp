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

void Troubles::tell(const AddressBatch& batch) {
  const auto say_once = [](const std::optional<Error>& trouble, bool& was_said) {
    if (trouble && !std::exchange(was_said, true)) say(concatenate(*trouble));
  };
  say_once(batch.damage(), has_damage_);
  say_once(batch.missing_file(), lacks_file_);
}

}  // namespace cairn::report
