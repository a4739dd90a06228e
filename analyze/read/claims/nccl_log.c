/* The tree that NCCL and RCCL log under NCCL_DEBUG_SUBSYS=GRAPH. */
#include "analyze/read/claims/claim_links.h"
#include "analyze/read/claims/claim_tree.h"
#include "analyze/read/claims/nccl_log_lines.h"

#include <limits.h>
#include <math.h>

enum {
    MAX_DEPTH = 64,   /* real trees have up to five switches in a row */
    NO_PCI_ID = 0x10, /* a NIC that is no PCI device is numbered from 0 instead */
    CPU_CODES = 3,    /* of architectures, and of x86 vendors */
    ARCH_X86 = 1,
};

/* NCCL counts 24 GB/s for Gen4 x16, which carries 31.5 on the wire. */
static const double WIRE_PER_NCCL_RATE = 31.5 / 24;
/* What releases of NCCL count for one NVLink. Where two fit, the earlier is the likelier. */
static const double NVLINK_RATES[] = {20.6, 40.1, 22, 21, 20, 18, 12, 40};
static const double MBIT_PER_GB = 8000;

struct builder {
    struct claim_tree tree;
    const struct reading *reading;
    struct graph_line *lines; /* of one host */
    size_t count;
    struct tree_device place; /* the CPU of the lines being read */
    struct {
        size_t indent, bridge;
    } open[MAX_DEPTH]; /* the switches above the line being read */
    size_t depth;
};

/* NCCL reads "0000:68:00.0" as one hexadecimal number. */
static struct bus_id bus_id_of(uint64_t id)
{
    return (struct bus_id){(uint32_t)(id >> 20), (uint8_t)(id >> 12), (uint8_t)(id >> 4 & 0x1f),
                           (uint8_t)(id & 0x7)};
}

/* NCCL's codes count from 1. */
static const char *name_of_code(const char *const names[CPU_CODES], long code)
{
    return code >= 1 && code <= CPU_CODES ? names[code - 1] : NULL;
}

/* A machine that shows no NUMA has node -1, in hex. */
static int read_cpu(struct builder *builder, const struct graph_line *line)
{
    static const char *const architectures[] = {"x86_64", "ppc64", "arm64"};
    static const char *const vendors[] = {"GenuineIntel", "AuthenticAMD", "CentaurHauls"};
    struct claim *claim = builder->tree.claim;
    const int id = line->id <= INT16_MAX ? (int)line->id : UNKNOWN;
    builder->place = (struct tree_device){.cpu = line, .node = id, .link_width = UNKNOWN};
    builder->depth = 0;
    if (id != UNKNOWN && !machine_add_node(&claim->machine, id, builder->tree.error))
        return fail_within(builder->tree.error, "line %zu: ", line->number);
    claim_add_fact(claim, "cpu_arch", name_of_code(architectures, line->details[0]));
    if (line->details[0] == ARCH_X86)
        claim_add_fact(claim, "cpu_vendor", name_of_code(vendors, line->details[1]));
    return 0;
}

static int read_switch(struct builder *builder, const struct graph_line *line,
                       const struct tree_device *link)
{
    const char *bus_id = spell_bus_id(&link->id, builder->reading->scratch);
    if (builder->depth == MAX_DEPTH)
        return fail(builder->tree.error,
                    "line %zu: switches nest more than %d deep; copy the log again", line->number,
                    MAX_DEPTH);
    const struct claimed_switch bridge = {
        bus_id, link->link_speed, link->link_width, link->bridge, {0}};
    const size_t index = claim_add_switch(builder->tree.claim, bridge, builder->tree.error);
    if (index == NO_INDEX)
        return fail_within(builder->tree.error, "line %zu: ", line->number);
    builder->open[builder->depth].indent = line->indent;
    builder->open[builder->depth++].bridge = index;
    return 0;
}

/* A NIC's ports follow its own line. */
static int read_ports(struct builder *builder, struct tree_device port)
{
    for (const struct graph_line *line = (const struct graph_line *)port.source + 1;
         line < builder->lines + builder->count && line->node == GRAPH_PORT; line++, port.port++) {
        port.verbs_name = NULL;
        port.gpudirect = graph_find_hca(builder->reading, line->id, &port.verbs_name);
        port.port_mbit_per_s = (int)fmin(round(line->rate * MBIT_PER_GB), INT_MAX);
        if (claim_tree_add(&builder->tree, &port))
            return -1;
    }
    return port.port > 0 ? 0 : claim_tree_add(&builder->tree, &port);
}

static int read_pci(struct builder *builder, const struct graph_line *line)
{
    while (builder->depth > 0 && builder->open[builder->depth - 1].indent >= line->indent)
        builder->depth--;
    struct tree_device device = builder->place;
    device.kind = line->node == GRAPH_GPU ? DEVICE_GPU : DEVICE_NIC;
    device.line = line->number;
    device.has_bus_id = line->node == GRAPH_GPU || line->id >= NO_PCI_ID;
    device.id = bus_id_of(line->id);
    device.bridge = builder->depth > 0 ? builder->open[builder->depth - 1].bridge : NO_INDEX;
    device.source = line;
    claim_link_of_rate(line->rate * WIRE_PER_NCCL_RATE, &device.link_speed, &device.link_width);
    if (line->node == GRAPH_SWITCH)
        return read_switch(builder, line, &device);
    if (line->node == GRAPH_NIC)
        return read_ports(builder, device);
    return line->node == GRAPH_GPU ? claim_tree_add(&builder->tree, &device) : 0;
}

