#include "analyze/read/tools/nvbandwidth.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const nvbandwidth_failures[] = {" in expression ", "Invalid value when checking",
                                            "ERROR: Testcase", "NVML_ERROR", NULL};

bool nvbandwidth_find_case(struct nvbandwidth_case *found, const char *name)
{
    static const char *const names[NVB_TEST_COUNT][NVB_ENGINE_COUNT] = {
        [NVB_HOST_TO_DEVICE] = {"host_to_device_memcpy_ce", "host_to_device_memcpy_sm"},
        [NVB_DEVICE_TO_HOST] = {"device_to_host_memcpy_ce", "device_to_host_memcpy_sm"},
        [NVB_HOST_TO_ALL] = {"host_to_all_memcpy_ce", "host_to_all_memcpy_sm"},
        [NVB_ALL_TO_HOST] = {"all_to_host_memcpy_ce", "all_to_host_memcpy_sm"},
        [NVB_TWO_WAY_TO_DEVICE] = {"host_to_device_bidirectional_memcpy_ce",
                                   "host_to_device_bidirectional_memcpy_sm"},
        [NVB_TWO_WAY_TO_HOST] = {"device_to_host_bidirectional_memcpy_ce",
                                 "device_to_host_bidirectional_memcpy_sm"},
        [NVB_PEER_WRITE] = {"device_to_device_memcpy_write_ce", "device_to_device_memcpy_write_sm"},
        [NVB_PEER_READ] = {"device_to_device_memcpy_read_ce", "device_to_device_memcpy_read_sm"},
        [NVB_TWO_WAY_WRITE] = {"device_to_device_bidirectional_memcpy_write_ce"},
        [NVB_TWO_WAY_READ] = {"device_to_device_bidirectional_memcpy_read_ce"},
        [NVB_ONE_TO_ALL] = {"one_to_all_write_ce", "one_to_all_write_sm"},
        [NVB_LOCAL_COPY] = {"device_local_copy"},
    };
    for (enum nvbandwidth_test test = 0; test < NVB_TEST_COUNT; test++) {
        const bool is_square = test >= NVB_PEER_WRITE && test <= NVB_TWO_WAY_READ;
        for (enum nvbandwidth_engine engine = 0; engine < NVB_ENGINE_COUNT; engine++) {
            *found =
                (struct nvbandwidth_case){engine, test, is_square ? TABLE_SQUARE : TABLE_ONE_ROW};
            if (names[test][engine] && strcmp(name, names[test][engine]) == 0)
                return true;
        }
    }
    return false;
}

uint64_t nvbandwidth_case_bit(const char *name)
{
    struct nvbandwidth_case test;
    const bool is_known = nvbandwidth_find_case(&test, name);
    return is_known ? UINT64_C(1) << (test.engine * NVB_TEST_COUNT + test.test) : 0;
}

/* What follows the number of a listed GPU, or NULL. */
static const char *behind_number(const char *entry)
{
    const size_t digits = entry ? strspn(entry, DIGITS) : 0;
    return digits > 0 && starts_with(entry + digits, ": ") ? entry + digits + 2 : NULL;
}

static const char *copy_host(const char *model, struct pool *pool)
{
    const char *host = strstr(model, ": (");
    return host ? pool_printf(pool, "%.*s", (int)strcspn(host + 3, ")"), host + 3) : NULL;
}

void nvbandwidth_describe_gpu(struct text_contents *contents, const char *entry, struct pool *pool)
{
    if (!behind_number(entry))
        return;
    contents->gpu_list = text_digest(contents->gpu_list, entry, strlen(entry));
    if (!contents->host)
        contents->host = copy_host(behind_number(entry), pool);
}

