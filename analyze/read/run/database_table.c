/* Reading the rows of one table, whatever another program has put in them. */
#include "analyze/read/run/database.h"

#include "analyze/read/text/text.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

static int fail_damaged(const struct database *database, struct error *error)
{
    return fail(error, "the database is damaged or cut short (%s); copy the run file again",
                sqlite3_errmsg(database->handle));
}

int database_read_pragma(struct database *database, const char *name, int64_t *value,
                         struct error *error)
{
    sqlite3_stmt *statement = NULL;
    const char *sql = pool_printf(&database->pool, "PRAGMA %s", name);
    const bool read =
        sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL) == SQLITE_OK &&
        sqlite3_step(statement) == SQLITE_ROW;
    const int status = read ? 0 : fail_damaged(database, error);
    *value = read ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return status;
}

/* SQLITE_OK; SQLITE_ERROR when the table or column is absent; else the file is damaged. */
static int probe_column(struct database *database, const char *table, const char *column)
{
    return sqlite3_table_column_metadata(database->handle, "main", table, column, NULL, NULL, NULL,
                                         NULL, NULL);
}

/* Only names from the table_reader go into the SQL, never text from the file. */
static int list_columns(struct database *database, const struct table_reader *table,
                        const char **list, struct error *error)
{
    *list = "";
    for (size_t i = 0; table->columns[i]; i++) {
        const int found = probe_column(database, table->name, table->columns[i]);
        if (found != SQLITE_OK && found != SQLITE_ERROR)
            return fail_damaged(database, error);
        if (found != SQLITE_OK && i < table->core_columns)
            return fail(error, "there is no column %s.%s; write run files with data/schema.sql",
                        table->name, table->columns[i]);
        *list = pool_join(&database->pool, *list, ", ",
                          found == SQLITE_OK ? table->columns[i] : "NULL");
    }
    return 0;
}

struct scan {
    const struct table_reader *table;
    void *context;
    struct error *error;
    size_t row_count;
    int status;
    struct error reason; /* why a row is rejected */
};

static void visit_row(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    struct scan *scan = sqlite3_user_data(call);
    struct row row = {values, scan->table->columns, &scan->reason};
    scan->row_count++;
    scan->status = scan->table->visit(scan->context, &row, scan->error);
    if (*scan->reason.text)
        scan->status = fail(scan->error, "%s; mend or delete that row", scan->reason.text);
    if (scan->status)
        sqlite3_result_error_code(call, SQLITE_ABORT);
}

/* The rows go to an aggregate function, which costs less than stepping through them. */
static int read_table(struct database *database, struct scan *scan, struct error *error)
{
    const struct table_reader *table = scan->table;
    const char *columns;
    if (table->core_columns == 0 && probe_column(database, table->name, NULL) == SQLITE_ERROR)
        return 0;
    if (list_columns(database, table, &columns, error))
        return -1;
    const char *sql = pool_printf(
        &database->pool, "SELECT visit(%s) FROM (SELECT %s FROM %s NOT INDEXED%s%s)", columns,
        columns, table->name, table->order ? " ORDER BY " : "", table->order ? table->order : "");
    if (pool_check(&database->pool, error))
        return -1;
    if (sqlite3_create_function(database->handle, "visit", -1, SQLITE_UTF8, scan, NULL, visit_row,
                                sqlite3_result_null) == SQLITE_OK &&
        sqlite3_exec(database->handle, sql, NULL, NULL, NULL) == SQLITE_OK)
        return 0;
    return scan->status ? fail_within(error, "table %s, row %zu: ", table->name, scan->row_count)
                        : fail_damaged(database, error);
}

int database_read_tables(struct database *database, const struct table_reader *tables, size_t count,
                         void *context, struct error *error)
{
    for (size_t i = 0; i < count; i++)
        if (read_table(database, &(struct scan){&tables[i], context, .error = error}, error))
            return -1;
    return 0;
}

void row_reject(struct row *row, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*row->reason->text)
        vsnprintf(row->reason->text, sizeof row->reason->text, format, arguments);
    va_end(arguments);
}

bool row_is_null(const struct row *row, int column)
{
    return sqlite3_value_type(row->values[column]) == SQLITE_NULL;
}

int64_t row_integer(struct row *row, int column)
{
    static const double LARGEST_EXACT = 0x1p53;
    sqlite3_value *value = row->values[column];
    const int type = sqlite3_value_type(value);
    if (type == SQLITE_INTEGER)
        return sqlite3_value_int64(value);
    /* pandas and the like write timings as floats. */
    if (type == SQLITE_FLOAT && fabs(sqlite3_value_double(value)) < LARGEST_EXACT)
        return llround(sqlite3_value_double(value));
    row_reject(row, "%s is NULL or of the wrong type", row->columns[column]);
    return 0;
}

int row_small_number(struct row *row, int column)
{
    const int64_t number = row_is_null(row, column) ? -1 : row_integer(row, column);
    return number >= 0 && number <= INT_MAX ? (int)number : -1;
}

const char *row_optional_text(const struct row *row, int column)
{
    return (const char *)sqlite3_value_text(row->values[column]);
}

const char *row_text(struct row *row, int column)
{
    const char *text = row_optional_text(row, column);
    if (!text)
        row_reject(row, "%s is NULL or of the wrong type", row->columns[column]);
    return text ? text : "";
}

const char *row_bus_id(const struct row *row, int column, struct pool *pool)
{
    struct bus_id id;
    return bus_id_parse(&id, row_optional_text(row, column)) ? spell_bus_id(&id, pool) : NULL;
}
