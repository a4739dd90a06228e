#include "measure/record/database.h"

#include "data/lib/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    BUSY_TIMEOUT_MS = 60000, /* someone may be querying the run while it is recorded */
};

/* Only on these is SQLite's shared memory known to work, which lets others read beside a writer. */
static const uint32_t LOCAL_FILE_SYSTEMS[] = {
    0xef53,     /* ext4 */
    0x58465342, /* XFS */
    0x9123683e, /* Btrfs */
    0x2fc12fc1, /* ZFS */
    0x01021994, /* tmpfs */
    0x794c7630, /* overlayfs */
};

#define NO_LOCKS_REMEDY                                                                            \
    "its file system refuses locks, as SMB does; record on a local disk and copy the run there, "  \
    "or mount it with nobrl"

static bool is_local(int file)
{
    struct statfs system;
    if (fstatfs(file, &system) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(LOCAL_FILE_SYSTEMS); i++)
        if ((uint32_t)system.f_type == LOCAL_FILE_SYSTEMS[i])
            return true;
    return false;
}

static void note_failure(struct database *database)
{
    if (database->failed)
        return;
    database->failed = true;
    const int code = sqlite3_errcode(database->handle) & 0xff;
    const int cause = sqlite3_system_errno(database->handle);
    const bool from_system = (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause != 0;
    const char *remedy = "";
    database->disk_failed |= code == SQLITE_IOERR || code == SQLITE_FULL;
    /* Where locks are mandatory, ours denies SQLite the file that it has already opened. */
    if (code == SQLITE_IOERR && (cause == EACCES || cause == EAGAIN || cause == ENOLCK))
        remedy = "; " NO_LOCKS_REMEDY;
    else if (code == SQLITE_BUSY)
        remedy = "; close what has it open, unless " NO_LOCKS_REMEDY;
    else if (code == SQLITE_FULL)
        remedy = "; free some space";
    else if (code == SQLITE_IOERR) /* a quota or a size limit may show as no more than this */
        remedy = "; free some space, or check its disk";
    else if (code == SQLITE_NOTADB || code == SQLITE_CORRUPT || code == SQLITE_ERROR)
        remedy = "; it is not a run that topo-measure can add to";
    error_set(&database->error, "%s: %s%s", database->path,
              from_system ? strerror(cause) : sqlite3_errmsg(database->handle), remedy);
}

/* 1 if we hold the lock, 0 if the file system has none (Lustre, NFS without lockd), or -1. */
static int lock(const struct database *database, struct error *error)
{
    /* SQLite's own locks are at 1 GiB. This kind of lock ends with the process. */
    struct flock first_byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
    if (fcntl(database->file, F_OFD_SETLK, &first_byte) == 0)
        return 1;
    if (errno != EAGAIN && errno != EACCES)
        return errno == EINVAL; /* an old kernel, which still has SQLite's kind */
    /* A local file system says EAGAIN. SMB says EACCES, also where nobody holds the lock. */
    if (errno == EAGAIN ||
        (fcntl(database->file, F_OFD_GETLK, &first_byte) == 0 && first_byte.l_type != F_UNLCK))
        return fail(error, "%s: another topo-measure is recording it; wait for that one",
                    database->path);
    return fail(error, "%s: " NO_LOCKS_REMEDY, database->path);
}

static int connect_to(struct database *database, struct error *error)
{
    const int locked = lock(database, error);
    if (locked < 0)
        return -1;
    /* A full path is never taken for ":memory:" or a URI. */
    char path[PATH_MAX];
    if (!realpath(database->path, path))
        return fail(error, "%s: %s", database->path, strerror(errno));
    if (sqlite3_open_v2(path, &database->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        locked ? NULL : "unix-none") != SQLITE_OK)
        note_failure(database);
    if (!database->failed) {
        sqlite3_busy_timeout(database->handle, BUSY_TIMEOUT_MS);
        sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    }
    if (!locked || !is_local(database->file))
        database_execute(database, "PRAGMA locking_mode = EXCLUSIVE");
    database_execute(database, "PRAGMA synchronous = FULL");
    /* Each commit logs four pages or so, however little it adds. This applies only to a new file.
     */
    database_execute(database, "PRAGMA page_size = 1024");
    return database_check(database, error);
}

int database_open(struct database *database, const char *path, struct error *error)
{
    *database = (struct database){.file = open(path, O_RDWR | O_CLOEXEC)};
    if (database->file < 0)
        return fail(error, "%s: %s; name a run that you may write to", path, strerror(errno));
    database->path = path;
    if (connect_to(database, error) < 0) {
        struct error ignored;
        database_close(database, &ignored);
        return -1;
    }
    return 0;
}

int database_start_log(struct database *database, struct error *error)
{
    database_execute(
        database,
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0");
    database->logging = true;
    return database_check(database, error);
}

int database_flush(struct database *database, struct error *error)
{
    if (sqlite3_wal_checkpoint_v2(database->handle, NULL, SQLITE_CHECKPOINT_FULL, NULL, NULL) !=
        SQLITE_OK)
        note_failure(database);
    return database_check(database, error);
}

/* Leaves one plain file, which any reader can open, even in a folder that it cannot write to. */
static int end_log(struct database *database, struct error *error)
{
    if (database_flush(database, error) < 0)
        return -1;
    /* This fails while a reader has the run open. The file is whole all the same. EXTRA flushes
     * the folder too, or a power cut would bring the deleted journal back. */
    sqlite3_exec(database->handle, "PRAGMA synchronous = EXTRA; PRAGMA journal_mode = DELETE", NULL,
                 NULL, NULL);
    return 0;
}

int database_close(struct database *database, struct error *error)
{
    if (!database->path)
        return 0;
    while (database->handle && sqlite3_next_stmt(database->handle, NULL))
        sqlite3_finalize(sqlite3_next_stmt(database->handle, NULL));
    const int status = database->logging && !database->disk_failed ? end_log(database, error) : 0;
    /* A disk that reports an error late may have dropped parts of the log. The next reader finds
     * that by the log's checksums, but we would copy the holes into the file. */
    if (database->disk_failed)
        sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(database->handle);
    close(database->file);
    *database = (struct database){0};
    return status;
}

void database_execute(struct database *database, const char *sql)
{
    if (!database->failed && sqlite3_exec(database->handle, sql, NULL, NULL, NULL) != SQLITE_OK)
        note_failure(database);
}

sqlite3_stmt *database_prepare(struct database *database, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (!database->failed &&
        sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL) != SQLITE_OK)
        note_failure(database);
    return statement;
}

struct value value_text(const char *text)
{
    return (struct value){.text = text && *text ? text : NULL};
}

struct value value_number(int64_t number)
{
    return (struct value){.number = number, .is_number = true};
}

struct value value_if_known(int64_t number)
{
    return (struct value){.number = number, .is_number = number >= 0};
}

/* SQLite lists the statements that were not finalized, the newest first. */
static sqlite3_stmt *kept_statement(struct database *database, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    while ((statement = sqlite3_next_stmt(database->handle, statement)))
        if (strcmp(sqlite3_sql(statement), sql) == 0)
            return statement;
    return database_prepare(database, sql);
}

void database_run(struct database *database, const char *sql, const struct value *values)
{
    sqlite3_stmt *statement = kept_statement(database, sql);
    if (database->failed)
        return;
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++) {
        if (values[i].is_number)
            sqlite3_bind_int64(statement, i + 1, values[i].number);
        else
            sqlite3_bind_text(statement, i + 1, values[i].text, -1, SQLITE_STATIC);
    }
    if (sqlite3_step(statement) != SQLITE_DONE)
        note_failure(database);
    sqlite3_reset(statement);
}

bool database_next(struct database *database, sqlite3_stmt *query)
{
    const int status = database->failed ? SQLITE_DONE : sqlite3_step(query);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        note_failure(database);
    return status == SQLITE_ROW;
}

int64_t database_number(struct database *database, const char *sql)
{
    sqlite3_stmt *query = database_prepare(database, sql);
    const int64_t number = database_next(database, query) ? sqlite3_column_int64(query, 0) : 0;
    sqlite3_finalize(query);
    return number;
}

int database_check(struct database *database, struct error *error)
{
    if (!database->failed)
        return 0;
    if (database->handle && !sqlite3_get_autocommit(database->handle))
        sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
    database->failed = false;
    *error = database->error;
    return -1;
}
