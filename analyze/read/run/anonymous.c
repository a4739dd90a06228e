/*
 * The copy is a new database with our own schema, so no free page, table or column of the source
 * comes along. Numbers are copied. A text is copied only if one of the tables below lists it.
 */
#include "analyze/read/run/anonymous.h"

#include "analyze/read/run/run_file.h"
#include "analyze/read/run/scrub.h"
#include "data/lib/embedded.h"
#include "data/lib/facts.h"

#include <string.h>

enum treatment {
    NUMBERS_ONLY,
    KEEP,  /* a word of the format */
    NAME,  /* without identifiers */
    PROSE, /* without identifiers, paths and host names */
    HOST,  /* in a run of a launch, the same pseudonym as in its other runs; else dropped */
    LAUNCH,
    DROP,
};

struct rule {
    enum treatment treatment;
    const char *names; /* each between spaces */
};

static const struct rule COLUMN_RULES[] = {
    {KEEP, " node.cpus node.placement page_class.cpus device.kind flow.op unmeasured.kind "
           "stage.name failed_call.name network_sample.op "},
    {NAME, " run.key device_fact.key device.name device.model device.bus_id device.card "
           "device.claimed_link_speed device.claimed_max_link_speed device.pci_class "
           "device.pci_vendor device.pci_device bridge.bus_id bridge.vendor bridge.device "
           "bridge.subsystem_vendor bridge.subsystem_device unmeasured.name unmeasured.bus_id "
           "network_sample.peer_port "},
    {PROSE, " flow.error unmeasured.reason network_sample.error "},
    {HOST, " network_sample.peer_host "},
    /* A fingerprint would confirm a guess of the host's name. */
    {DROP, " device.uuid device.claimed_path device.fingerprint "},
    {0},
};

/* For the column `value` of the tables run and device_fact, by the row's key. */
static const struct rule FACT_RULES[] = {
    {KEEP, " source status cpu_cores gpu_runtime " FACT_IOMMU " " FACT_GPUDIRECT_SCOPE
           " " FACT_LINK_LAYER " " FACT_HOST_LINK " " FACT_NETWORK_STATUS " "},
    {PROSE,
     " started sku sku_source product kernel cpu_arch cpu_vendor cpu_family cpu_model "
     "cpu_name version sqlite_version verbs_library gpu_library model noise tool "
     "CUDA_DEVICE_ORDER CUDA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES " FACT_BIOS
     " " FACT_BIOS_DATE " " FACT_GPU_KERNEL_DRIVER " " FACT_NO_GPUDIRECT " " FACT_BROKEN_PEER_ACCESS
     " " FACT_IMPORT_NOTE " " FACT_IMPORT_FAILURE " " FACT_SLOT_SPEED " " FACT_NO_CHASE
     " " FACT_FIRMWARE " "},
    {HOST, " host "},
    {LAUNCH, " " FACT_LAUNCH " "},
    {DROP, " command " FACT_GID " " FACT_DEVICE_FILE " "},
    {0},
};

enum {
    MOST_COLUMNS = 32, /* of a table of our own schema */
};

struct copy {
    struct database source;
    sqlite3 *target;
    struct scrubber scrubber;
    const char *unknown_facts;

    /* Of the table that is being copied. */
    const char *columns[MOST_COLUMNS + 1];
    enum treatment treatments[MOST_COLUMNS];
    int column_count;
    bool holds_facts; /* its last two columns are key and value */
    sqlite3_stmt *insert;
};

static enum treatment look_up(struct pool *pool, const struct rule *rules, const char *name)
{
    const char *word = pool_printf(pool, " %s ", name);
    while (rules->names && (strchr(name, ' ') || !strstr(rules->names, word)))
        rules++;
    return rules->treatment;
}

static int fail_copy(const struct copy *copy, struct error *error)
{
    return fail(error, "it cannot be copied (%s); mend or delete that row",
                sqlite3_errmsg(copy->target));
}

static int prepare(const struct copy *copy, const char *sql, sqlite3_stmt **statement,
                   struct error *error)
{
    return sqlite3_prepare_v2(copy->target, sql, -1, statement, NULL) ? fail_copy(copy, error) : 0;
}

static const char *treat(struct copy *copy, enum treatment treatment, const char *text)
{
    if (treatment == HOST && !copy->scrubber.launch)
        return copy->holds_facts ? NULL : "(host)";
    if (text && (treatment == HOST || treatment == LAUNCH))
        return scrub_pseudonym(&copy->scrubber, treatment == HOST ? "host" : "launch", text);
    return !text || treatment == KEEP ? text
           : treatment == NAME        ? scrub_identifiers(&copy->scrubber, text)
           : treatment == PROSE       ? scrub_prose(&copy->scrubber, text)
                                      : NULL;
}

/* NULL for a fact that is left out. */
static const char *treat_fact(struct copy *copy, const char *key, const char *value)
{
    struct pool *pool = copy->scrubber.pool;
    const enum treatment treatment = look_up(pool, FACT_RULES, key);
    if (strstr(key, "_VISIBLE_DEVICES") && strchr(value, '-'))
        return HIDDEN_UUIDS;
    if (treatment != NUMBERS_ONLY)
        return treat(copy, treatment, value);
    if (value[strspn(value, "0123456789-.")] == '\0')
        return value;
    copy->unknown_facts = pool_join(pool, copy->unknown_facts, ", ", key);
    return NULL;
}

