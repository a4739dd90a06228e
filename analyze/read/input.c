#include "analyze/read/input.h"

#include "analyze/read/diagnose.h"
#include "analyze/read/run/anonymous.h"
#include "analyze/read/run/run_file.h"
#include "analyze/read/tools/import.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    FIRST_READ_BYTES = 4096,            /* enough to tell a database */
    MAX_PIPED_DATABASE_BYTES = 1 << 30, /* a pipe is held in memory; real runs take megabytes */
};

static int fail_errno(struct error *error, int number)
{
    char reason[128] = "";
    (void)strerror_r(number, reason, sizeof reason);
    return fail(error, "cannot read it: %s; check the path and its permissions", reason);
}

/* Reads on until `limit` bytes are held or the stream ends. */
static int read_up_to(FILE *stream, struct input_file *file, size_t limit, struct error *error)
{
    while (file->size < limit && !feof(stream)) {
        const size_t doubled = file->size ? 2 * file->size : FIRST_READ_BYTES;
        const size_t capacity = doubled < limit ? doubled : limit;
        char *bytes = realloc(file->bytes, capacity);
        if (!bytes)
            return fail_no_memory(error);
        file->bytes = bytes;
        file->size += fread(bytes + file->size, 1, capacity - file->size, stream);
        if (ferror(stream))
            return fail_errno(error, errno);
    }
    return 0;
}

