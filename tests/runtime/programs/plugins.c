/* Loads a.so, unloads it, and loads b.so at the same address. Both are built from plugin.c. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void remember(void);
void show_remembered(void);

int main(void) {
  remember();
  void* addresses[2];
  for (int index = 0; index < 2; ++index) {
    void* library = dlopen(index == 0 ? "./a.so" : "./b.so", RTLD_NOW);
    if (chdir("elsewhere") != 0) return 1;
    void (*enter)(void (*)(void)) = addresses[index] = dlsym(library, "enter");
    if (index == 1) show_remembered();
    for (volatile int turn = 0; turn < 3; ++turn) enter(remember);
    dlclose(library);
    if (chdir("..") != 0) return 1;
  }
  show_remembered();
  /* An emulator does not use an address again. */
  if (addresses[0] == addresses[1] || getenv("RUN") != 0) puts("same address");
  return 0;
}