/* Only indentation shows what is under a switch, and pasting may squeeze it out. */
static int check_indentation(const struct builder *builder)
{
    const struct graph_line *first_switch = NULL;
    for (size_t i = 0; i + 1 < builder->count; i++) {
        const struct graph_line *line = &builder->lines[i];
        if (line->link != GRAPH_PCI_LINK || line->node != GRAPH_SWITCH)
            continue;
        if (line[1].indent > line->indent)
            return 0;
        first_switch = first_switch ? first_switch : line;
    }
    return !first_switch ? 0
                         : fail(builder->tree.error,
                                "line %zu: the graph has lost its indentation, which shows what is "
                                "under each switch; copy it from the log file itself",
                                first_switch->number);
}

/* Without a CPU's heading, its devices would pass for those of the CPU before. */
static int check_headings(const struct builder *builder)
{
    const struct machine *machine = &builder->tree.claim->machine;
    for (size_t i = 0; i < builder->count; i++) {
        const struct graph_line *line = &builder->lines[i];
        if (line->node == GRAPH_CPU && line->id <= INT16_MAX &&
            machine_find_node(machine, (int)line->id) == NO_INDEX)
            return fail(builder->tree.error,
                        "line %zu: the graph links to a CPU whose own line is missing; copy all "
                        "of it from the log file itself",
                        line->number);
    }
    return 0;
}

/* The rate of one NVLink, or NAN. */
static double find_nvlink_rate(const struct builder *builder)
{
    for (size_t r = 0; r < COUNT_OF(NVLINK_RATES); r++) {
        bool fits = true;
        for (size_t i = 0; i < builder->count; i++) {
            const struct graph_line *line = &builder->lines[i];
            const double count = round(line->rate / NVLINK_RATES[r]);
            fits &= line->link != GRAPH_NVLINK ||
                    (count >= 1 && count <= MAX_LINKS_OF_GPU &&
                     fabs(line->rate - count * NVLINK_RATES[r]) < PRINT_ROUNDING);
        }
        if (fits)
            return NVLINK_RATES[r];
    }
    return NAN;
}

static size_t find_gpu(const struct claim_tree *tree, const struct graph_line *named)
{
    for (size_t i = 0; i < tree->count; i++) {
        const struct graph_line *line = tree->devices[i].source;
        if (line->node == GRAPH_GPU && line->id == named->id && line->system == named->system)
            return i;
    }
    return NO_INDEX;
}

/* A GPU's links follow its own line. */
static void read_links(struct builder *builder, size_t gpu, double nvlink_rate,
                       struct gpu_links *links)
{
    struct claim *claim = builder->tree.claim;
    const struct graph_line *own = builder->tree.devices[gpu].source;
    for (const struct graph_line *line = own + 1;
         line < builder->lines + builder->count && line->link > GRAPH_PCI_LINK; line++) {
        const bool is_nvlink = line->link == GRAPH_NVLINK;
        const int count =
            is_nvlink && !isnan(nvlink_rate) ? (int)lround(line->rate / nvlink_rate) : 1;
        const size_t peer = line->node == GRAPH_GPU ? find_gpu(&builder->tree, line) : NO_INDEX;
        if (line->link == GRAPH_OTHER_LINK)
            continue;
        if (line->node == GRAPH_CPU)
            claim->details[gpu].host_link_gb_per_s = line->rate;
        else if (line->node == GRAPH_NVSWITCH)
            links->to_switches += count;
        else if (peer != NO_INDEX && peer != gpu)
            claim_join_gpus(claim, gpu, peer, is_nvlink ? LINK_NVLINK : LINK_XGMI, count);
    }
}

/* NCCL has looked for every link, so a whole graph lacks none. */
static void add_links(struct builder *builder, bool is_whole)
{
    struct claim *claim = builder->tree.claim;
    struct gpu_links links[MAX_DEVICES] = {0};
    const double nvlink_rate = find_nvlink_rate(builder);
    const size_t gpu_count = machine_count_devices(&claim->machine, DEVICE_GPU);
    for (size_t i = 0; i < gpu_count; i++) {
        links[i].complete = is_whole;
        read_links(builder, i, nvlink_rate, &links[i]);
    }
    claim_complete_links(claim, links);
    if (isnan(nvlink_rate))
        claim_forget_link_counts(claim);
}

static int read_graph(const struct reading *reading, struct claim *claim)
{
    struct builder builder = {{.claim = claim, .error = reading->error}, .reading = reading};
    const bool is_whole = graph_is_whole(reading->text, reading->span);
    claim->format = CLAIM_NCCL_LOG;
    if (graph_read_lines(reading, &builder.lines, &builder.count) || check_indentation(&builder))
        return -1;
    for (size_t i = 0; i < builder.count; i++) {
        const struct graph_line *line = &builder.lines[i];
        if ((line->link == GRAPH_NO_LINK && read_cpu(&builder, line)) ||
            (line->link == GRAPH_PCI_LINK && read_pci(&builder, line)))
            return -1;
    }
    if (builder.tree.count == 0)
        return fail(reading->error, "line %zu: this graph has no GPU and no NIC; copy all of it",
                    reading_line(reading));
    if ((is_whole && check_headings(&builder)) || claim_tree_finish(&builder.tree))
        return -1;
    add_links(&builder, is_whole);
    if (!is_whole)
        claim_add_note(
            claim, CLAIM_DAMAGE,
            "line %zu: the graph is not whole between its lines of \"=\", so devices may be "
            "missing; copy all of it again",
            reading->text->numbers[reading->span.end_line - 1]);
    claim_note_links_of_rates(claim);
    return claim_finish(claim, reading->error);
}

static const struct landmark LANDMARKS[] = {{GRAPH_TITLE, NULL}, {0}};

const struct text_reader nccl_log_reader = {.name = "NCCL graph log",
                                            .landmarks = LANDMARKS,
                                            .find = graph_find,
                                            .describe = graph_describe,
                                            .read_claim = read_graph};
