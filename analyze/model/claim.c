#include "analyze/model/claim.h"

#include "data/lib/starts_with.h"

#include <math.h>
#include <string.h>

enum {
    MAX_SWITCHES = 16 * MAX_DEVICES, /* published files have up to three for each device */
    MAX_NOTES = 64,                  /* past this, more of them tell nobody anything */
};

/* NCCL matches by prefix. The older spelling of a speed comes first. */
static const struct {
    const char *text;
    double gt_per_s;
} NCCL_SPEEDS[] = {
    {"2.5 GT/s", 2.5},    {"5 GT/s", 5},          {"8 GT/s", 8},          {"16 GT/s", 16},
    {"5.0 GT/s PCIe", 5}, {"8.0 GT/s PCIe", 8},   {"16.0 GT/s PCIe", 16}, {"32.0 GT/s PCIe", 32},
    {"32 GT/s", 32},      {"64.0 GT/s PCIe", 64},
};
static const double NCCL_FALLBACK_GT_PER_S = 8;

const char *path_class_name(enum path_class path)
{
    static const char *const names[] = {
        [PATH_UNKNOWN] = "?", [PATH_PIX] = "PIX",   [PATH_PXB] = "PXB",
        [PATH_PHB] = "PHB",   [PATH_NODE] = "NODE", [PATH_SYS] = "SYS",
    };
    return names[path];
}

static const struct {
    const char *name, *title;
} FORMATS[] = {
    [CLAIM_NCCL_XML] = {"xml", "NCCL XML"},
    [CLAIM_SMI] = {"smi", "nvidia-smi topo -m"},
    [CLAIM_SYSFS] = {"sysfs", "sysfs"},
    [CLAIM_SMI_P2P] = {"smi-p2p", "nvidia-smi topo -p2p"},
    [CLAIM_ROCM_SMI] = {"rocm-smi", "rocm-smi --showtopo"},
    [CLAIM_NCCL_LOG] = {"nccl-log", "NCCL's or RCCL's graph log"},
    [CLAIM_HWLOC] = {"hwloc", "hwloc XML"},
};

const char *claim_format_name(enum claim_format format)
{
    return FORMATS[format].name;
}

const char *claim_title(const struct claim *claim)
{
    return claim->xml_version == RCCL_XML_VERSION ? "RCCL XML" : FORMATS[claim->format].title;
}

const struct claimed_pair *claim_pair(const struct claim *claim, size_t a, size_t b)
{
    return &claim->pairs[a * claim->machine.device_count + b];
}

bool claim_switch_holds(const struct claim *claim, size_t bridge, size_t device)
{
    for (size_t at = claim->switch_of[device]; at != NO_INDEX; at = claim->switches[at].parent)
        if (at == bridge)
            return true;
    return false;
}

size_t claim_common_switch(const struct claim *claim, size_t a, size_t b)
{
    size_t above_a = claim->switch_of[a];
    size_t above_b = claim->switch_of[b];
    while (above_a != above_b && above_a != NO_INDEX && above_b != NO_INDEX) {
        if (above_a > above_b)
            above_a = claim->switches[above_a].parent;
        else
            above_b = claim->switches[above_b].parent;
    }
    return above_a == above_b ? above_a : NO_INDEX;
}

bool claim_same_card(const struct claim *claim, size_t a, size_t b)
{
    const char *card_a = claim->machine.devices[a].card;
    const char *card_b = claim->machine.devices[b].card;
    return card_a && card_b && strcmp(card_a, card_b) == 0 &&
           claim->switch_of[a] == claim->switch_of[b];
}

void claim_warn_of_damage(const struct claim *claim, const char *path, FILE *stream)
{
    for (size_t i = 0; i < claim->note_count; i++)
        if (claim->notes[i].kind == CLAIM_DAMAGE)
            fprintf(stream, "warning: %s: %s\n", path, claim->notes[i].text);
}

double nccl_read_speed(const char *link_speed)
{
    for (size_t i = 0; link_speed && i < COUNT_OF(NCCL_SPEEDS); i++)
        if (starts_with(link_speed, NCCL_SPEEDS[i].text))
            return NCCL_SPEEDS[i].gt_per_s;
    return NCCL_FALLBACK_GT_PER_S;
}

const char *nccl_spell_speed(double gt_per_s)
{
    for (size_t i = 0; i < COUNT_OF(NCCL_SPEEDS); i++)
        if (NCCL_SPEEDS[i].gt_per_s == gt_per_s)
            return NCCL_SPEEDS[i].text;
    return NULL;
}

