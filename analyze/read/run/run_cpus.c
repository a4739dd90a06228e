/* The tables of a run file about its CPUs and their distance from memory. */
#include "analyze/read/run/run_tables.h"

/* A cache line takes nanoseconds, and even behind a stalled vCPU less than a minute. */
static const double LEAST_NS = 0.01, MOST_NS = 60e9;

static int row_cpu(struct row *row, int column)
{
    const int64_t number = row_integer(row, column);
    if (number < 0 || number >= ID_SET_LIMIT)
        row_reject(row, "%s is not a CPU from 0 to %d", row->columns[column], ID_SET_LIMIT - 1);
    return (int)number;
}

static double row_ns(struct row *row, int column)
{
    const int type = sqlite3_value_type(row->values[column]);
    const double ns = sqlite3_value_double(row->values[column]);
    if ((type != SQLITE_FLOAT && type != SQLITE_INTEGER) || ns < LEAST_NS || ns > MOST_NS)
        row_reject(row, "ns is not a possible latency in nanoseconds");
    return ns;
}

static const char *const PAIR_COLUMNS[] = {"round", "a", "b", "ns", NULL};

static int visit_pair(void *context, struct row *row, struct error *error)
{
    struct run *run = ((struct loader *)context)->run;
    struct cpu_latency pair = {.round = row_integer(row, 0)};
    pair.a = row_cpu(row, 1);
    pair.b = row_cpu(row, 2);
    if (pair.a == pair.b) /* the diagonal of a whole matrix */
        return 0;
    pair.ns = row_ns(row, 3);
    POOL_APPEND(&run->machine.pool, run->cpu_latencies, run->cpu_latency_count, pair);
    return pool_check(&run->machine.pool, error);
}

static const char *const LOAD_COLUMNS[] = {"page", "cpu", "ns", NULL};

static int visit_load(void *context, struct row *row, struct error *error)
{
    struct run *run = ((struct loader *)context)->run;
    struct memory_latency load = {.page = row_integer(row, 0)};
    load.cpu = row_cpu(row, 1);
    load.ns = row_ns(row, 2);
    POOL_APPEND(&run->machine.pool, run->memory_latencies, run->memory_latency_count, load);
    return pool_check(&run->machine.pool, error);
}

static const char *const CLASS_COLUMNS[] = {"id", "cpus", NULL};

static int visit_class(void *context, struct row *row, struct error *error)
{
    struct run *run = ((struct loader *)context)->run;
    struct id_set cpus;
    if (row_integer(row, 0) != (int64_t)run->page_class_count ||
        run->page_class_count == MAX_CPU_DOMAINS)
        return fail(error, "number the classes from 0 without gaps, below %d", MAX_CPU_DOMAINS);
    if (!id_set_parse_list(&cpus, row_text(row, 1)))
        return fail(error, "'%.40s' is not a CPU list; write it as 0-19,40-59", row_text(row, 1));
    POOL_APPEND(&run->machine.pool, run->page_classes, run->page_class_count,
                id_set_list(&cpus, &run->machine.pool));
    return pool_check(&run->machine.pool, error);
}

int read_cpu_tables(struct database *database, struct loader *loader, struct error *error)
{
    static const struct table_reader TABLES[] = {
        {"cpu_latency", PAIR_COLUMNS, 0, NULL, visit_pair},
        {"memory_latency", LOAD_COLUMNS, 0, NULL, visit_load},
        {"page_class", CLASS_COLUMNS, 0, "id", visit_class},
    };
    return database_read_tables(database, TABLES, COUNT_OF(TABLES), loader, error);
}
