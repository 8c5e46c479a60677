// pipe_client END COMMAND…: sends COMMAND each line of stdin only when the last has been answered,
// as perf, pprof and the sanitizers do. A reply ends in the text END.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <iostream>
#include <string>

int main(int count, char** words) {
  std::array<int, 2> requests{};
  std::array<int, 2> replies{};
  if (count < 3 || pipe(requests.data()) != 0 || pipe(replies.data()) != 0) return 2;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, requests[0], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, replies[1], STDOUT_FILENO);
  posix_spawn_file_actions_addclose(&actions, requests[1]);
  pid_t child = 0;
  if (posix_spawnp(&child, words[2], &actions, nullptr, words + 2, environ) != 0) return 1;
  close(replies[1]);

  std::ios::sync_with_stdio(false);
  std::array<char, 1 << 16> block{};
  std::string reply;
  for (std::string line; std::getline(std::cin, line);) {
    line += '\n';
    if (write(requests[1], line.data(), line.size()) < 0) return 1;
    for (reply.clear(); !reply.ends_with(words[1]);) {
      const ssize_t size = read(replies[0], block.data(), block.size());
      if (size <= 0) return 1;
      reply.append(block.data(), size);
    }
  }
  close(requests[1]);
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0 ? 0 : 1;
}
