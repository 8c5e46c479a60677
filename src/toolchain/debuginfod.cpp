#include "toolchain/debuginfod.hpp"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>

#include "base/descriptor.hpp"
#include "base/failure.hpp"
#include "base/file.hpp"

namespace cairn::toolchain {
namespace {

using Clock = std::chrono::steady_clock;

// libdebuginfod would wait 90 s for each file, three times over.
constexpr std::chrono::seconds patience{5};

// A server that failed is left alone for this long.
constexpr std::chrono::seconds rest{60};

class Client {
 public:
  // Linking the library would add 5 ms to every start.
  Client() : library_(dlopen("libdebuginfod.so.1", RTLD_LAZY)) {
    if (library_ == nullptr) {
      complain("DEBUGINFOD_URLS is set, but libdebuginfod (Debian: libdebuginfod1) is missing");
      return;
    }
    client_ = function<decltype(debuginfod_begin)>("debuginfod_begin")();
    if (client_ != nullptr && std::getenv("DEBUGINFOD_TIMEOUT") == nullptr) {
      function<decltype(debuginfod_set_progressfn)>("debuginfod_set_progressfn")(client_, watch);
    }
  }

  template <typename Function, typename... Details>
  std::string find(const char* name, Bytes build_id, Details... details) {
    const std::scoped_lock one_at_a_time(mutex_);
    if (client_ == nullptr || Clock::now() < resting_until_) return {};
    progress = {.since = Clock::now()};
    char* found = nullptr;
    const int result = function<Function>(name)(
        client_, build_id.data(), static_cast<int>(build_id.size()), details..., &found);
    const Descriptor file(result);
    const std::unique_ptr<char, void (*)(void*)> path(found, std::free);
    if (result >= 0) return found;
    if (result != -ENOENT || progress.has_stalled) {
      complain(progress.has_stalled
                   ? "no answer in 5 s from DEBUGINFOD_URLS; set DEBUGINFOD_TIMEOUT to wait longer"
                   : concatenate("cannot fetch from DEBUGINFOD_URLS: ", std::strerror(-result)));
      resting_until_ = Clock::now() + rest;
    }
    return {};
  }

 private:
  struct Progress {
    Clock::time_point since;
    long bytes = 0;
    bool has_stalled = false;
  };

  static Progress progress;

  // Until a server answers, `done` only counts these calls, and there is no total.
  static int watch(debuginfod_client*, long done, long total) {
    constexpr long surely_bytes = 10000;
    if ((total > 0 || done > surely_bytes) && std::exchange(progress.bytes, done) != done) {
      progress.since = Clock::now();
    }
    progress.has_stalled = Clock::now() - progress.since > patience;
    return progress.has_stalled ? 1 : 0;
  }

  template <typename Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(library_, name));
  }

  void complain(std::string_view problem) {
    if (std::exchange(has_complained_, true)) return;
    write_all(STDERR_FILENO, concatenate("cairn: ", problem, '\n'));
  }

  void* library_;
  debuginfod_client* client_ = nullptr;
  std::mutex mutex_;
  Clock::time_point resting_until_;
  bool has_complained_ = false;
};

Client::Progress Client::progress;

Client& client() {
  static Client only;
  return only;
}

template <typename Function, typename... Details>
std::string find(const char* name, Bytes build_id, Details... details) {
  if (!has_debuginfod() || build_id.empty()) return {};
  return client().find<Function>(name, build_id, details...);
}

}  // namespace

bool has_debuginfod() {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  return servers != nullptr && *servers != '\0';
}

std::string_view fetch_debug_file(Bytes build_id, Arena& arena) {
  return arena.copy(
      find<decltype(debuginfod_find_debuginfo)>("debuginfod_find_debuginfo", build_id));
}

std::string fetch_executable(Bytes build_id) {
  return find<decltype(debuginfod_find_executable)>("debuginfod_find_executable", build_id);
}

std::string fetch_source(Bytes build_id, std::string_view path) {
  if (!path.starts_with('/')) return {};
  return find<decltype(debuginfod_find_source)>("debuginfod_find_source", build_id,
                                                std::string(path).c_str());
}

}  // namespace cairn::toolchain
