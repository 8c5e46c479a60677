// A line on the terminal that says how far a long job has got. A short job shows none.
#pragma once

#include <chrono>
#include <string>

namespace cairn::report {

class Progress {
 public:
  explicit Progress(std::string job) : job_(std::move(job)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  // `share` runs from 0 to 1, once for each pass.
  void show(double share);
  void erase();

 private:
  std::string job_;
  std::chrono::steady_clock::time_point due_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  double share_ = 0;
  int pass_ = 1;
  bool is_shown_ = false;
};

}  // namespace cairn::report
