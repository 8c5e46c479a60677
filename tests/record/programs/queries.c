// Fills, indexes and joins a table of as many rows as its argument says, in SQLite.
#include <sqlite3.h>
#include <stdio.h>

static int print_row(void* unused, int count, char** cells, char** names) {
  for (int index = 0; index < count; ++index) printf("%s=%s\n", names[index], cells[index]);
  return 0;
}

int main(int count, char** words) {
  sqlite3* database;
  sqlite3_open(":memory:", &database);
  char* script = sqlite3_mprintf(
      "create table t(id integer primary key, name text, weight real);"
      "with recursive c(x) as (select 1 union all select x + 1 from c where x < %s)"
      "  insert into t select x, printf('row %%d', x * 7919 %% 1009), x / 3.0 from c;"
      "create index by_name on t(name);"
      "update t set weight = weight * 2 where name like '%%7%%';"
      "select count(*), sum(b.weight) from t a join t b on b.id = a.id / 2 group by a.id %% 3;",
      words[1]);
  return sqlite3_exec(database, script, print_row, NULL, NULL);
}
