/* Cairn's C interface.
 *
 * Except for cairn_install_crash_handler, any thread may call these, in a signal handler too, and
 * the first time as well. They never call malloc, and leave errno as it was. */
#ifndef CAIRN_CAIRN_H
#define CAIRN_CAIRN_H

#include <cairn/export.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Stores the calling thread's return addresses, innermost first, and returns how many it stored:
 * at most `capacity`. The first is in the function that called this one. That is backtrace(3)'s
 * contract; a frame that a signal interrupted gives the address of its next instruction.
 * It waits for no lock, and does not fault on a corrupt stack. */
CAIRN_EXPORT int cairn_backtrace(void** addresses, int capacity);

/* One call. What is unknown is "" or 0. The text lasts until the process ends. */
typedef struct cairn_frame {
  uint64_t address;      /* For a caller, its return address. */
  uint64_t file_address; /* The address less its module's load bias. */
  const char* function;  /* "geometry::Circle::area" */
  const char* signature; /* "geometry::Circle::area(int) const" */
  const char* symbol;    /* "_ZNK8geometry6Circle4areaEi" */
  const char* module;    /* The path of the program or library. */
  const char* file;
  uint32_t line;
  uint32_t column;
  int inlined; /* The compiler copied this function into the next frame's. */
} cairn_frame;

/* Resolves addresses from cairn_backtrace, whose libraries must still be loaded. It stores at most
 * `capacity` frames and returns how many there are: one for each address, and one more for each
 * inlined call. */
CAIRN_EXPORT int cairn_resolve(void* const* addresses, int count, cairn_frame* frames,
                               int capacity);

/* A stack that remembers its libraries. Threads may share one, as it never changes. A function
 * that makes one returns NULL when memory is exhausted, and the others take NULL as empty. */
typedef struct cairn_trace cairn_trace;

/* The calling thread's stack, less its `skip` innermost addresses and at most `depth` deep. */
CAIRN_EXPORT cairn_trace* cairn_trace_current(size_t skip, size_t depth);

/* The stack of a ucontext_t, such as a signal handler's third argument. */
CAIRN_EXPORT cairn_trace* cairn_trace_from_context(const void* context, size_t skip, size_t depth);

CAIRN_EXPORT void cairn_trace_free(cairn_trace* trace);

/* As cairn_resolve. */
CAIRN_EXPORT int cairn_trace_resolve(const cairn_trace* trace, cairn_frame* frames, int capacity);

/* Writes a line for each frame. Returns 0, or -1 when it could not write them all. */
CAIRN_EXPORT int cairn_trace_print(const cairn_trace* trace, int descriptor);

/* The line that `cairn symbolize --trace` resolves. As snprintf does, it stores at most `size`
 * bytes, the last a NUL, and returns the whole line's length. */
CAIRN_EXPORT size_t cairn_trace_raw(const cairn_trace* trace, char* buffer, size_t size);

/* The same for the same calls in the same builds, in any process. */
CAIRN_EXPORT uint64_t cairn_trace_hash(const cairn_trace* trace);

/* Reports crashes on stderr; see <cairn/crash.hpp>. Call it from one thread at a time, and not in
 * a signal handler. */
CAIRN_EXPORT void cairn_install_crash_handler(void);

#ifdef __cplusplus
}
#endif

#endif
