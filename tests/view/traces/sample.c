// The program that the trace files here were recorded from.
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

struct node {
  int value;
  struct node* next;
};

static jmp_buf way_out;

int sum(const struct node* list) { return list == NULL ? 0 : list->value + sum(list->next); }

double scale(double factor, const char* unit) { return factor * unit[1]; }

void give_up(void) { longjmp(way_out, 1); }

void* work(void* list) {
  printf("%d\n", sum(list));
  return NULL;
}

int main(void) {
  struct node* last = calloc(1, sizeof *last);
  struct node first = {40, last};
  pthread_t thread;
  last->value = 2;
  pthread_create(&thread, NULL, work, &first);
  pthread_join(thread, NULL);
  scale(0.5, "cd");
  if (setjmp(way_out) == 0) give_up();
  free(last);
  return 3;
}
