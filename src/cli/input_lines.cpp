#include "cli/input_lines.hpp"

#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "base/failure.hpp"

namespace cairn::cli {
namespace {

// Bounds the memory for an endless stream, and so also the length of a line.
constexpr std::size_t largest_batch = 4 << 20;

bool input_is_ready(int milliseconds) {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, milliseconds) > 0;
}

// A client that waits for each reply asks again at once, and waking from sleep would take longer
// than answering. With one processor, though, watching would only keep the client from running.
void watch_for_input() {
  using Clock = std::chrono::steady_clock;
  static const bool has_company = std::thread::hardware_concurrency() > 1;
  const auto until = Clock::now() + std::chrono::microseconds(100);
  while (has_company && !input_is_ready(0) && Clock::now() < until) sched_yield();
}

}  // namespace

void InputLines::read_more() {
  std::array<char, 64 << 10> chunk;  // NOLINT(*-member-init): zeroing would touch every page.
  const ssize_t size = read(STDIN_FILENO, chunk.data(), chunk.size());
  if (size >= 0) {
    buffer_.append(chunk.data(), size);
    at_end_ = size == 0;
  } else if (errno == EAGAIN) {
    input_is_ready(-1);
  } else if (errno != EINTR) {
    throw system_failure("cannot read the input");
  }
}

const std::vector<std::string_view>& InputLines::next_batch() {
  buffer_.erase(0, std::exchange(taken_, 0));
  if (!at_start_ && !at_end_) watch_for_input();
  for (std::size_t searched = 0; !at_end_ && buffer_.find('\n', searched) == std::string::npos;) {
    searched = buffer_.size();
    if (searched >= largest_batch) throw Failure("the input has a line of more than 4 MB");
    read_more();
  }
  // So little is most likely from a client that now waits, and looking for more only delays it.
  constexpr std::size_t one_request = 512;
  while (!at_end_ && buffer_.size() > one_request && buffer_.size() < largest_batch &&
         input_is_ready(0)) {
    read_more();
  }

  taken_ = at_end_ ? buffer_.size() : buffer_.rfind('\n') + 1;
  std::string_view rest = std::string_view(buffer_).substr(0, taken_);
  if (std::exchange(at_start_, false)) {
    if (rest.starts_with("\xff\xfe") || rest.starts_with("\xfe\xff")) {
      throw Failure("the input is UTF-16; save it as UTF-8");
    }
    if (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
  }
  lines_.clear();
  while (!rest.empty()) {
    const std::size_t size = std::min(rest.find('\n'), rest.size());
    lines_.push_back(rest.substr(0, size));
    rest.remove_prefix(std::min(size + 1, rest.size()));
  }
  return lines_;
}

}  // namespace cairn::cli
