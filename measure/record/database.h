/* The SQLite connection to a run file, set up so that nothing that ends a run damages it. */
#ifndef TOPO_DATABASE_H
#define TOPO_DATABASE_H

#include "data/lib/error.h"

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first failure sticks and makes later calls do nothing, so a series needs one check. */
struct database {
    sqlite3 *handle;
    const char *path;
    int file; /* holds the lock that keeps a second recorder out */
    bool logging;
    bool disk_failed; /* ever, in a write or a flush */
    bool failed;
    struct error error;
};

/* Opens a file that exists; an empty one will do. Each commit then waits for the disk. */
int database_open(struct database *database, const char *path, struct error *error);
/* From here on a commit only appends to a write-ahead log. It survives a kill, and after a crash
 * of the host it is whole or absent. */
int database_start_log(struct database *database, struct error *error);
/* Moves the log into the file. After this, even a crash of the host loses no commit. */
int database_flush(struct database *database, struct error *error);
/* Flushes, unless the disk has failed. Harmless on a zeroed or closed database. */
int database_close(struct database *database, struct error *error);

void database_execute(struct database *database, const char *sql);

/* A parameter: SQL's NULL when zeroed. */
struct value {
    const char *text;
    int64_t number;
    bool is_number;
};

struct value value_text(const char *text); /* NULL or empty text is NULL */
struct value value_number(int64_t number);
struct value value_if_known(int64_t number); /* a negative number is NULL */

/* Runs a statement that gives no rows, with as many values as it has parameters. */
void database_run(struct database *database, const char *sql, const struct value *values);

/* A query, which the caller finalizes. The second is true while it has another row. */
sqlite3_stmt *database_prepare(struct database *database, const char *sql);
bool database_next(struct database *database, sqlite3_stmt *query);

/* The first column of the first row; 0 where there is none, or it is NULL. */
int64_t database_number(struct database *database, const char *sql);

/* Gives the first failure since the last check, after rolling its transaction back. */
int database_check(struct database *database, struct error *error);

#endif
