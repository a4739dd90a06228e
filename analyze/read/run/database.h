/* Opens an untrusted SQLite file for reading, and reads typed columns from it. */
#ifndef TOPO_DATABASE_H
#define TOPO_DATABASE_H

#include "data/lib/pool.h"

#include <sqlite3.h>
#include <stdint.h>

struct database {
    sqlite3 *handle;
    struct pool pool;
    const char *scratch_folder; /* where a crashed run was copied for recovery, or NULL */
    int64_t steps_left;
};

/* A database at a path, or in memory. */
struct database_source {
    const char *path;
    const void *bytes; /* NULL for one that is opened by its path */
    size_t size;
};

/* Fills a zeroed struct. Call database_close whether it succeeds or not. */
int database_open(struct database *database, struct database_source source, struct error *error);
void database_close(struct database *database);

/* One row of a table. The first reason to reject it is reported when its visit ends. */
struct row {
    sqlite3_value **values;
    const char *const *columns;
    struct error *reason; /* empty so far */
};

struct table_reader {
    const char *name;
    const char *const *columns; /* ends with NULL */
    size_t core_columns;        /* these must exist; the rest read as NULL when absent */
    const char *order;          /* a column, or NULL for the order of storage */
    int (*visit)(void *context, struct row *row, struct error *error);
};

/* A table without core columns may be absent. */
int database_read_tables(struct database *database, const struct table_reader *tables, size_t count,
                         void *context, struct error *error);
int database_read_pragma(struct database *database, const char *name, int64_t *value,
                         struct error *error);

/* The visit may go on, with a harmless value in place of the bad one. */
void row_reject(struct row *row, const char *format, ...) PRINTF_LIKE(2, 3);

bool row_is_null(const struct row *row, int column);
int64_t row_integer(struct row *row, int column);
/* -1 for NULL and for what is negative or too large. */
int row_small_number(struct row *row, int column);
const char *row_text(struct row *row, int column);                /* never NULL */
const char *row_optional_text(const struct row *row, int column); /* lasts for the visit */
/* Spelled as bus_id_format does; NULL for what is no bus id. */
const char *row_bus_id(const struct row *row, int column, struct pool *pool);

#endif
