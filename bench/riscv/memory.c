// Lets a compiler's output be linked without a C library.
typedef __SIZE_TYPE__ size_t;

void* memcpy(void* to, const void* from, size_t size) {
  while (size-- > 0) ((volatile char*)to)[size] = ((const char*)from)[size];
  return to;
}

void* memset(void* to, int byte, size_t size) {
  while (size-- > 0) ((volatile char*)to)[size] = (char)byte;
  return to;
}