double claimed_gb_per_s(const char *link_speed, int link_width)
{
    double gt_per_s = pci_parse_speed(link_speed);
    if (!(gt_per_s > 0) || link_width > PCI_MAX_WIDTH)
        return NAN;
    return pci_wire_gb_per_s(gt_per_s, link_width > 0 ? link_width : PCI_FULL_WIDTH);
}

const char *claimed_link_name(const char *link_speed, int link_width, struct pool *pool)
{
    const int generation = pcie_state_stated(link_speed, link_width).generation;
    const int width = link_width > 0 ? link_width : PCI_FULL_WIDTH;
    return generation ? pool_printf(pool, "Gen%d x%d", generation, width)
                      : pool_printf(pool, "%g GT/s x%d", pci_parse_speed(link_speed), width);
}

int claim_init_tables(struct claim *claim, struct error *error)
{
    struct pool *pool = &claim->machine.pool;
    size_t count = claim->machine.device_count;

    claim->machine.source = SOURCE_CLAIMED;
    claim->switch_of = pool_alloc(pool, count, sizeof *claim->switch_of);
    claim->details = pool_alloc(pool, count, sizeof *claim->details);
    claim->pairs = pool_alloc(pool, count * count, sizeof *claim->pairs);
    if (!claim->switch_of || !claim->details || !claim->pairs)
        return fail_no_memory(error);
    for (size_t i = 0; i < count; i++)
        claim->switch_of[i] = NO_INDEX;
    for (size_t i = 0; i < count * count; i++)
        claim->pairs[i].link_count = UNKNOWN;
    return 0;
}

size_t claim_add_switch(struct claim *claim, struct claimed_switch bridge, struct error *error)
{
    if (claim->switch_count == MAX_SWITCHES) {
        error_set(error, "more than %d PCI switches; is this one machine?", MAX_SWITCHES);
        return NO_INDEX;
    }
    bridge.bus_id = machine_keep_text(&claim->machine, bridge.bus_id);
    bridge.link_speed = machine_keep_text(&claim->machine, bridge.link_speed);
    for (size_t i = 0; i < PCI_ID_COUNT; i++)
        bridge.ids[i] = machine_keep_text(&claim->machine, bridge.ids[i]);
    POOL_APPEND(&claim->machine.pool, claim->switches, claim->switch_count, bridge);
    return pool_check(&claim->machine.pool, error) ? NO_INDEX : claim->switch_count - 1;
}

void claim_set_pair(struct claim *claim, size_t a, size_t b, struct claimed_pair pair)
{
    size_t count = claim->machine.device_count;
    claim->pairs[a * count + b] = pair;
    claim->pairs[b * count + a] = pair;
}

void claim_add_note(struct claim *claim, enum claim_note_kind kind, const char *format, ...)
{
    if (claim->note_count == MAX_NOTES)
        return;
    struct pool *pool = &claim->machine.pool;
    va_list arguments;
    va_start(arguments, format);
    const char *text = pool_vprintf(pool, format, arguments);
    va_end(arguments);
    POOL_APPEND(pool, claim->notes, claim->note_count,
                ((struct claim_note){kind, printable_copy(pool, text)}));
}

static enum path_class path_through_host(const struct machine *machine, size_t a, size_t b,
                                         bool same_host_bridge)
{
    int node_a = machine->devices[a].claimed_node;
    int node_b = machine->devices[b].claimed_node;
    bool nodes_known = node_a != UNKNOWN && node_b != UNKNOWN;

    if (nodes_known && node_a != node_b)
        return PATH_SYS;
    if (same_host_bridge)
        return PATH_PHB;
    return nodes_known || machine->node_count <= 1 ? PATH_NODE : PATH_UNKNOWN;
}

void claim_derive_path(struct claim *claim, size_t a, size_t b, bool same_host_bridge)
{
    struct claimed_pair pair = *claim_pair(claim, a, b);
    if (claim_same_card(claim, a, b) || claim_common_switch(claim, a, b) != NO_INDEX) {
        pair.sharing = SHARING_SHARED;
        pair.path = claim->switch_of[a] == claim->switch_of[b] ? PATH_PIX : PATH_PXB;
    } else {
        pair.sharing = SHARING_APART;
        pair.path = path_through_host(&claim->machine, a, b, same_host_bridge);
    }
    claim_set_pair(claim, a, b, pair);
}
