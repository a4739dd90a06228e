/* Opening a file that may be damaged, hostile, or left by a crash, without writing near it. */
#include "analyze/read/run/database.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_VALUE_BYTES = 1 << 20, /* the longest real value is a command line */
    SMALLEST_PAGE = 512,       /* every whole database is a multiple of this */
    WRITE_VERSION_AT = 18,     /* in the header; it and the next byte give the journal's mode */
    ROLLBACK_MODE = 1,
    WAL_MODE = 2,
    /* Reading a row takes about one step of SQLite's machine per byte that it fills. A file that
     * needs many more loops back on itself. */
    STEPS_PER_BYTE = 32,
    STEPS_PER_CHECK = 1 << 14,
};

static const char *const SUFFIXES[] = {"", "-journal", "-wal", "-shm"};

static int spend_steps(void *context)
{
    struct database *database = context;
    database->steps_left -= STEPS_PER_CHECK;
    return database->steps_left < 0;
}

static int connect(struct database *database, const char *name, int flags, int64_t size,
                   struct error *error)
{
    if (sqlite3_open_v2(name, &database->handle, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return fail(error, "cannot open it: %s; check the path and its permissions",
                    sqlite3_errmsg(database->handle));
    sqlite3 *handle = database->handle;
    sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
#ifdef SQLITE_DBCONFIG_TRUSTED_SCHEMA
    sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
#endif
    sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
    sqlite3_limit(handle, SQLITE_LIMIT_ATTACHED, 0);
    database->steps_left = size * STEPS_PER_BYTE + STEPS_PER_CHECK;
    sqlite3_progress_handler(handle, STEPS_PER_CHECK, spend_steps, database);
    /* Damage that makes these fail makes the first read fail too, which reports it. Each page is
     * read once, so a larger cache would only cost page faults. */
    sqlite3_exec(handle,
                 "PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = 16",
                 NULL, NULL, NULL);
    return 0;
}

static int check_size(int64_t size, struct error *error)
{
    if (size % SMALLEST_PAGE != 0)
        return fail(error, "the database is cut short; copy the run file again");
    return 0;
}

static int64_t file_size(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

static bool copy_file(const char *from, const char *to)
{
    FILE *source = fopen(from, "rb"), *target = source ? fopen(to, "wb") : NULL;
    bool copied = target;
    char buffer[BUFSIZ];
    for (size_t size; copied && (size = fread(buffer, 1, sizeof buffer, source)) > 0;)
        copied = fwrite(buffer, 1, size, target) == size;
    copied = copied && !ferror(source);
    if (source)
        fclose(source);
    return target && fclose(target) == 0 && copied;
}

static const char *scratch_path(struct database *database, const char *suffix)
{
    return pool_printf(&database->pool, "%s/run.db%s", database->scratch_folder, suffix);
}

/* SQLite must write to replay a journal, so it gets a copy. */
static int open_recovered_copy(struct database *database, const char *path, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char *folder = (char *)pool_printf(&database->pool, "%s/topoprobe-XXXXXX", parent);
    if (pool_check(&database->pool, error))
        return -1;
    database->scratch_folder = mkdtemp(folder);

    int64_t size = 0;
    bool copied = database->scratch_folder;
    for (size_t i = 0; copied && i < COUNT_OF(SUFFIXES); i++) {
        const char *source = pool_printf(&database->pool, "%s%s", path, SUFFIXES[i]);
        size += file_size(source);
        copied = file_size(source) == 0 || copy_file(source, scratch_path(database, SUFFIXES[i]));
    }
    if (!copied)
        return fail(error, "cannot copy this unfinished run to %s: %s; set TMPDIR to another place",
                    parent, strerror(errno));
    return connect(database, scratch_path(database, ""), SQLITE_OPEN_READWRITE, size, error);
}

/* An immutable file is opened without locks or sidecars, which also suits network file systems. */
static const char *immutable_uri(struct pool *pool, const char *path)
{
    char *escaped = pool_alloc(pool, strlen(path) + 1, sizeof "%ff");
    if (!escaped)
        return "";
    for (char *end = escaped; *path; path++) {
        const unsigned char byte = (unsigned char)*path;
        end += snprintf(end, sizeof "%ff", isalnum(byte) || byte == '/' ? "%c" : "%%%02x", byte);
    }
    return pool_printf(pool, "file:%s?immutable=1", escaped);
}

static int open_path(struct database *database, const char *path, struct error *error)
{
    struct pool *pool = &database->pool;
    char *resolved = realpath(path, NULL); /* sidecars lie beside a link's target */
    if (!resolved)
        return fail(error, "cannot open it: %s; check the path", strerror(errno));
    path = pool_printf(pool, "%s", resolved);
    free(resolved);

    if (file_size(pool_printf(pool, "%s-journal", path)) > 0 ||
        file_size(pool_printf(pool, "%s-wal", path)) > 0)
        return open_recovered_copy(database, path, error);
    const char *uri = immutable_uri(pool, path);
    const int64_t size = file_size(path);
    if (pool_check(pool, error) || check_size(size, error))
        return -1;
    return connect(database, uri, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, size, error);
}

static int open_bytes(struct database *database, const void *bytes, size_t size,
                      struct error *error)
{
    const int64_t length = (int64_t)size;
    if (check_size(length, error) ||
        connect(database, ":memory:", SQLITE_OPEN_READWRITE, length, error))
        return -1;
    unsigned char *copy = pool_alloc(&database->pool, size, 1);
    if (!copy)
        return fail_no_memory(error);
    memcpy(copy, bytes, size);
    if (size > 0 && copy[WRITE_VERSION_AT] == WAL_MODE) /* SQLite has no WAL mode in memory */
        memset(copy + WRITE_VERSION_AT, ROLLBACK_MODE, 2);

    sqlite3_limit(database->handle, SQLITE_LIMIT_ATTACHED, 1); /* which deserializing needs */
    if (sqlite3_deserialize(database->handle, "main", copy, length, length,
                            SQLITE_DESERIALIZE_READONLY) != SQLITE_OK)
        return fail(error, "cannot load the database: %s; give it as a file",
                    sqlite3_errmsg(database->handle));
    return 0;
}

int database_open(struct database *database, struct database_source source, struct error *error)
{
    return source.bytes ? open_bytes(database, source.bytes, source.size, error)
                        : open_path(database, source.path, error);
}

void database_close(struct database *database)
{
    sqlite3_close(database->handle);
    if (database->scratch_folder) {
        for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++)
            unlink(scratch_path(database, SUFFIXES[i]));
        rmdir(database->scratch_folder);
    }
    pool_free(&database->pool);
}
