/* The matrices of rocm-bandwidth-test. Its devices are the NUMA nodes, and then the GPUs. */
#include "analyze/read/tools/titled_matrices.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#define TOOL "rocm-bandwidth-test"

enum title {
    ACCESS,
    DISTANCE,
    ONE_WAY,
    TWO_WAY,
    MATRIX_COUNT,
};

enum {
    RATE_TITLES = 1 << ONE_WAY | 1 << TWO_WAY,
    XGMI_HOP_DISTANCE = 15,  /* the driver's weights */
    PCIE_DISTANCE = 40,      /* to the CPU and on, at least */
    AMBIGUOUS_DISTANCE = 60, /* four xGMI hops, or three PCIe segments */
};

struct rocm_bandwidth {
    struct import import; /* lists the nodes too, until they are counted */
    struct table matrices[MATRIX_COUNT];
    size_t node_count;
};

/* Releases spell it "Bdirectional", and say "peak" or "average". */
static size_t title_of(const char *plain)
{
    if (strstr(plain, "Device Access"))
        return ACCESS;
    if (strstr(plain, "Numa Distance"))
        return DISTANCE;
    if (!strstr(plain, "directional") || !strstr(plain, " bandwidth GB/s"))
        return NO_INDEX;
    return strstr(plain, "Unidirectional") ? ONE_WAY : TWO_WAY;
}

/* What follows "Device: 2," or NULL. */
static const char *device_line(const char *plain, unsigned long *index)
{
    static const char lead[] = "Device: ";
    char *end;
    if (!starts_with(plain, lead) || strspn(plain + strlen(lead), DIGITS) == 0 ||
        strstr(plain, "pciBusID"))
        return NULL;
    *index = strtoul(plain + strlen(lead), &end, 10);
    return *end == ',' ? end + strspn(end, ", ") : NULL;
}

static bool starts_output(const char *plain)
{
    unsigned long index;
    return device_line(plain, &index) && index == 0;
}

static const char *const KEYWORDS[] = {"Device", "directional", NULL};
static const struct matrix_format FORMAT = {.keywords = KEYWORDS,
                                            .title_of = title_of,
                                            .title_count = MATRIX_COUNT,
                                            .rate_titles = RATE_TITLES,
                                            .starts_output = starts_output};

static bool find_output(const struct text *text, size_t from, struct text_span *span)
{
    return titled_matrices_find(&FORMAT, text, from, span);
}

static void describe_output(const struct reading *reading, struct text_contents *contents)
{
    const struct text *text = reading->text;
    char plain[PLAIN_LINE_SIZE];
    for (size_t i = reading->span.first_line, title; i < reading->span.end_line; i++) {
        unsigned long index;
        const size_t header = titled_matrix_at(&FORMAT, text, i, &title);
        if (header != NO_INDEX) {
            contents->gpu_count = table_width(text->lines[header]);
            contents->tests |= RATE_TITLES & 1U << title;
        }
        if (device_line(plain_line(text->lines[i], plain), &index))
            contents->gpu_list = text_digest(contents->gpu_list, plain, strlen(plain));
    }
    contents->joins = true;
}

/* "AMD Instinct MI100, GPU-0123456789abcdef, 23:0.0". A node has only its CPU's name. Returns
 * whether the line lists a device without a bus id. */
static bool read_device(struct import *import, const char *plain)
{
    unsigned long index;
    const char *model = device_line(plain, &index);
    if (!model || index >= MAX_DEVICES)
        return false;
    struct listed_gpu *device = &import->gpus[index];
    const char *last = model + strlen(model);
    while (last > model && !strchr(", ", last[-1]))
        last--;
    device->model =
        *model ? pool_printf(import->reading->scratch, "%.*s", (int)strcspn(model, ","), model)
               : NULL;
    char *end;
    const unsigned long bus = strtoul(last, &end, 16);
    const unsigned long slot = *end == ':' ? strtoul(end + 1, &end, 16) : ULONG_MAX;
    device->has_bus_id = bus <= UINT8_MAX && slot < SLOTS_PER_BUS && *end == '.' && end[1];
    if (device->has_bus_id)
        device->bus_id =
            (struct bus_id){0, (uint8_t)bus, (uint8_t)slot,
                            (uint8_t)(strtoul(end + 1, NULL, 16) % FUNCTIONS_PER_SLOT)};
    return !device->has_bus_id;
}

/* Only GPUs have bus ids, if those are listed at all; and nothing is copied between two nodes. */
static size_t count_nodes(const struct rocm_bandwidth *test, size_t device_count)
{
    size_t count = 0;
    while (count < device_count && !test->import.gpus[count].has_bus_id &&
           !import_is_rate(fmax(table_cell(&test->matrices[ONE_WAY], 0, count),
                                table_cell(&test->matrices[TWO_WAY], 0, count))))
        count++;
    return count;
}

/* The node that the driver's distances put nearest, or UNKNOWN. */
static int claimed_node(const struct rocm_bandwidth *test, size_t device)
{
    double least = INFINITY;
    int nearest = UNKNOWN;
    for (size_t node = 0; node < test->node_count; node++) {
        const double distance = table_cell(&test->matrices[DISTANCE], device, node);
        if (distance <= least)
            nearest = distance < least ? (int)node : UNKNOWN;
        least = fmin(least, distance);
    }
    return nearest;
}

