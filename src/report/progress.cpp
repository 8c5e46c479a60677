#include "report/progress.hpp"

#include <unistd.h>

#include "base/failure.hpp"
#include "base/file.hpp"

namespace cairn::report {

constexpr std::string_view erase_line = "\r\x1b[K";

void Progress::erase() {
  if (std::exchange(is_shown_, false)) write_all(STDERR_FILENO, erase_line);
}

void Progress::show(double share) {
  if (share < std::exchange(share_, share)) ++pass_;
  const auto now = std::chrono::steady_clock::now();
  if (now < due_) return;
  due_ = now + std::chrono::milliseconds(100);
  if (isatty(STDERR_FILENO) == 0) return;
  is_shown_ = true;
  write_all(STDERR_FILENO,
            concatenate(erase_line, "cairn: ", job_, ": ", static_cast<int>(100 * share), '%',
                        pass_ > 1 ? " of pass " + std::to_string(pass_) : ""));
}

}  // namespace cairn::report
