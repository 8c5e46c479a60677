#include "record/calls/channels.hpp"

#include <linux/futex.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

#include "base/failure.hpp"
#include "process/proc.hpp"

namespace cairn::record::calls {

void Channel::reset(std::uint32_t depth) const {
  std::memset(bytes_.get(), 0, CHANNEL_OPEN_SLOTS);
  at<std::uint32_t>(CHANNEL_HEAD) = at<std::uint32_t>(CHANNEL_TAIL) = CHANNEL_RING;
  at<std::uint64_t>(CHANNEL_SELF) = address_;
  at<std::uint32_t>(CHANNEL_MOST_DEPTH) = depth;
}

void Channel::wake() const {
  if (shared(CHANNEL_WAITING).exchange(0) == 0) return;
  syscall(SYS_futex, &at<std::uint32_t>(CHANNEL_TAIL), FUTEX_WAKE, 1, nullptr, nullptr, 0);
}

std::vector<Channel> make_channels(std::size_t count, pid_t thread,
                                   const std::function<std::uint64_t(int id)>& attach) {
  const int id = shmget(IPC_PRIVATE, count * CHANNEL_SIZE, IPC_CREAT | SHM_NORESERVE | 0600);
  void* const start = id >= 0 ? shmat(id, nullptr, 0) : nullptr;
  const Failure failure = system_failure("cannot make System V shared memory for the program");
  shmctl(id, IPC_RMID, nullptr);
  if (reinterpret_cast<std::intptr_t>(start) <= 0) throw Failure(failure);
  const std::shared_ptr<std::uint8_t> bytes(static_cast<std::uint8_t*>(start), shmdt);

  // A server that root starts may have become another user by now.
  struct stat owner{};
  shmid_ds status{};
  if (stat(process::proc_path(thread, ".").c_str(), &owner) == 0 &&
      shmctl(id, IPC_STAT, &status) == 0) {
    status.shm_perm.uid = owner.st_uid;
    shmctl(id, IPC_SET, &status);
  }
  const std::uint64_t address = attach(id);
  std::vector<Channel> channels;
  for (std::size_t offset = 0; address != 0 && channels.size() < count; offset += CHANNEL_SIZE) {
    channels.emplace_back(std::shared_ptr<std::uint8_t>(bytes, bytes.get() + offset),
                          address + offset);
  }
  return channels;
}

}  // namespace cairn::record::calls
