/* The tables of a run file that hold its measurements. Their rows may come in any order. */
#include "analyze/read/run/run_tables.h"

#include <inttypes.h>

/* A day at a terabyte a second: beyond any real sample, and safe to add up. */
static const int64_t MAX_SAMPLE_NS = INT64_C(86400) * 1000 * 1000 * 1000;
static const int64_t MAX_SAMPLE_BYTES = INT64_C(86400) * 1000 * 1000 * 1000 * 1000;

struct flow_row {
    struct flow flow; /* first, and its id first: see find_by_id */
    size_t trial;
    const char *error; /* kept only for a flow into a GPU's memory */
    bool usable, moved_data;
};

/* Among items that start with their id and are sorted by it. Ids seldom have gaps. */
static size_t find_by_id(int64_t id, const void *items, size_t count, size_t size)
{
    size_t low = 0, high = count, at = (size_t)id - 1 < count ? (size_t)id - 1 : 0;
    for (; low < high; at = low + (high - low) / 2) {
        const int64_t found = *(const int64_t *)((const char *)items + at * size);
        if (found == id)
            return at;
        if (found < id)
            low = at + 1;
        else
            high = at;
    }
    return NO_INDEX;
}

/* Gives `index`, which is that of the row of `table` whose id stands in the column. */
static size_t require_row(struct row *row, int column, const char *table, size_t index)
{
    if (index == NO_INDEX)
        row_reject(row, "there is no %s %" PRId64, table, row_integer(row, column));
    return index;
}

size_t row_device(const struct loader *loader, struct row *row, int column)
{
    const size_t found = find_by_id(row_integer(row, column), loader->devices, loader->device_count,
                                    sizeof *loader->devices);
    return require_row(row, column, "device", found) == NO_INDEX ? NO_INDEX
                                                                 : loader->devices[found].index;
}

#define REPEATED_ID "its id is used twice or out of order"

static const char *const TRIAL_COLUMNS[] = {"id", "round", "started_ns", NULL};

static int visit_trial(void *context, struct row *row, struct error *error)
{
    struct run *run = ((struct loader *)context)->run;
    if (run_add_trial(run, row_integer(row, 1), error))
        return -1;
    struct trial *trial = &run->trials[run->trial_count - 1];
    trial->id = row_integer(row, 0);
    trial->started_ns = row_integer(row, 2);
    if (trial->started_ns < 0)
        row_reject(row, "started_ns is negative");
    if (run->trial_count > 1 && trial[-1].id >= trial->id)
        row_reject(row, REPEATED_ID);
    return 0;
}

static const char *const FLOW_COLUMNS[] = {"id",   "trial", "device", "op",         "node",
                                           "peer", "cpu",   "error",  "page_class", NULL};

static bool flow_is_known(const struct machine *machine, const struct flow *flow)
{
    if (flow->op == OP_COUNT || flow->device == NO_INDEX)
        return false;
    if (!op_is_driven_by(flow->op, machine->devices[flow->device].kind))
        return false;
    return !op_names_peer(flow->op) || (flow->peer != NO_INDEX && is_gpu(machine, flow->peer));
}

static void resolve_flow(const struct loader *loader, struct row *row, struct flow_row *entry)
{
    const struct run *run = loader->run;
    struct flow *flow = &entry->flow;
    entry->trial = require_row(
        row, 1, "trial",
        find_by_id(row_integer(row, 1), run->trials, run->trial_count, sizeof *run->trials));
    flow->device = row_device(loader, row, 2);
    if (!row_is_null(row, 4))
        flow->node =
            require_row(row, 4, "node", machine_find_node(&run->machine, row_small_number(row, 4)));
    if (!row_is_null(row, 8)) {
        const size_t class = (size_t)row_integer(row, 8);
        flow->page_class =
            require_row(row, 8, "page_class", class < run->page_class_count ? class : NO_INDEX);
    }
    const size_t peer = row_is_null(row, 5) ? NO_INDEX : row_device(loader, row, 5);
    flow->peer = flow->op != OP_COUNT && op_names_peer(flow->op) ? peer : NO_INDEX;
}

static int visit_flow(void *context, struct row *row, struct error *error)
{
    struct loader *loader = context;
    struct flow_row entry = {.flow = {.id = row_integer(row, 0),
                                      .op = op_from_name(row_text(row, 3)),
                                      .node = NO_INDEX,
                                      .page_class = NO_INDEX,
                                      .cpu = row_small_number(row, 6)}};
    if (loader->flow_count > 0 && loader->flows[loader->flow_count - 1].flow.id >= entry.flow.id)
        row_reject(row, REPEATED_ID);
    resolve_flow(loader, row, &entry);
    const bool known = flow_is_known(loader->machine, &entry.flow);
    entry.usable = known && row_is_null(row, 7);
    if (known && entry.flow.peer != NO_INDEX)
        entry.error = machine_keep_text(loader->machine, row_optional_text(row, 7));
    POOL_APPEND(loader->scratch, loader->flows, loader->flow_count, entry);
    return pool_check(loader->scratch, error);
}

static const char *const SAMPLE_COLUMNS[] = {"flow", "bytes", "ns", "start_ns", NULL};

