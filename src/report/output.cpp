#include "report/output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/failure.hpp"
#include "base/file.hpp"

namespace cairn::report {

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) throw system_failure("cannot write the output");
}

void say(std::string_view message) {
  write_all(STDERR_FILENO, concatenate("cairn: ", message, '\n'));
}

Destination::Destination(std::string path) : path_(std::move(path)) {
  if (path_.empty()) return;
  namespace fs = std::filesystem;
  std::error_code absent;
  const fs::file_status status = fs::symlink_status(path_, absent);

  // Renaming would replace a link such as /dev/stdout, not what it leads to.
  const bool in_place = fs::exists(status) && !fs::is_regular_file(status);
  const std::string target = in_place ? path_ : concatenate(path_, '.', getpid(), ".part");
  const int creation = O_CREAT | (in_place ? O_TRUNC : O_EXCL);
  const auto mode = fs::is_regular_file(status) ? static_cast<mode_t>(status.permissions()) : 0666;
  file_ = Descriptor(open(target.c_str(), O_WRONLY | O_CLOEXEC | creation, mode));
  if (!file_) throw system_failure("cannot write", path_);
  if (!in_place) draft_ = target;
}

Destination::~Destination() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void Destination::write(std::string_view more) {
  for (const std::string_view part : {std::string_view(text), more}) {
    if (!file_) {
      print(part);
    } else if (!write_all(file_.get(), part)) {
      throw system_failure("cannot write", path_);
    }
  }
  text.clear();
}

void Destination::finish() {
  write({});
  if (!draft_.empty() && rename(draft_.c_str(), path_.c_str()) != 0) {
    throw system_failure("cannot write", path_);
  }
  draft_.clear();
}

bool Destination::wants_colour() const { return !file_ && report::wants_colour(STDOUT_FILENO); }

void write_file(const std::string& path, std::string_view text) {
  Destination destination(path);
  destination.write(text);
  destination.finish();
}

bool wants_colour(int descriptor) {
  const char* refusal = std::getenv("NO_COLOR");
  return isatty(descriptor) != 0 && (refusal == nullptr || *refusal == '\0');
}

}  // namespace cairn::report