/* " (00000000:18:00)", which lacks the function. Returns where it starts, or NULL. */
static const char *find_bus_id(const char *text, struct bus_id *bus_id)
{
    for (const char *at = text; (at = strstr(at, " (")); at++) {
        char address[BUS_ID_SIZE];
        const size_t length = strspn(at + 2, "0123456789abcdefABCDEF:");
        if (at[2 + length] != ')' || length + sizeof ".0" > sizeof address)
            continue;
        (void)snprintf(address, sizeof address, "%.*s.0", (int)length, at + 2);
        if (bus_id_parse(bus_id, address))
            return at;
    }
    return NULL;
}

int nvbandwidth_list_gpu(struct nvbandwidth *results, size_t line, const char *entry)
{
    const char *model = behind_number(entry);
    if (!model)
        return 0;
    const char *host = strstr(model, ": (");
    if (!results->host)
        results->host = copy_host(model, results->import.reading->scratch);
    struct bus_id bus_id;
    const char *address = find_bus_id(model, &bus_id);
    const char *model_end = address ? address : host ? host : model + strlen(model);
    return import_list_gpu(&results->import, line, strtoul(entry, NULL, 10), model,
                           (size_t)(model_end - model), address ? &bus_id : NULL);
}

int nvbandwidth_add_table(struct nvbandwidth *results, const struct nvbandwidth_case *test,
                          struct table table, bool is_total)
{
    const bool is_two_way = test->test == NVB_TWO_WAY_WRITE || test->test == NVB_TWO_WAY_READ;
    for (size_t i = 0; is_total && is_two_way && i < table.row_count * table.column_count; i++)
        table.cells[i] /= 2;
    results->tables[test->engine][test->test] = table;
    return import_count_gpus(&results->import, &table);
}

void nvbandwidth_add_waiver(struct nvbandwidth *results, const char *name, const char *reason)
{
    struct nvbandwidth_case test;
    if (nvbandwidth_find_case(&test, name) && test.shape == TABLE_SQUARE &&
        (!*reason || strstr(reason, "no accessible peer")))
        results->peers_waived = true;
}

/* Kernels copy at other rates than copy engines, so tests that are compared use just one. */
static const struct table *tables_for(const struct nvbandwidth *results,
                                      enum nvbandwidth_test first, enum nvbandwidth_test last)
{
    for (size_t test = first; test <= last; test++)
        if (results->tables[NVB_COPY_ENGINE][test].row_count > 0)
            return results->tables[NVB_COPY_ENGINE];
    return results->tables[NVB_KERNEL];
}

static void add_solos(struct run *run, const struct table *table, enum op op)
{
    for (size_t gpu = 0; gpu < run->machine.device_count; gpu++)
        import_add_solo(run, op, gpu, op == OP_PEER ? gpu : NO_INDEX, table_cell(table, 0, gpu));
}

/* From a table of one row. */
static struct transfer host_copy(const struct table *table, enum op op, size_t gpu)
{
    return (struct transfer){op, gpu, NO_INDEX, NO_INDEX, table_cell(table, 0, gpu)};
}

/* The tool times each GPU in turn while all the others copy, which amounts to one crowd. */
static void add_crowd(struct run *run, const struct table *table, enum op op)
{
    struct transfer flows[MAX_DEVICES];
    const size_t count = run->machine.device_count;
    for (size_t gpu = 0; gpu < count; gpu++) {
        flows[gpu] = host_copy(table, op, gpu);
        if (!import_is_rate(flows[gpu].gb_per_s))
            return;
    }
    if (count > 1)
        import_add_trial(run, 0, flows, count);
}

/* Each test times the direction that it is named for, while the other only makes load. */
static void add_two_way(struct run *run, const struct table *tables)
{
    for (size_t gpu = 0; gpu < run->machine.device_count; gpu++) {
        const struct transfer flows[] = {host_copy(&tables[NVB_TWO_WAY_TO_DEVICE], OP_H2D, gpu),
                                         host_copy(&tables[NVB_TWO_WAY_TO_HOST], OP_D2H, gpu)};
        import_add_trial(run, 0, flows, COUNT_OF(flows));
    }
}

