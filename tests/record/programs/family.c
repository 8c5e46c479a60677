// Starts processes in every way, loads a library twice, and then becomes itself again.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) int triple(int value) { return 3 * value; }

int status_of(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int main(int count, char** words) {
  setvbuf(stdout, NULL, _IONBF, 0);
  if (count > 1) return printf("again %d\n", triple(count)) < 0;

  pid_t child = fork();
  if (child == 0) exit(triple(count + 10));
  printf("fork %d\n", status_of(child));
  child = vfork();
  if (child == 0) _exit(triple(count + 20));
  printf("vfork %d\n", status_of(child));
  printf("system %d\n", WEXITSTATUS(system("exit 5")));

  for (int round = 0; round < 2; ++round) {
    void* library = dlopen("./libplugin.so", RTLD_NOW);
    printf("plugin %d\n", ((int (*)(int))dlsym(library, "plugin"))(round));
    dlclose(library);
  }
  printf("first free descriptor %d\n", dup(0));
  execl(words[0], words[0], "again", NULL);
}
