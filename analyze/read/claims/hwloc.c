/* hwloc's XML, versions 1 to 3, as `lstopo --of xml` writes it. */
#include "analyze/read/claims/hwloc_links.h"
#include "analyze/read/claims/xml_text.h"
#include "data/lib/id_set.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MASK_WORD_BITS = 32,
    NVIDIA = 0x10de,
    AMD = 0x1002,
    AMD_CONSOLE = 0x515e, /* the ES1000 of older servers */
    AMAZON = 0x1d0f,
    EFA_FAMILY = 0xefa,   /* its generations are the devices 0xefa0 and up */
    CLASS_DISPLAY = 0x03, /* with any subclass */
    CLASS_3D = 0x0302,
    CLASS_ACCELERATOR = 0x1200,
    CLASS_INFINIBAND = 0x0207,
    OSDEV_OPENFABRICS = 3,
    OSDEV_OPENFABRICS_BIT = 1 << 5, /* version 3 gives a set of types */
};

static const struct xml_format FORMAT = {"<topology", "</topology>", "<object"};

struct builder {
    struct claim_tree tree;
    struct pool *scratch;
    const struct xml_element *root;
    const struct xml_element **switches; /* as in the claim */
};

/* "0302 [10de:2330] [10de:16c1] a1" */
struct pci_type {
    unsigned long class, vendor, device;
};

static const char *text_of(const struct xml_element *element, const char *name)
{
    const char *value = xml_attribute(element, name);
    return value ? value : "";
}

static bool has_type(const struct xml_element *element, const char *type)
{
    return xml_is_named(element, "object") && xml_has_value(element, "type", type);
}

static int os_index(const struct xml_element *element)
{
    const char *text = text_of(element, "os_index");
    const unsigned long index = strtoul(text, NULL, 10);
    return *text && index < ID_SET_LIMIT ? (int)index : UNKNOWN;
}

/* The first value of that name within the element, or NULL. */
static const char *find_info(const struct xml_element *within, const char *name)
{
    for (const struct xml_element *at = within; at; at = xml_next(at, within))
        if (xml_is_named(at, "info") && xml_has_value(at, "name", name))
            return xml_attribute(at, "value");
    return NULL;
}

/* "0x000000ff,,0x0000000f": highest word first, and a word of zeros may be left empty. */
static struct id_set parse_mask(const char *text)
{
    struct id_set set = {0};
    size_t words = 1;
    for (const char *at = text; *at; at++)
        words += *at == ',';
    for (const char *at = text; words-- > 0; at += strcspn(at, ",") + (words > 0)) {
        const unsigned long bits = strtoul(at, NULL, 16);
        for (int bit = 0; words < ID_SET_LIMIT / MASK_WORD_BITS && bit < MASK_WORD_BITS; bit++)
            if (bits >> bit & 1)
                id_set_add(&set, (int)words * MASK_WORD_BITS + bit);
    }
    return set;
}

static const char *cpus_of(const struct xml_element *element, struct pool *pool)
{
    const struct id_set cpus = parse_mask(text_of(element, "cpuset"));
    return id_set_list(&cpus, pool);
}

static int socket_above(const struct xml_element *element)
{
    for (; element; element = element->parent)
        if (has_type(element, "Package") || has_type(element, "Socket"))
            return os_index(element);
    return UNKNOWN;
}

/* Further memory beside the same CPUs, such as a GPU's or CXL's, is no device's home. */
static int add_node(struct builder *builder, const struct xml_element *element)
{
    struct machine *machine = &builder->tree.claim->machine;
    const char *cpus = cpus_of(element, &machine->pool);
    if (xml_has_value(element, "subtype", "GPUMemory") || os_index(element) == UNKNOWN)
        return 0;
    for (size_t i = 0; i < machine->node_count; i++)
        if (*cpus && strcmp(machine->nodes[i].cpus, cpus) == 0)
            return 0;
    struct node *node = machine_add_node(machine, os_index(element), builder->tree.error);
    if (!node)
        return fail_within(builder->tree.error, "line %lu: ", element->line);
    node->cpus = cpus;
    node->socket = socket_above(element);
    /* Version 1 puts a node that is a whole socket above it. */
    const struct xml_element *below = xml_child(element, "object");
    if (node->socket == UNKNOWN && below && strcmp(cpus_of(below, builder->scratch), cpus) == 0)
        node->socket = socket_above(below);
    return 0;
}

