#include <exception>
#include <new>

#include "cli/command.hpp"
#include "report/output.hpp"

int main(int count, char** words) {
  using namespace cairn;
  try {
    return cli::run_command_line(
        {
            cli::stack_command(),
            cli::symbolize_command(),
            cli::disasm_command(),
        },
        {words + 1, words + count});
  } catch (const std::bad_alloc&) {
    report::say("out of memory");
  } catch (const std::exception& failure) {
    report::say(failure.what());
  }
  return cli::status_bad_input;
}
