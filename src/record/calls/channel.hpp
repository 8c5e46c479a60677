// The memory that one thread of a traced program shares with Cairn. Its gs segment, which Linux
// programs leave alone, starts here. helpers.S includes this too.
//
// Probes keep the program's registers in these slots and never touch its stack. They append records
// to a ring, which Cairn reads at the same time. A record starts inside the ring and may run past
// its end; the next one is then at the ring's start. `head` and `tail` count from the channel's.
#pragma once

// Saved by every probe.
#define CHANNEL_RAX 0
#define CHANNEL_RCX 8
#define CHANNEL_RDX 16
#define CHANNEL_FLAGS 24  // As lahf and `seto al` leave them in eax.

#define CHANNEL_HEAD 32      // Where the next record goes. Moving it makes a record real.
#define CHANNEL_LIMIT 36     // While `head` is below this, there is room.
#define CHANNEL_RETURNED 40  // The slot of the last call whose return was recorded, or 0.
#define CHANNEL_TARGET 48    // Of an indirect jump or call.
#define CHANNEL_LINK 56      // Where a helper goes back to.
#define CHANNEL_SELF 64      // The channel's address in the program.

// For --depth: the slots of the open calls, and the lowest one that is still recorded.
#define CHANNEL_FLOOR 72
#define CHANNEL_DEPTH 80
#define CHANNEL_MOST_DEPTH 84

#define CHANNEL_BORROWED 88  // rsi, rdi, r8, r9, r10 and r11, while a helper uses them.
#define CHANNEL_SPARE 136    // Four words.

#define CHANNEL_TAIL 256  // The next record that Cairn reads. A futex.
#define CHANNEL_WAITING 260

#define CHANNEL_FXSAVE 512
#define CHANNEL_PAGES 4096  // The numbers of pages that were found readable, by their low bits.
#define CHANNEL_PAGE_COUNT 512
#define CHANNEL_OPEN_SLOTS 8192
#define CHANNEL_OPEN_SLOT_COUNT 512

#define CHANNEL_LARGEST_RECORD 8192
#define CHANNEL_RING 12288
#define CHANNEL_SIZE 0x200000
#define CHANNEL_RING_END (CHANNEL_SIZE - CHANNEL_LARGEST_RECORD)

// How a Fetch (capture.hpp) knows its length.
#define FETCH_OBJECT 1   // It is the limit.
#define FETCH_STRING 2   // Up to a zero byte.
#define FETCH_COUNTED 3  // The second word counts elements.
#define FETCH_BOUNDED 4  // The second word points past the end.

#ifndef __ASSEMBLER__

#include <cstdint>

namespace cairn::record::calls {

// A record goes on with its site's words, and then with what was fetched.
struct Record {
  std::uint32_t site;
  std::uint32_t size;
  std::uint64_t ticks;  // rdtsc
  std::uint64_t slot;   // Where the call's return address is, was, or is about to be.

  const std::uint64_t* words() const { return reinterpret_cast<const std::uint64_t*>(this + 1); }
};

// The code of helpers.S, which is copied into the program, and places in it.
extern "C" {
extern const std::uint8_t cairn_helpers[], cairn_helpers_end[];
extern const std::uint8_t cairn_make_room[], cairn_fetch[], cairn_open_call[], cairn_close_call[];
extern const std::uint8_t cairn_borrowing[], cairn_fetch_load[], cairn_fetch_stop[];
}

inline std::uint32_t helper_offset(const std::uint8_t* place) {
  return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(place) -
                                    reinterpret_cast<std::uintptr_t>(cairn_helpers));
}

}  // namespace cairn::record::calls

#endif