/* A device hangs under the object whose CPUs are near it. */
static void place_device(const struct builder *builder, const struct xml_element *pci,
                         struct tree_device *device)
{
    struct machine *machine = &builder->tree.claim->machine;
    const struct xml_element *local = pci;
    for (; local->parent && !xml_attribute(local, "cpuset"); local = local->parent)
        device->host_bridge = local;
    const struct id_set nodes = parse_mask(text_of(local, "nodeset"));
    size_t count = 0;
    for (size_t i = 0; i < machine->node_count; i++)
        if (id_set_has(&nodes, machine->nodes[i].id) && count++ == 0)
            device->node = machine->nodes[i].id;
    if (count != 1) {
        device->node = UNKNOWN;
        device->cpus = local->parent != builder->root ? cpus_of(local, &machine->pool) : NULL;
    }
}

static struct pci_type type_of(const struct xml_element *pci)
{
    struct pci_type type = {0};
    (void)sscanf(text_of(pci, "pci_type"), "%8lx [%8lx:%8lx", &type.class, &type.vendor,
                 &type.device);
    return type;
}

/* The file has a link's rate of the moment, and an idle GPU lowers it, as do its own bridges. */
static void read_link(const struct xml_element *pci, const char **speed, int *width)
{
    const unsigned long vendor = type_of(pci).vendor;
    *width = UNKNOWN;
    if (vendor != NVIDIA && vendor != AMD)
        claim_link_of_rate(strtod(text_of(pci, "pci_link_speed"), NULL), speed, width);
}

static bool is_pci_bridge(const struct xml_element *element)
{
    return has_type(element, "Bridge") && starts_with(text_of(element, "bridge_type"), "1");
}

/*
 * Finds the innermost switch above an element. As in sysfs, a switch is two bridges, of which the
 * outer one stands for it; one without a bus id is made up, and is a switch by itself.
 */
static int find_switch(struct builder *builder, const struct xml_element *below, size_t *index)
{
    struct claim *claim = builder->tree.claim;
    const struct xml_element *bridge = below->parent;
    if (is_pci_bridge(bridge) && xml_attribute(bridge, "pci_busid"))
        bridge = bridge->parent;
    *index = NO_INDEX;
    if (!is_pci_bridge(bridge))
        return 0;
    for (*index = 0; builder->switches && *index < claim->switch_count; ++*index)
        if (builder->switches[*index] == bridge)
            return 0;
    struct claimed_switch found = {.bus_id = xml_attribute(bridge, "pci_busid")};
    read_link(bridge, &found.link_speed, &found.link_width);
    if (find_switch(builder, bridge, &found.parent)) /* the parser bounds the depth */
        return -1;
    builder->switches = pool_grow(builder->scratch, builder->switches, claim->switch_count,
                                  sizeof(const struct xml_element *));
    if (!builder->switches)
        return fail_no_memory(builder->tree.error);
    builder->switches[claim->switch_count] = bridge;
    *index = claim_add_switch(claim, found, builder->tree.error);
    return *index == NO_INDEX ? fail_within(builder->tree.error, "line %lu: ", bridge->line) : 0;
}

static const char *find_verbs_name(const struct builder *builder, const struct xml_element *pci)
{
    const bool has_type_sets = starts_with(text_of(builder->root, "version"), "3");
    for (const struct xml_element *child = pci->first_child; child; child = child->next_sibling) {
        const unsigned long type = strtoul(text_of(child, "osdev_type"), NULL, 0);
        if (has_type_sets ? type & OSDEV_OPENFABRICS_BIT : type == OSDEV_OPENFABRICS)
            return xml_attribute(child, "name");
    }
    return NULL;
}

/* A server's or a hypervisor's console is a display controller too. */
static enum device_kind kind_of(struct pci_type type, const char *verbs_name)
{
    const bool is_gpu_vendor =
        type.vendor == NVIDIA || (type.vendor == AMD && type.device != AMD_CONSOLE);
    if (type.class == CLASS_3D ||
        (is_gpu_vendor && (type.class >> 8 == CLASS_DISPLAY || type.class == CLASS_ACCELERATOR)))
        return DEVICE_GPU;
    const bool is_efa = type.vendor == AMAZON && type.device >> 4 == EFA_FAMILY;
    return verbs_name || type.class == CLASS_INFINIBAND || is_efa ? DEVICE_NIC : DEVICE_UNKNOWN;
}