/* The tool leaves the PCI domain out. Where that alone tells GPUs apart, the rest names none. */
static bool needs_domains(const struct listed_gpu *gpus, size_t count)
{
    for (size_t a = 0; a < count; a++) {
        if (gpus[a].has_bus_id && bus_id_compare(&gpus[a].bus_id, &(struct bus_id){0}) == 0)
            return true;
        for (size_t b = 0; gpus[a].has_bus_id && b < a; b++)
            if (bus_id_compare(&gpus[a].bus_id, &gpus[b].bus_id) == 0)
                return true;
    }
    return false;
}

static int add_machine(struct rocm_bandwidth *test)
{
    struct import *import = &test->import;
    struct machine *machine = &import->run->machine;
    const size_t nodes = test->node_count = count_nodes(test, import->gpu_count);
    import->gpu_count -= nodes;
    memmove(import->gpus, import->gpus + nodes, import->gpu_count * sizeof *import->gpus);
    const bool whole_ids = !needs_domains(import->gpus, import->gpu_count);
    for (size_t i = 0; i < import->gpu_count; i++)
        import->gpus[i].has_bus_id &= whole_ids;
    import_set_fact(machine, "gpu_runtime", "hip");
    if (import_add_machine(import, TOOL))
        return -1;
    for (size_t node = 0; node < nodes; node++)
        if (!machine_add_node(machine, (int)node, import->reading->error))
            return -1;
    for (size_t i = 0; i < import->gpu_count; i++)
        machine->devices[i].claimed_node = claimed_node(test, nodes + i);
    return 0;
}

static void add_host_copies(const struct rocm_bandwidth *test, size_t gpu, size_t node)
{
    const size_t own = test->node_count + gpu;
    const double h2d = table_cell(&test->matrices[ONE_WAY], node, own);
    const double d2h = table_cell(&test->matrices[ONE_WAY], own, node);
    import_add_trial(test->import.run, 0, &(struct transfer){OP_H2D, gpu, node, NO_INDEX, h2d}, 1);
    import_add_trial(test->import.run, 0, &(struct transfer){OP_D2H, gpu, node, NO_INDEX, d2h}, 1);
}

/* Whether the driver joins them by xGMI, which is also when it offers native atomics. */
static int is_xgmi(double distance)
{
    if (!(distance > 0) || distance == AMBIGUOUS_DISTANCE)
        return UNKNOWN;
    return fmod(distance, XGMI_HOP_DISTANCE) == 0 ? 1 : distance >= PCIE_DISTANCE ? 0 : UNKNOWN;
}

static void add_pair(const struct rocm_bandwidth *test, size_t from, size_t to)
{
    struct run *run = test->import.run;
    const size_t row = test->node_count + from, column = test->node_count + to;
    const double one_way = table_cell(&test->matrices[ONE_WAY], row, column);
    /* The diagonal counts each byte twice, read and written. */
    import_add_solo(run, OP_PEER, from, to, from == to ? one_way / 2 : one_way);
    const double access = table_cell(&test->matrices[ACCESS], row, column);
    const double distance = table_cell(&test->matrices[DISTANCE], row, column);
    const bool relayed = is_xgmi(distance) == 1 && distance > XGMI_HOP_DISTANCE;
    const struct peer_access answer = {from, to, access > 0 || import_is_rate(one_way),
                                       relayed ? 0 : is_xgmi(distance), .relayed = relayed};
    if (from != to && (!isnan(access) || row < test->matrices[ONE_WAY].row_count))
        import_add_access(run, answer);
    /* Each pair is timed once, and printed on both sides of the diagonal. */
    if (from < to)
        import_add_exchange(run, OP_PEER, from, to,
                            table_cell(&test->matrices[TWO_WAY], row, column) / 2);
}

static int read_output(const struct reading *reading, struct run *run)
{
    struct rocm_bandwidth test = {.import = {.reading = reading, .run = run}};
    char plain[PLAIN_LINE_SIZE];
    for (size_t i = reading->span.first_line; i < reading->span.end_line; i++)
        if (read_device(&test.import, plain_line(reading->text->lines[i], plain)))
            (void)read_device(&test.import, plain_device_line(reading->text, i, plain));
    if (titled_matrices_read(&FORMAT, test.matrices, &test.import) || add_machine(&test))
        return -1;
    for (size_t gpu = 0; gpu < test.import.gpu_count; gpu++) {
        for (size_t node = 0; node < test.node_count; node++)
            add_host_copies(&test, gpu, node);
        for (size_t peer = 0; peer < test.import.gpu_count; peer++)
            add_pair(&test, gpu, peer);
    }
    if (run->trial_count == 0)
        return fail(reading->error,
                    "line %zu: this output of " TOOL " has no one-way rate of a GPU; run it "
                    "without options, and copy all that it prints",
                    reading_line(reading));
    return 0;
}

static const struct landmark LANDMARKS[] = {{"RocmBandwidthTest Version", NULL},
                                            {"Inter-Device Access", NULL},
                                            {"Unidirectional copy", NULL},
                                            {0}};
static const char *const FAILURES[] = {"HSA Error", "HSA_STATUS_ERROR", "Memory access fault",
                                       "cannot ACCESS", NULL};

const struct text_reader rocm_bandwidth_reader = {.name = TOOL,
                                                  .landmarks = LANDMARKS,
                                                  .failures = FAILURES,
                                                  .find = find_output,
                                                  .describe = describe_output,
                                                  .read_run = read_output};
