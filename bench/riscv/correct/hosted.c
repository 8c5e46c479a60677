// A tour of the C library, which brings its own hand-written assembly and libgcc's.
#include <math.h>
#include <regex.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

static jmp_buf escape;
static ucontext_t outer, inner;
static _Thread_local int calls;

static int dive(int depth) {
  if (depth == 0) longjmp(escape, 7);
  return depth < 0 ? 0 : printf("%d\n", dive(depth - 1));
}

static int compare(const void* one, const void* other) {
  __atomic_fetch_add(&calls, 1, __ATOMIC_SEQ_CST);
  return *(const int*)one - *(const int*)other;
}

static void count_up(void) {
  for (int count = 0; count < 3; ++count) {
    printf("turn %d\n", count);
    swapcontext(&inner, &outer);
  }
}

static void take_turns(void) {
  static char stack[1 << 16];
  getcontext(&inner);
  inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  inner.uc_link = &outer;
  makecontext(&inner, count_up, 0);
  for (int turn = 0; turn < 4; ++turn) swapcontext(&outer, &inner);
}

static void say_goodbye(void) { puts("goodbye"); }

int main(void) {
  atexit(say_goodbye);
  if (setjmp(escape) == 0) dive(5);

  int* numbers = NULL;
  for (int count = 1; count <= 300; ++count) {
    numbers = realloc(numbers, sizeof(int) * count * 200);
    numbers[count - 1] = rand() % 1000;
  }
  qsort(numbers, 300, sizeof(int), compare);
  printf("%d %d\n", numbers[150], calls > 0);
  free(numbers);

  double real;
  char word[8], text[80];
  sscanf("2.5e-1 stones", "%lf %7s", &real, word);
  snprintf(text, sizeof text, "%s %.12g %a %Lf", word, pow(real, sin(real)), tgamma(real),
           expl(real) / 3);
  FILE* const file = fopen("scratch.txt", "w+");
  fprintf(file, "%s\n", text);
  rewind(file);
  fputs(fgets(text, sizeof text, file), stdout);
  fclose(file);
  remove("scratch.txt");

  regex_t pattern;
  regmatch_t match[2];
  regcomp(&pattern, "([0-9]+)\\.[0-9]{3}", REG_EXTENDED);
  printf("%d\n", regexec(&pattern, text, 2, match, 0) == 0 ? (int)match[1].rm_so : -1);
  const struct tm day = {.tm_year = 100, .tm_mday = 1};
  strftime(text, sizeof text, "%F %B", &day);
  puts(strstr(text, "Jan"));
  take_turns();
  return 0;
}
