// Takes one thread through user code an instruction at a time, and tells what each one did.
#pragma once

#include <cstdint>
#include <vector>

#include "record/call_follower.hpp"

namespace cairn::record {

class ThreadStepper final : private Bus {
 public:
  // `session` must outlive it.
  ThreadStepper(Session& session, pid_t id)
      : session_(session), id_(id), registers_(id), follower_(session, registers_) {}

  // The recording starts with this thread, at a breakpoint that may be anywhere.
  void start_here();

  // Any event of this thread's but a system call.
  void take(const process::Event& event);

  // The thread has been running free, and is stopped where it may have to be stepped again.
  void come_back();

  // Tells the last that the thread did. Its calls end too, unless they are to show where it was.
  void finish(bool keeps_calls);

  // Makes the journal this thread's.
  void become_current();
  bool has_events() const { return number_ != 0; }

 private:
  // What the step in hand reads or writes.
  struct Touch {
    std::uint64_t address = 0;
    std::size_t offset = 0;  // In `touched_bytes_`.
    std::size_t size = 0;
    bool is_write = false;
  };

  bool load(std::uint64_t address, std::span<std::uint8_t> into) override;
  bool store(std::uint64_t address, Bytes bytes) override;
  bool may_be_shared(std::uint64_t address) const;
  bool is_under_breakpoint() const;
  void log(std::uint64_t address, Bytes bytes, bool is_write);
  void log_real_step();

  void advance(bool is_at_breakpoint);
  void tell_step();
  void go(process::Pace pace, bool skips_breakpoint);

  Session& session_;
  pid_t id_;
  std::uint32_t number_ = 0;  // In the trace, once it has an event there.
  ThreadRegisters registers_;
  CallFollower follower_;
  const Site* site_ = nullptr;  // The next to run. Null while the thread is free.
  Cpu before_;
  bool has_company_ = false;
  std::vector<Touch> touches_;
  std::vector<std::uint8_t> touched_bytes_;
};

}  // namespace cairn::record
