#include "report/output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/descriptor.hpp"
#include "base/failure.hpp"
#include "base/file.hpp"

namespace cairn::report {

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) throw system_failure("cannot write the output");
}

void say(std::string_view message) {
  write_all(STDERR_FILENO, concatenate("cairn: ", message, '\n'));
}

void write_file(const std::string& path, std::string_view text) {
  namespace fs = std::filesystem;
  std::error_code absent;
  const fs::file_status status = fs::symlink_status(path, absent);

  // Renaming would replace a link such as /dev/stdout, not what it leads to.
  const bool in_place = fs::exists(status) && !fs::is_regular_file(status);
  const std::string draft = in_place ? path : concatenate(path, '.', getpid(), ".part");
  const int creation = O_CREAT | (in_place ? O_TRUNC : O_EXCL);
  const auto mode = fs::is_regular_file(status) ? static_cast<mode_t>(status.permissions()) : 0666;
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CLOEXEC | creation, mode));
  if (!file) throw system_failure("cannot write", path);
  if (write_all(file.get(), text) && (in_place || rename(draft.c_str(), path.c_str()) == 0)) return;

  const int cause = errno;
  if (!in_place) unlink(draft.c_str());
  throw Failure(Error{.cause = "cannot write", .file = path, .system_code = cause});
}

bool wants_colour(int descriptor) {
  const char* refusal = std::getenv("NO_COLOR");
  return isatty(descriptor) != 0 && (refusal == nullptr || *refusal == '\0');
}

}  // namespace cairn::report