static struct flow_row *find_sample_flow(struct loader *loader, struct row *row)
{
    const int64_t id = row_integer(row, 0);
    if (loader->latest_flow && loader->latest_flow->flow.id == id)
        return loader->latest_flow;
    const size_t found = find_by_id(id, loader->flows, loader->flow_count, sizeof *loader->flows);
    if (require_row(row, 0, "flow", found) == NO_INDEX)
        return NULL;
    struct flow_row *entry = &loader->flows[found];
    loader->interleaved |= entry->flow.sample_count > 0;
    entry->flow.first_sample = loader->run->sample_count;
    entry->flow.sample_count = 0;
    return loader->latest_flow = entry;
}

static int visit_sample(void *context, struct row *row, struct error *error)
{
    struct loader *loader = context;
    struct run *run = loader->run;
    struct flow_row *entry = find_sample_flow(loader, row);
    if (!entry)
        return 0;
    const struct sample sample = {row_integer(row, 1), row_integer(row, 2),
                                  row_is_null(row, 3) ? UNKNOWN : row_integer(row, 3)};
    if (sample.ns <= 0 || sample.ns > MAX_SAMPLE_NS || sample.bytes < 0 ||
        sample.bytes > MAX_SAMPLE_BYTES)
        return fail(error, "%" PRId64 " bytes in %" PRId64 " ns is impossible; delete that row",
                    sample.bytes, sample.ns);
    if (sample.start_ns < 0 && !row_is_null(row, 3))
        return fail(error, "start_ns is negative; write NULL when it is unknown");

    POOL_APPEND(&run->machine.pool, run->samples, run->sample_count, sample);
    entry->flow.sample_count++;
    entry->moved_data |=
        sample.bytes > 0 || (entry->flow.op < OP_COUNT && op_is_latency(entry->flow.op));
    return pool_check(&run->machine.pool, error);
}

static void keep_failed_flows(const struct loader *loader)
{
    struct run *run = loader->run;
    for (size_t i = 0; i < loader->flow_count; i++) {
        const struct flow_row *entry = &loader->flows[i];
        const struct flow *flow = &entry->flow;
        /* A flow between GPUs that has samples and an error has only failed to prove an overlap. */
        if (entry->error && *entry->error && (!entry->moved_data || op_is_gpudirect(flow->op)))
            POOL_APPEND(&run->machine.pool, run->failed_flows, run->failed_flow_count,
                        ((struct failed_flow){flow->op, flow->device, flow->peer, entry->error}));
    }
}

/* Puts each trial's flows side by side, and drops the trials that the schema says to ignore. */
static int keep_usable_trials(struct loader *loader, struct error *error)
{
    struct run *run = loader->run;
    bool *unusable = pool_alloc(loader->scratch, run->trial_count, sizeof *unusable);
    run->flows = pool_alloc(&run->machine.pool, loader->flow_count, sizeof *run->flows);
    if (!unusable || !run->flows)
        return fail_no_memory(error);
    for (size_t i = 0; i < loader->flow_count; i++) {
        const struct flow_row *entry = &loader->flows[i];
        run->trials[entry->trial].flow_count++;
        unusable[entry->trial] |= !entry->usable || !entry->moved_data;
    }
    for (size_t i = 0; i < run->trial_count; i++) {
        run->trials[i].first_flow = run->flow_count;
        run->flow_count += unusable[i] ? 0 : run->trials[i].flow_count;
        run->trials[i].flow_count = 0;
    }
    for (size_t i = 0; i < loader->flow_count; i++) {
        struct trial *trial = &run->trials[loader->flows[i].trial];
        if (!unusable[loader->flows[i].trial])
            run->flows[trial->first_flow + trial->flow_count++] = loader->flows[i].flow;
    }
    for (struct flow *flow = run->flows; flow < run->flows + run->flow_count; flow++)
        flow->value = flow_value(&run->samples[flow->first_sample], flow->sample_count, flow->op);
    size_t kept = 0;
    for (size_t i = 0; i < run->trial_count; i++)
        if (run->trials[i].flow_count > 0)
            run->trials[kept++] = run->trials[i];
    run->ignored_trial_count = run->trial_count - kept;
    run->trial_count = kept;
    return pool_check(&run->machine.pool, error);
}

int read_trial_tables(struct database *database, struct loader *loader, struct error *error)
{
    static const struct table_reader TABLES[] = {
        {"trial", TRIAL_COLUMNS, 3, "id", visit_trial},
        {"flow", FLOW_COLUMNS, 4, "id", visit_flow},
        {"sample", SAMPLE_COLUMNS, 3, NULL, visit_sample},
    };
    /* SQLite's sort is stable, so a flow's samples stay in the order taken. */
    static const struct table_reader BY_FLOW = {"sample", SAMPLE_COLUMNS, 3, "flow", visit_sample};
    if (database_read_tables(database, TABLES, COUNT_OF(TABLES), loader, error))
        return -1;
    if (loader->interleaved) {
        loader->run->sample_count = 0;
        loader->latest_flow = NULL;
        if (database_read_tables(database, &BY_FLOW, 1, loader, error))
            return -1;
    }
    keep_failed_flows(loader);
    return keep_usable_trials(loader, error);
}
