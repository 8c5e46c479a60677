// Stands in for ISA-L in a static link where that library has no archive, as on Debian. Sections
// compressed with zlib then cannot be read.
extern "C" {

void isal_inflate_init(void* /*state*/) {}
int isal_inflate(void* /*state*/) { return -1; }
}
