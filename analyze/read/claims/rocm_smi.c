/* The output of `rocm-smi --showtopo`, or of the options that print one of its sections. */
#include "analyze/read/claims/claim_links.h"
#include "analyze/read/claims/gpu_matrix.h"
#include "data/lib/id_set.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MAX_TITLE_DISTANCE = 3, /* blank lines and a code fence may stand between */
    MAX_GAP_LINES = 8,      /* between sections: a title, blank lines, a warning */
    XGMI_HOP_WEIGHT = 15,   /* partitions of one card have other weights, and are not relayed */
    MAX_NUMA_GAP = 3,       /* errors may stand for a GPU's two lines */
};

enum section {
    HOPS,
    LINK_TYPES,
    ACCESS,
    WEIGHTS, /* applied last, since it corrects the others */
    NUMA_NODES,
    NO_SECTION,
};

struct showtopo {
    struct gpu_matrix matrices[NUMA_NODES];
    struct id_set gpus;
    int nodes[MAX_DEVICES], affinities[MAX_DEVICES]; /* by a GPU's number */
};

struct numa_line {
    unsigned long gpu;
    long node;
    bool is_affinity;
};

static const char *lower_line(const char *line, char plain[PLAIN_LINE_SIZE])
{
    plain_line(line, plain);
    for (char *at = plain; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return plain;
}

/* "GPU[0] : (Topology) Numa Node: 1", and "GPU 0 : ..." in some releases. */
static bool parse_numa(const char *line, struct numa_line *numa)
{
    char plain[PLAIN_LINE_SIZE], *end;
    const char *gpu = strstr(line, "GPU") ? strstr(lower_line(line, plain), "gpu") : NULL;
    if (!gpu || !strstr(gpu, "(topology) numa "))
        return false;
    gpu += strlen("gpu");
    gpu += strspn(gpu, "[ ");
    const char *value = strrchr(gpu, ':');
    if (!isdigit((unsigned char)*gpu) || !value)
        return false;
    numa->gpu = strtoul(gpu, NULL, 10);
    numa->node = strtol(value + 1, &end, 10);
    numa->is_affinity = strstr(gpu, "affinity") != NULL;
    return end > value + 1;
}

static enum section titled_section(const struct text *text, size_t header)
{
    static const char *const titles[] = {"hops between", "link type between",
                                         "accessibility between", "weight between"};
    char plain[PLAIN_LINE_SIZE];
    for (size_t back = 1; back <= MAX_TITLE_DISTANCE && back <= header; back++) {
        lower_line(text->lines[header - back], plain);
        for (enum section section = HOPS; section < NUMA_NODES; section++)
            if (strstr(plain, titles[section]))
                return section;
    }
    return NO_SECTION;
}

static enum section section_at(const struct text *text, size_t line, size_t *end)
{
    struct numa_line numa;
    struct smi_words row;
    *end = line + 1;
    if (parse_numa(text->lines[line], &numa)) {
        for (size_t next = *end; next < text->line_count && next <= *end + MAX_NUMA_GAP; next++) {
            const struct numa_line last = numa;
            if (!parse_numa(text->lines[next], &numa))
                continue;
            if (numa.gpu < last.gpu || (numa.gpu == last.gpu && !numa.is_affinity))
                break;
            *end = next + 1;
        }
        return NUMA_NODES;
    }
    if (gpu_matrix_at(text, line, &row) == 0) { /* a damaged one must not be passed over */
        const bool is_titled = line > 0 && strstr(text->lines[line - 1], "two GPUs =");
        return is_titled && strstr(text->lines[line], "GPU0") ? titled_section(text, line)
                                                              : NO_SECTION;
    }
    *end = gpu_matrix_end(text, line);
    const char *cell = row.items[row.count - 1];
    if (strcmp(row.items[1], "0") == 0 && (!strcasecmp(cell, "XGMI") || !strcasecmp(cell, "PCIE")))
        return LINK_TYPES;
    return titled_section(text, line);
}

/* Gives the sections of the output that starts at `from` or later, a bit each. */
static uint64_t find_sections(const struct text *text, size_t from, struct text_span *span)
{
    uint64_t seen = 0;
    for (size_t line = from, end; line < text->line_count; line++) {
        if (seen && (line > span->end_line + MAX_GAP_LINES || strstr(text->lines[line], "ROCm S")))
            break;
        const enum section section = section_at(text, line, &end);
        if (section == NO_SECTION)
            continue;
        if (seen >> section & 1)
            break;
        *span = (struct text_span){seen ? span->first_line : line, end, 0};
        seen |= UINT64_C(1) << section;
        line = end - 1;
    }
    return seen;
}

static bool find_showtopo(const struct text *text, size_t from, struct text_span *span)
{
    return find_sections(text, from, span) != 0;
}

static void describe_showtopo(const struct reading *reading, struct text_contents *contents)
{
    struct text_span span = reading->span;
    struct smi_words row;
    contents->joins = true;
    contents->gpu_count = gpu_matrix_at(reading->text, span.first_line, &row);
    contents->tests = find_sections(reading->text, span.first_line, &span);
}

static int list_gpu(struct showtopo *topo, unsigned long number, size_t line, struct error *error)
{
    if (number >= MAX_DEVICES)
        return fail(error, "line %zu: more than %d GPUs; give one machine at a time", line,
                    MAX_DEVICES);
    id_set_add(&topo->gpus, (int)number);
    return 0;
}

static int read_section(struct showtopo *topo, const struct reading *reading, size_t line)
{
    const struct text *text = reading->text;
    struct numa_line numa;
    if (parse_numa(text->lines[line], &numa)) {
        if (list_gpu(topo, numa.gpu, text->numbers[line], reading->error))
            return -1;
        const bool is_known = numa.node >= 0 && numa.node < ID_SET_LIMIT; /* -1, also unsigned */
        (numa.is_affinity ? topo->affinities : topo->nodes)[numa.gpu] =
            is_known ? (int)numa.node : UNKNOWN;
        return 0;
    }
    size_t end;
    const enum section section = section_at(text, line, &end);
    if (section >= NUMA_NODES)
        return 0;
    struct gpu_matrix *matrix = &topo->matrices[section];
    if (gpu_matrix_read(matrix, reading, line))
        return -1;
    for (size_t i = 0; i < matrix->count; i++)
        if (list_gpu(topo, strtoul(matrix->names[i] + strlen("GPU"), NULL, 10), matrix->line,
                     reading->error))
            return -1;
    return 0;
}

/* The affinity is the kernel's number. The node is the driver's, and is given on every machine. */
static int add_gpus(const struct showtopo *topo, struct claim *claim, struct error *error)
{
    struct machine *machine = &claim->machine;
    struct id_set nodes = {0};
    FOR_EACH_ID (i, &topo->gpus) {
        struct device *gpu =
            machine_add_device(machine, DEVICE_GPU, pool_printf(&machine->pool, "GPU%d", i), error);
        if (!gpu)
            return -1;
        gpu->pci_vendor = "0x1002";
        gpu->claimed_node = topo->affinities[i] != UNKNOWN ? topo->affinities[i] : topo->nodes[i];
        id_set_add(&nodes, gpu->claimed_node);
    }
    FOR_EACH_ID (id, &nodes)
        if (!machine_add_node(machine, id, error))
            return -1;
    return claim_init_tables(claim, error);
}

/* One hop means xGMI, also where it is relayed by other GPUs. */
static bool read_cell(struct claimed_pair *pair, int section, const char *cell)
{
    if (strcmp(cell, "N/A") == 0 || strcmp(cell, "XXXX") == 0)
        return true;
    if (section == WEIGHTS) {
        const long weight = strtol(cell, NULL, 10);
        if (pair->link == LINK_XGMI && weight > XGMI_HOP_WEIGHT && weight % XGMI_HOP_WEIGHT == 0) {
            pair->link = LINK_NONE;
            pair->relayed = true;
        }
        return true;
    }
    if (section == ACCESS) {
        const bool granted = strcasecmp(cell, "True") == 0;
        if (pair->access != PEER_ACCESS_DENIED)
            pair->access = granted ? PEER_ACCESS_GRANTED : PEER_ACCESS_DENIED;
        return granted || strcasecmp(cell, "False") == 0;
    }
    const bool is_xgmi = strcasecmp(cell, section == HOPS ? "1" : "XGMI") == 0;
    pair->link = is_xgmi ? LINK_XGMI : LINK_NONE;
    pair->link_stated = true;
    return is_xgmi || (section == HOPS ? smi_is_number(cell) : strcasecmp(cell, "PCIE") == 0);
}

/* It shows no switch, so only GPUs on different nodes are known to be apart. */
static void separate_nodes(struct claim *claim)
{
    const struct device *gpus = claim->machine.devices;
    for (size_t a = 0; a < claim->machine.device_count; a++)
        for (size_t b = 0; b < a; b++)
            if (gpus[a].claimed_node != gpus[b].claimed_node && gpus[a].claimed_node != UNKNOWN &&
                gpus[b].claimed_node != UNKNOWN)
                claim_derive_path(claim, a, b, false);
}

/* Such lines may stand behind the span, which ends with the last that can be read. */
static void note_unread_nodes(const struct text *text, struct text_span span, struct claim *claim)
{
    struct numa_line numa;
    for (size_t i = span.first_line; i < span.end_line + MAX_GAP_LINES && i < text->line_count;
         i++) {
        if (strstr(text->lines[i], "(Topology)") && !strstr(text->lines[i], "N/A") &&
            !parse_numa(text->lines[i], &numa)) {
            claim_add_note(claim, CLAIM_DAMAGE,
                           "line %zu: this line is cut short or wrapped, so its NUMA node is left "
                           "out; copy it again",
                           text->numbers[i]);
            return;
        }
    }
}

static int read_showtopo(const struct reading *reading, struct claim *claim)
{
    struct error *error = reading->error;
    struct showtopo topo = {0};
    claim->format = CLAIM_ROCM_SMI;
    for (size_t i = 0; i < MAX_DEVICES; i++)
        topo.nodes[i] = topo.affinities[i] = UNKNOWN;
    for (size_t line = reading->span.first_line; line < reading->span.end_line; line++)
        if (read_section(&topo, reading, line))
            return -1;
    if (add_gpus(&topo, claim, error))
        return -1;
    note_unread_nodes(reading->text, reading->span, claim);
    for (enum section section = HOPS; section < NUMA_NODES; section++)
        if (gpu_matrix_apply(&topo.matrices[section], read_cell, (int)section, claim, error))
            return -1;
    separate_nodes(claim);
    claim->fabric = claim_fabric_of_pairs(claim);
    return claim_finish(claim, error);
}

/* Its matrices start as nvidia-smi's do. */
static const struct landmark LANDMARKS[] = {{"GPU[0]", "Numa Node"}, {0}};
static const char *const FAILURES[] = {"Driver not initialized", "Unable to load the rocm_smi",
                                       "Cannot read Link", "Cannot read Numa", NULL};

const struct text_reader rocm_smi_reader = {.name = "rocm-smi --showtopo",
                                            .landmarks = LANDMARKS,
                                            .failures = FAILURES,
                                            .find = find_showtopo,
                                            .describe = describe_showtopo,
                                            .read_claim = read_showtopo};