static int add_device(struct builder *builder, const struct xml_element *pci)
{
    const struct pci_type type = type_of(pci);
    struct tree_device device = {
        .line = pci->line, .source = pci, .verbs_name = find_verbs_name(builder, pci)};
    device.kind = kind_of(type, device.verbs_name);
    if (device.kind == DEVICE_UNKNOWN)
        return 0;
    device.has_bus_id = bus_id_parse(&device.id, xml_attribute(pci, "pci_busid"));
    if (!device.has_bus_id)
        return fail(builder->tree.error,
                    "line %lu: pci_busid=\"%.40s\" is not a bus id; run lstopo again", pci->line,
                    text_of(pci, "pci_busid"));
    device.model =
        find_info(pci, "GPUModel") ? find_info(pci, "GPUModel") : find_info(pci, "PCIDevice");
    device.pci_class = pool_printf(builder->scratch, "0x%04lx00", type.class);
    if (type.vendor != 0) {
        device.pci_vendor = pool_printf(builder->scratch, "0x%04lx", type.vendor);
        device.pci_device = pool_printf(builder->scratch, "0x%04lx", type.device);
    }
    read_link(pci, &device.link_speed, &device.link_width);
    place_device(builder, pci, &device);
    if (find_switch(builder, pci, &device.bridge))
        return -1;
    return claim_tree_add(&builder->tree, &device);
}

/* After lstopo --no-bridges, devices of one NUMA node may be under one switch or not. */
static void leave_unbridged_pairs_open(const struct claim_tree *tree)
{
    for (size_t a = 0; a < tree->count; a++) {
        const struct xml_element *pci = tree->devices[a].source;
        for (size_t b = 0; !has_type(pci->parent, "Bridge") && b < tree->count; b++)
            if (claim_pair(tree->claim, a, b)->path == PATH_NODE)
                claim_set_pair(
                    tree->claim, a, b,
                    (struct claimed_pair){.sharing = SHARING_UNDETERMINED, .link_count = UNKNOWN});
    }
}

static int read_topology(const struct reading *reading, struct claim *claim)
{
    const struct xml_element *root = xml_text_parse(&FORMAT, reading);
    if (!root)
        return -1;
    struct builder builder = {
        {.claim = claim, .error = reading->error}, reading->scratch, .root = root};
    claim->format = CLAIM_HWLOC;
    for (const struct xml_element *at = root; at; at = xml_next(at, root))
        if (has_type(at, "NUMANode") && add_node(&builder, at))
            return -1;
    for (const struct xml_element *at = root; at; at = xml_next(at, root))
        if (has_type(at, "PCIDev") && add_device(&builder, at))
            return -1;
    if (builder.tree.count == 0)
        return fail(reading->error,
                    "line %lu: this hwloc topology has no GPU and no RDMA NIC; run lstopo --of xml "
                    "on the GPUs' machine, without --no-io",
                    root->line);
    claim_add_fact(claim, "host", find_info(root, "HostName"));
    claim_add_fact(claim, "cpu_arch", find_info(root, "Architecture"));
    claim_add_fact(claim, "cpu_vendor", find_info(root, "CPUVendor"));
    if (claim_tree_finish(&builder.tree))
        return -1;
    leave_unbridged_pairs_open(&builder.tree);
    hwloc_read_links(&builder.tree, root, reading->scratch);
    claim_note_links_of_rates(claim);
    return claim_finish(claim, reading->error);
}

static bool find_topology(const struct text *text, size_t from, struct text_span *span)
{
    return xml_text_find(&FORMAT, text, from, span);
}

static void describe_topology(const struct reading *reading, struct text_contents *contents)
{
    const struct xml_element *root = xml_text_parse(&FORMAT, reading);
    const char *host = find_info(root, "HostName");
    contents->host = host && *host ? host : NULL;
}

static const struct landmark LANDMARKS[] = {{"<topology", NULL}, {0}};

const struct text_reader hwloc_reader = {.name = "hwloc XML",
                                         .landmarks = LANDMARKS,
                                         .find = find_topology,
                                         .describe = describe_topology,
                                         .read_claim = read_topology};
