#include "analyze/read/run/run_file.h"

#include "analyze/read/run/run_tables.h"
#include "data/lib/version.h"

#include <inttypes.h>
#include <string.h>

int run_file_open(struct database *database, struct database_source source, struct error *error)
{
    int64_t application, version;
    if (database_open(database, source, error) ||
        database_read_pragma(database, "application_id", &application, error) ||
        database_read_pragma(database, "user_version", &version, error))
        return -1;
    if (application != RUN_APPLICATION_ID || version < 1)
        return fail(error, "an SQLite database, but not a run file; record one with topo-measure");
    if (version > RUN_FORMAT_VERSION)
        return fail(error, "run format %" PRId64 " is newer than this version's %d; upgrade %s",
                    version, RUN_FORMAT_VERSION, "topo-analyze");
    return 0;
}

/* A run that was cut short, or that names what it could not measure, still has something to say. */
static int check_not_empty(const struct run *run, struct error *error)
{
    const struct machine *machine = &run->machine;
    if (machine->device_count > 0 || run->cpu_latency_count > 0 || machine->unmeasured_count > 0 ||
        strcmp(machine_fact(machine, "status"), "complete") != 0)
        return 0;
    return fail(error, "the run is empty: table device has no row of kind gpu or nic; "
                       "record one with topo-measure");
}

int run_file_read(struct database_source source, struct run *run, struct error *error)
{
    struct database database = {0};
    struct loader loader = {run, &run->machine, .scratch = &database.pool};
    const bool failed =
        run_file_open(&database, source, error) || read_machine_tables(&database, &loader, error) ||
        read_cpu_tables(&database, &loader, error) || read_trial_tables(&database, &loader, error);
    database_close(&database);
    return failed ? -1 : check_not_empty(run, error);
}

int run_file_visit(const char *path, const struct table_reader *tables, size_t count, void *context,
                   struct error *error)
{
    struct database database = {0};
    const bool failed = run_file_open(&database, (struct database_source){.path = path}, error) ||
                        database_read_tables(&database, tables, count, context, error);
    database_close(&database);
    return failed ? fail_within(error, "%s: ", path) : 0;
}
