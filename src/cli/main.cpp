#include <exception>
#include <new>

#include "base/path.hpp"
#include "cli/command.hpp"
#include "cli/drop_ins.hpp"
#include "object/module.hpp"
#include "report/output.hpp"
#include "symbols/demangle.hpp"
#include "toolchain/debuginfod.hpp"
#include "toolchain/foreign_names.hpp"

int main(int count, char** words) {
  using namespace cairn;
  object::fetch_debug_file = toolchain::fetch_debug_file;
  symbols::other_demangler = toolchain::append_foreign_name;
  try {
    const std::string_view name = base_name(words[0]);
    std::vector<std::string> call(words + 1, words + count);
    if (const std::optional<int> status = cli::run_as_symbolizer(name, call)) return *status;
    if (name == "rars") call.insert(call.begin(), "rars");
    return cli::run_command_line(std::move(call));
  } catch (const std::bad_alloc&) {
    report::say("out of memory");
  } catch (const std::exception& failure) {
    report::say(failure.what());
  }
  return cli::status_bad_input;
}