/* Whatever the arrows in the titles say, a row's GPU writes to the column's, or reads from it. */
static double one_way_rate(const struct table *tables, size_t from, size_t to)
{
    const double written = table_cell(&tables[NVB_PEER_WRITE], from, to);
    return isnan(written) ? table_cell(&tables[NVB_PEER_READ], to, from) : written;
}

static void add_pair(const struct nvbandwidth *results, const struct table *tables, size_t from,
                     size_t to)
{
    struct run *run = results->import.run;
    const double two_way = fmax(table_cell(&tables[NVB_TWO_WAY_WRITE], from, to),
                                table_cell(&tables[NVB_TWO_WAY_READ], from, to));
    bool was_tried = results->peers_waived, accessible = false;
    for (size_t test = NVB_PEER_WRITE; test <= NVB_TWO_WAY_READ; test++) {
        was_tried |= from < tables[test].row_count;
        accessible |= !isnan(table_cell(&tables[test], from, to));
    }
    if (was_tried)
        import_add_access(run,
                          (struct peer_access){from, to, accessible, .native_atomics = UNKNOWN});
    import_add_solo(run, OP_PEER, from, to, one_way_rate(tables, from, to));
    import_add_exchange(run, OP_PEER, from, to, two_way);
}

/* Only the total is printed, so it is spread evenly over the peers. */
static void add_fan_out(struct run *run, const struct table *tables, size_t from)
{
    struct transfer flows[MAX_DEVICES];
    size_t count = 0;
    for (size_t to = 0; to < run->machine.device_count; to++)
        if (to != from && import_is_rate(one_way_rate(tables, from, to)))
            flows[count++] = (struct transfer){OP_PEER, from, NO_INDEX, to, 0};
    for (size_t i = 0; i < count; i++)
        flows[i].gb_per_s = table_cell(&tables[NVB_ONE_TO_ALL], 0, from) / (double)count;
    if (count > 1)
        import_add_trial(run, 0, flows, count);
}

int nvbandwidth_finish(struct nvbandwidth *results)
{
    struct run *run = results->import.run;
    const struct table *host = tables_for(results, NVB_HOST_TO_DEVICE, NVB_ALL_TO_HOST);
    const struct table *peer = tables_for(results, NVB_PEER_WRITE, NVB_TWO_WAY_READ);
    if (import_add_machine(&results->import, "nvbandwidth"))
        return -1;
    if (results->host)
        import_set_fact(&run->machine, "host", results->host);
    if (results->note)
        import_add_note(&run->machine, results->note);
    add_solos(run, &host[NVB_HOST_TO_DEVICE], OP_H2D);
    add_solos(run, &host[NVB_DEVICE_TO_HOST], OP_D2H);
    add_crowd(run, &host[NVB_HOST_TO_ALL], OP_H2D);
    add_crowd(run, &host[NVB_ALL_TO_HOST], OP_D2H);
    add_two_way(run, tables_for(results, NVB_TWO_WAY_TO_DEVICE, NVB_TWO_WAY_TO_HOST));
    for (size_t from = 0; from < run->machine.device_count; from++) {
        for (size_t to = 0; to < run->machine.device_count; to++)
            if (from != to)
                add_pair(results, peer, from, to);
        add_fan_out(run, peer, from);
    }
    add_solos(run, &results->tables[NVB_COPY_ENGINE][NVB_LOCAL_COPY], OP_PEER);
    if (run->trial_count > 0)
        return 0;
    return fail(results->import.reading->error, "line %zu: %s",
                reading_line(results->import.reading),
                results->multinode ? "this is nvbandwidth's multi-node output, whose GPUs are on "
                                     "several hosts; run it on one host, without mpirun"
                : results->peers_waived
                    ? "nvbandwidth waived its test, as no two GPUs have peer access; run it "
                      "without -t for their rates to the host"
                    : "this output of nvbandwidth holds no finished test that can be "
                      "used; run it without -t, and copy all that it prints");
}
