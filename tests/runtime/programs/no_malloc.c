/* Linked into a program, it makes any allocation fatal from just before `main`. */
#include <stdlib.h>

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* memory, size_t size);

static volatile int is_forbidden;

__attribute__((constructor)) static void forbid(void) { is_forbidden = 1; }

static void check(void) {
  if (is_forbidden) abort();
}

void* malloc(size_t size) { return check(), __libc_malloc(size); }
void* calloc(size_t count, size_t size) { return check(), __libc_calloc(count, size); }
void* realloc(void* memory, size_t size) { return check(), __libc_realloc(memory, size); }