static const char *unpacker_for(const char *bytes, size_t size)
{
    static const struct {
        const char *magic, *program;
    } formats[] = {
        {"\x1f\x8b", "gunzip"}, {"\x28\xb5\x2f\xfd", "unzstd"},
        {"\3757zXZ", "unxz"},   {"PK\x03\x04", "unzip"},
        {"BZh9", "bunzip2"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const size_t length = strlen(formats[i].magic);
        if (size >= length && memcmp(bytes, formats[i].magic, length) == 0)
            return formats[i].program;
    }
    return NULL;
}

static int examine_bytes(struct input_file *file, struct error *error)
{
    if (file->size == 0)
        return fail(error, "it is empty; record or copy it again");
    file->is_run_file = looks_like_database(file->bytes, file->size);
    if (file->is_run_file && file->size > MAX_PIPED_DATABASE_BYTES)
        return fail(error, "a run of more than %d MiB cannot be piped; give its path",
                    MAX_PIPED_DATABASE_BYTES >> 20);
    if (file->is_run_file)
        return 0;
    const char *unpacker = unpacker_for(file->bytes, file->size);
    if (unpacker)
        return fail(error, "it is compressed; unpack it with %s", unpacker);
    struct text text;
    if (text_decode(&text, &file->pool, file->bytes, file->size, error))
        return -1;
    return catalog_build(&file->catalog, &text, &file->pool, error);
}

static int read_stream(struct input_file *file, FILE *stream, struct error *error)
{
    struct stat status;
    if (fstat(fileno(stream), &status))
        return fail_errno(error, errno);
    if (S_ISDIR(status.st_mode))
        return fail(error, "it is a folder; name a file in it, or give the folder to compare");
    if (read_up_to(stream, file, FIRST_READ_BYTES, error))
        return -1;
    file->is_run_file = looks_like_database(file->bytes, file->size);
    if (file->is_run_file && stream != stdin && S_ISREG(status.st_mode)) {
        free(file->bytes);
        file->bytes = NULL;
        return 0;
    }
    const size_t limit = file->is_run_file ? MAX_PIPED_DATABASE_BYTES : MAX_TEXT_BYTES;
    return read_up_to(stream, file, limit + 1, error) ? -1 : examine_bytes(file, error);
}

int input_file_fail(const struct input_file *file, struct error *error)
{
    return fail_within(error, "%s: ", strcmp(file->path, "-") == 0 ? "standard input" : file->path);
}

int input_file_open(struct input_file *file, const char *path, struct error *error)
{
    *file = (struct input_file){.path = path};
    FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    const int status = stream ? read_stream(file, stream, error) : fail_errno(error, errno);
    if (stream && stream != stdin)
        fclose(stream);
    return status ? input_file_fail(file, error) : 0;
}

int input_file_open_bytes(struct input_file *file, const char *name, const char *bytes, size_t size,
                          struct error *error)
{
    *file = (struct input_file){.path = name, .bytes = malloc(size + 1), .size = size};
    if (!file->bytes)
        return fail_no_memory(error);
    memcpy(file->bytes, bytes, size);
    return examine_bytes(file, error) ? input_file_fail(file, error) : 0;
}

size_t input_file_next(const struct input_file *file, enum wanted wanted, size_t after)
{
    if (file->is_run_file)
        return wanted != WANT_CLAIM && after == 0;
    for (; after < file->catalog.count; after++)
        if (catalog_offers(&file->catalog.entries[after], wanted))
            return after + 1;
    return 0;
}

const char *input_file_host(const struct input_file *file, size_t pick)
{
    const struct catalog *catalog = &file->catalog;
    return catalog->several_hosts && pick > 0 && pick <= catalog->count
               ? catalog->entries[pick - 1].host
               : "";
}

void input_file_close(struct input_file *file)
{
    free(file->bytes);
    pool_free(&file->pool);
}

static struct machine *parts_of(const struct input_machine *machine)
{
    return machine->run ? &machine->run->machine : &machine->claim->machine;
}

static int read_entry(const struct catalog *catalog, const struct catalog_entry *entry,
                      struct input_machine *machine, struct error *error)
{
    const size_t number = entry->lead ? entry->lead : (size_t)(entry - catalog->entries) + 1;
    machine->origin = (struct origin){entry->reader->name, entry->line, number};
    machine->others = entry->others;
    machine->other_count = entry->other_count;
    if (entry->reader->read_run)
        machine->run = calloc(1, sizeof *machine->run);
    else
        machine->claim = calloc(1, sizeof *machine->claim);
    if (!machine->run && !machine->claim)
        return fail_no_memory(error);
    const bool is_named = catalog->several_hosts && *entry->host;
    if (catalog_read(catalog, entry, machine->run, machine->claim, error))
        return is_named ? fail_within(error, "host %.64s: ", entry->host) : -1;
    if (is_named)
        import_set_fact(parts_of(machine), "host", entry->host);
    return pool_check(&parts_of(machine)->pool, error);
}

static struct database_source source_of(const struct input_file *file)
{
    return (struct database_source){file->path, file->bytes, file->size};
}

static int read_run_file(const struct input_file *file, size_t pick, struct input_machine *machine,
                         struct error *error)
{
    if (pick > 1)
        return fail(error, "a run file holds one run, so there is no run %zu; leave the choice out",
                    pick);
    machine->run = calloc(1, sizeof *machine->run);
    return machine->run ? run_file_read(source_of(file), machine->run, error)
                        : fail_no_memory(error);
}

static int read_text(const struct catalog *catalog, enum wanted wanted, size_t pick,
                     struct input_machine *machine, struct error *error)
{
    const struct catalog_entry *entry = catalog_choose(catalog, wanted, pick, error);
    if (!entry)
        return -1;
    if (read_entry(catalog, entry, machine, error))
        return entry->other_count == 0
                   ? -1
                   : fail(error, "%s; or read another tool's output with --run %zu", error->text,
                          entry->others[0]);
    if (pick > 0)
        return 0;
    /* A claim must not stand in silently for measurements that could not be read. */
    struct error cause;
    if (wanted != WANT_CLAIM && machine->claim &&
        diagnose_unusable_measurements(&catalog->text, &cause))
        claim_add_note(machine->claim, CLAIM_REMARK, "the measurements are left out: %s",
                       cause.text);
    machine->choice = catalog_word_choice(catalog, entry, wanted, &parts_of(machine)->pool);
    return 0;
}

int input_file_read(const struct input_file *file, enum wanted wanted, size_t pick,
                    struct input_machine *machine, struct error *error)
{
    *machine = (struct input_machine){0};
    return file->is_run_file ? read_run_file(file, pick, machine, error)
                             : read_text(&file->catalog, wanted, pick, machine, error);
}

void input_machine_free(struct run *run, struct claim *claim)
{
    if (run)
        pool_free(&run->machine.pool);
    if (claim)
        pool_free(&claim->machine.pool);
    free(run);
    free(claim);
}

int input_file_anonymize(struct input_file *file, FILE *out, const char **unknown,
                         struct error *error)
{
    if (!file->is_run_file)
        return fail(error,
                    "only a run file can be made anonymous; edit another tool's output by hand");
    return run_copy_anonymous(source_of(file), out, unknown, &file->pool, error);
}