static int copy_row(void *context, struct row *row, struct error *error)
{
    struct copy *copy = context;
    const int last = copy->column_count - 1;
    const size_t own_hosts = copy->scrubber.host_count;
    for (int i = 0; i <= last; i++) {
        const int type = sqlite3_value_type(row->values[i]);
        if (copy->treatments[i] == HOST) /* the row's error may name this peer */
            scrubber_add_host(&copy->scrubber, row_text(row, i));
        if (copy->holds_facts && i == last) {
            const char *value = treat_fact(copy, row_text(row, i - 1), row_text(row, i));
            if (!value)
                return 0;
            sqlite3_bind_text(copy->insert, i + 1, value, -1, SQLITE_STATIC);
        } else if (copy->treatments[i] != DROP && copy->treatments[i] != HOST &&
                   (type == SQLITE_INTEGER || type == SQLITE_FLOAT)) {
            sqlite3_bind_value(copy->insert, i + 1, row->values[i]);
        } else {
            sqlite3_bind_text(copy->insert, i + 1,
                              treat(copy, copy->treatments[i], row_optional_text(row, i)), -1,
                              SQLITE_STATIC);
        }
    }
    const int status = sqlite3_step(copy->insert) == SQLITE_DONE ? 0 : fail_copy(copy, error);
    sqlite3_reset(copy->insert);
    copy->scrubber.host_count = own_hosts;
    return status;
}

/* Each name is from our own schema. */
static int prepare_table(struct copy *copy, const char *table, struct error *error)
{
    struct pool *pool = copy->scrubber.pool;
    sqlite3_stmt *query = NULL;
    if (prepare(copy, pool_printf(pool, "SELECT * FROM %s", table), &query, error))
        return -1;
    const char *marks = "";
    copy->column_count = sqlite3_column_count(query);
    for (int i = 0; i < copy->column_count; i++) {
        copy->columns[i] = pool_printf(pool, "%s", sqlite3_column_name(query, i));
        copy->treatments[i] =
            look_up(pool, COLUMN_RULES, pool_printf(pool, "%s.%s", table, copy->columns[i]));
        marks = pool_join(pool, marks, ", ", "?");
    }
    sqlite3_finalize(query);
    copy->columns[copy->column_count] = NULL;
    copy->holds_facts = strcmp(table, "run") == 0 || strcmp(table, "device_fact") == 0;
    const char *sql = pool_printf(pool, "INSERT INTO %s VALUES (%s)", table, marks);
    return prepare(copy, sql, &copy->insert, error);
}

static int copy_table(struct copy *copy, const char *table, struct error *error)
{
    if (prepare_table(copy, table, error))
        return -1;
    const struct table_reader reader = {table, copy->columns, 0, NULL, copy_row};
    const int status = database_read_tables(&copy->source, &reader, 1, copy, error);
    sqlite3_finalize(copy->insert);
    return status;
}

static int note_host(void *context, struct row *row, struct error *error)
{
    (void)error;
    struct scrubber *scrubber = context;
    if (strcmp(row_text(row, 0), "host") == 0)
        scrubber_add_host(scrubber, row_text(row, 1));
    if (strcmp(row_text(row, 0), FACT_LAUNCH) == 0)
        scrubber->launch = pool_printf(scrubber->pool, "%s", row_text(row, 1));
    return 0;
}

static int execute(struct copy *copy, const char *sql, struct error *error)
{
    return sqlite3_exec(copy->target, sql, NULL, NULL, NULL) ? fail_copy(copy, error) : 0;
}

static int copy_tables(struct copy *copy, struct error *error)
{
    static const char *const FACT_COLUMNS[] = {"key", "value", NULL};
    static const struct table_reader FACTS = {"run", FACT_COLUMNS, 2, NULL, note_host};
    if (database_read_tables(&copy->source, &FACTS, 1, &copy->scrubber, error) ||
        execute(copy, "PRAGMA secure_delete = ON; BEGIN", error) ||
        execute(copy, embedded_find(embedded_schema, "schema.sql")->text, error))
        return -1;
    sqlite3_stmt *tables = NULL;
    int status =
        prepare(copy, "SELECT name FROM sqlite_master WHERE type = 'table'", &tables, error);
    while (status == 0 && sqlite3_step(tables) == SQLITE_ROW)
        status = copy_table(copy, (const char *)sqlite3_column_text(tables, 0), error);
    sqlite3_finalize(tables);
    if (status || pool_check(copy->scrubber.pool, error))
        return -1;
    return execute(copy, "INSERT OR REPLACE INTO run VALUES ('anonymized', 1); COMMIT", error);
}

static int write_target(sqlite3 *target, FILE *out, struct error *error)
{
    sqlite3_int64 size;
    unsigned char *bytes = sqlite3_serialize(target, "main", &size, 0);
    if (!bytes)
        return fail_no_memory(error);
    fwrite(bytes, 1, (size_t)size, out);
    sqlite3_free(bytes);
    return 0;
}

/* The run is not loaded, since one that cannot be analyzed is the most worth sending. */
int run_copy_anonymous(struct database_source source, FILE *out, const char **unknown,
                       struct pool *pool, struct error *error)
{
    struct copy copy = {.unknown_facts = ""};
    if (scrubber_open(&copy.scrubber, pool, error))
        return -1;
    const bool failed =
        run_file_open(&copy.source, source, error) ||
        (sqlite3_open(":memory:", &copy.target) != SQLITE_OK && fail_no_memory(error)) ||
        copy_tables(&copy, error) || write_target(copy.target, out, error);
    sqlite3_close(copy.target);
    database_close(&copy.source);
    scrubber_close(&copy.scrubber);
    *unknown = copy.unknown_facts;
    return failed ? -1 : 0;
}
