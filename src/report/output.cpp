#include "report/output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/failure.hpp"
#include "base/file.hpp"

namespace cairn::report {

namespace {

namespace fs = std::filesystem;

// The file that is being written under another name. A command has one at a time.
std::array<char, PATH_MAX> unfinished;

void end_by(int signal) {
  unlink(unfinished.data());
  std::signal(signal, SIG_DFL);
  raise(signal);
}

void remove_if_interrupted(const std::string& draft) {
  unfinished[draft.copy(unfinished.data(), unfinished.size() - 1)] = '\0';
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ}) {
    if (const auto before = std::signal(signal, end_by); before != SIG_DFL) {
      std::signal(signal, before);
    }
  }
}

// The file that a link leads to. /dev/stdout and its like stand for descriptors, and stay.
std::string followed(const std::string& path) {
  if (path.starts_with("/dev/") || path.starts_with("/proc/")) return path;
  std::error_code absent;
  return fs::is_regular_file(path, absent) ? fs::canonical(path).native() : path;
}

}  // namespace

void print(std::string_view text) {
  if (write_all(STDOUT_FILENO, text)) return;
  if (errno == EPIPE)
    end_by(SIGPIPE);  // The caller ignores the signal, and wants no message either.
  throw system_failure("cannot write the output");
}

void say(std::string_view message) {
  write_all(STDERR_FILENO, concatenate("cairn: ", message, '\n'));
}

Destination::Destination(std::string path) : path_(std::move(path)) {
  if (path_.empty()) return;
  const std::string target = followed(path_);
  std::error_code absent;
  const fs::file_status status = fs::symlink_status(target, absent);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_APPEND, 0666));
  } else {
    draft_ = concatenate(target, '.', getpid(), ".part");
    remove_if_interrupted(draft_);
    const auto mode = fs::exists(status) ? static_cast<mode_t>(status.permissions()) : 0666;
    file_ = Descriptor(open(draft_.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, mode));
  }
  if (!file_) throw system_failure("cannot write", path_);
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
  if (!draft_.empty() && rename(draft_.c_str(), followed(path_).c_str()) != 0) {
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
