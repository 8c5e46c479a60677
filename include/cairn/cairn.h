/* Cairn's C interface. */
#ifndef CAIRN_CAIRN_H
#define CAIRN_CAIRN_H

#include <cairn/export.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Stores the calling thread's return addresses, innermost first, and returns how many it stored:
 * at most `capacity`. The first is in the function that called this one. That is backtrace(3)'s
 * contract; a frame that a signal interrupted gives the address of its next instruction.
 *
 * Any thread may call it, in a signal handler too, and the first time as well. It never calls
 * malloc, waits for no lock, leaves errno as it was, and does not fault on a corrupt stack. */
CAIRN_EXPORT int cairn_backtrace(void** addresses, int capacity);

#ifdef __cplusplus
}
#endif

#endif
