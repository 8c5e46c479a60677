#include "process/live_memory.hpp"

#include <fcntl.h>

#include "process/proc.hpp"

namespace cairn::process {
namespace {

constexpr std::uint8_t int3 = 0xcc;

}  // namespace

LiveMemory::LiveMemory(pid_t process)
    : file_(open(proc_path(process, "mem").c_str(), O_RDWR | O_CLOEXEC)) {}

bool LiveMemory::read(std::uint64_t address, std::span<std::uint8_t> into) {
  const ssize_t size = pread(file_.get(), into.data(), into.size(), static_cast<off_t>(address));
  if (size != static_cast<ssize_t>(into.size())) return false;
  for (auto planted = replaced_.lower_bound(address);
       planted != replaced_.end() && planted->first - address < into.size(); ++planted) {
    into[planted->first - address] = planted->second;
  }
  return true;
}

bool LiveMemory::write(std::uint64_t address, Bytes bytes) const {
  return pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
         static_cast<ssize_t>(bytes.size());
}

bool LiveMemory::write(std::uint64_t address, std::uint8_t byte) const {
  return write(address, {&byte, 1});
}

bool LiveMemory::plant(std::uint64_t address) {
  std::uint8_t original = 0;
  if (!read(address, {&original, 1}) || !write(address, int3)) return false;
  replaced_[address] = original;
  return true;
}

void LiveMemory::set_armed(std::uint64_t address, bool armed) {
  const auto planted = replaced_.find(address);
  if (planted != replaced_.end() && !is_retired_) write(address, armed ? int3 : planted->second);
}

void LiveMemory::retire_all() {
  for (const auto& [address, original] : replaced_) write(address, original);
  is_retired_ = true;
}

void LiveMemory::forget(AddressRange range) {
  replaced_.erase(replaced_.lower_bound(range.begin), replaced_.lower_bound(range.end));
}

void LiveMemory::clean_copy(pid_t child) const {
  if (replaced_.empty()) return;
  const LiveMemory copy(child);
  for (const auto& [address, original] : replaced_) copy.write(address, original);
}

}  // namespace cairn::process
