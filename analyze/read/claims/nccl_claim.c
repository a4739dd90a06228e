#include "analyze/read/claims/nccl_claim.h"

#include "data/lib/id_set.h"
#include "data/lib/nccl_xml.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct builder {
    struct claim_tree tree;
    size_t bare_count;
    struct tree_device place; /* the cpu, node and CPUs of the elements being read */
};

int nccl_claim_integer(const struct xml_element *element, const char *name, int *value,
                       struct error *error)
{
    const char *text = xml_attribute(element, name);
    if (!text || !*text)
        return 0;
    char *end;
    const long long number = strtoll(text, &end, 0);
    if (*end || number < UNKNOWN || number > INT_MAX)
        return fail(error, "line %lu: %s=\"%.40s\" is not a usable number; correct it",
                    element->line, name, text);
    *value = (int)number;
    return 0;
}

static bool has_port_named(const struct claim_tree *tree, const char *name)
{
    for (size_t i = 0; i < tree->count; i++)
        if (tree->devices[i].verbs_name && strcmp(tree->devices[i].verbs_name, name) == 0)
            return true;
    return false;
}

/* NCCL files the NICs of a VM under one bus id, so only their GUIDs tell cards apart. */
static int add_ports(struct builder *builder, struct tree_device port)
{
    const struct xml_element *first = nccl_next_port(port.source, NULL);
    const char *first_guid = first ? xml_attribute(first, "guid") : NULL;
    for (const struct xml_element *net = first; net;
         net = nccl_next_port(port.source, net), port.port++) {
        const char *guid = xml_attribute(net, "guid");
        port.verbs_name = xml_attribute(net, "name");
        port.gpudirect = xml_attribute(net, "gdr");
        port.other_card = guid && first_guid && strcmp(guid, first_guid) != 0 ? guid : NULL;
        port.port_mbit_per_s = 0;
        if (!port.has_bus_id && has_port_named(&builder->tree, port.verbs_name))
            continue;
        if (!port.has_bus_id)
            claim_add_note(
                builder->tree.claim, CLAIM_REMARK,
                "line %lu: %.40s is not under a NIC's own <pci>, so its bus id is unknown",
                net->line, port.verbs_name);
        if (nccl_claim_integer(net, "speed", &port.port_mbit_per_s, builder->tree.error) ||
            claim_tree_add(&builder->tree, &port))
            return -1;
    }
    return 0;
}

/* Those in a <cpu>, or under another device whose bus id NCCL mistook for theirs. */
static int add_stray_ports(struct builder *builder, const struct xml_element *parent, size_t above)
{
    struct tree_device port = builder->place;
    port.kind = DEVICE_NIC;
    port.line = parent->line;
    port.bridge = above;
    port.source = parent;
    return add_ports(builder, port);
}

static int find_device(struct builder *builder, const struct xml_element *pci,
                       enum device_kind kind, size_t bridge)
{
    struct tree_device device = builder->place;
    const char *written = xml_attribute(pci, "busid");
    if (!bus_id_parse(&device.id, written))
        return fail(builder->tree.error,
                    "line %lu: busid=\"%.40s\" is not a bus id; write it as 0000:3b:00.0",
                    pci->line, written ? written : "");
    char bus_id[BUS_ID_SIZE];
    bus_id_format(&device.id, bus_id);
    if (strcmp(bus_id, written) != 0)
        claim_add_note(builder->tree.claim, CLAIM_PITFALL,
                       "line %lu: NCCL compares bus ids as text and will silently pass over "
                       "\"%s\"; write %s",
                       pci->line, written, bus_id);
    device.kind = kind;
    device.line = pci->line;
    device.has_bus_id = true;
    device.gpudirect = xml_child(pci, "gpu") ? xml_attribute(xml_child(pci, "gpu"), "gdr") : NULL;
    device.pci_class = xml_attribute(pci, "class");
    device.pci_vendor = xml_attribute(pci, "vendor");
    device.pci_device = xml_attribute(pci, "device");
    device.link_speed = xml_attribute(pci, "link_speed");
    device.bridge = bridge;
    device.source = pci;
    if (nccl_claim_integer(pci, "link_width", &device.link_width, builder->tree.error))
        return -1;
    return kind == DEVICE_NIC && nccl_verbs_name(pci) ? add_ports(builder, device)
                                                      : claim_tree_add(&builder->tree, &device);
}

static int read_children(struct builder *builder, const struct xml_element *parent, size_t above);

static int read_switch(struct builder *builder, const struct xml_element *pci, size_t above)
{
    struct claimed_switch bridge = {
        xml_attribute(pci, "busid"), xml_attribute(pci, "link_speed"), UNKNOWN, above, {0}};
    for (size_t i = 0; i < PCI_ID_COUNT; i++)
        bridge.ids[i] = xml_attribute(pci, PCI_ID_NAMES[i]);
    if (nccl_claim_integer(pci, "link_width", &bridge.link_width, builder->tree.error))
        return -1;
    const size_t index = claim_add_switch(builder->tree.claim, bridge, builder->tree.error);
    if (index == NO_INDEX)
        return fail_within(builder->tree.error, "line %lu: ", pci->line);
    return read_children(builder, pci, index);
}

/* NCCL fills in the class of a bare <pci busid="..."> from the machine that it runs on. */
static bool is_bare(const struct xml_element *pci)
{
    return !xml_attribute(pci, "class") && !pci->first_child && !nccl_is_efa(pci);
}

static int read_pci(struct builder *builder, const struct xml_element *pci, size_t above)
{
    if (is_bare(pci)) {
        if (builder->bare_count++ == 0)
            claim_add_note(builder->tree.claim, CLAIM_REMARK,
                           "line %lu: a <pci> without a class is of unknown kind; it may be a GPU "
                           "or a NIC",
                           pci->line);
        return find_device(builder, pci, DEVICE_UNKNOWN, above);
    }
    switch (nccl_pci_role(pci)) {
    case PCI_ROLE_BRIDGE:
        return read_switch(builder, pci, above);
    case PCI_ROLE_GPU:
        return find_device(builder, pci, DEVICE_GPU, above) ? -1
                                                            : add_stray_ports(builder, pci, above);
    case PCI_ROLE_RDMA_NIC:
        return find_device(builder, pci, DEVICE_NIC, above);
    default:
        return 0;
    }
}

/* The parser bounds the depth. */
static int read_children(struct builder *builder, const struct xml_element *parent, size_t above)
{
    for (const struct xml_element *child = parent->first_child; child; child = child->next_sibling)
        if (xml_is_named(child, "pci") && read_pci(builder, child, above))
            return -1;
    return add_stray_ports(builder, parent, above);
}

static const char *read_affinity(struct claim *claim, const struct xml_element *cpu)
{
    const char *mask = xml_attribute(cpu, "affinity");
    struct id_set cpus;
    if (!mask)
        return "";
    if (id_set_parse_mask(&cpus, mask))
        return id_set_list(&cpus, &claim->machine.pool);
    claim_add_note(claim, CLAIM_DAMAGE,
                   "line %lu: affinity=\"%.40s\" is not a CPU mask and is left out; write it as "
                   "000000ff,fff00000",
                   cpu->line, mask);
    return "";
}

/* A dump from a machine that shows no NUMA has numaid="-1". */
static int read_cpu(struct builder *builder, const struct xml_element *cpu)
{
    struct machine *machine = &builder->tree.claim->machine;
    int id = UNKNOWN, socket = UNKNOWN;
    if (!xml_attribute(cpu, "numaid"))
        return fail(builder->tree.error, "line %lu: this <cpu> has no numaid; add one", cpu->line);
    if (nccl_claim_integer(cpu, "numaid", &id, builder->tree.error) ||
        nccl_claim_integer(cpu, "sim_socket", &socket, builder->tree.error))
        return -1;
    claim_add_fact(builder->tree.claim, "cpu_arch", xml_attribute(cpu, "arch"));
    claim_add_fact(builder->tree.claim, "cpu_vendor", xml_attribute(cpu, "vendor"));
    const char *cpus = read_affinity(builder->tree.claim, cpu);
    if (id != UNKNOWN && machine_find_node(machine, id) != NO_INDEX) {
        claim_add_note(
            builder->tree.claim, CLAIM_PITFALL,
            "line %lu: a second <cpu> has numaid %d; they are read as one NUMA node, with "
            "the first one's CPUs",
            cpu->line, id);
    } else if (id != UNKNOWN) {
        struct node *node = machine_add_node(machine, id, builder->tree.error);
        if (!node)
            return fail_within(builder->tree.error, "line %lu: ", cpu->line);
        node->cpus = cpus;
        node->socket = socket;
    }
    builder->place = (struct tree_device){.cpu = cpu,
                                          .node = id,
                                          .link_width = UNKNOWN,
                                          .cpus = id == UNKNOWN && *cpus ? cpus : NULL};
    return read_children(builder, cpu, NO_INDEX);
}

size_t nccl_list_hosts(const struct xml_element *system, const char *hashes[MAX_DUMPED_HOSTS])
{
    size_t count = 0;
    for (const struct xml_element *cpu = system->first_child; cpu; cpu = cpu->next_sibling) {
        const char *hash = xml_attribute(cpu, "host_hash");
        size_t known = 0;
        while (hash && known < count && strcmp(hashes[known], hash) != 0)
            known++;
        if (hash && known == count && count < MAX_DUMPED_HOSTS)
            hashes[count++] = hash;
    }
    return count;
}

static int read_cpus(struct builder *builder, const struct xml_element *system, size_t host)
{
    const char *hashes[MAX_DUMPED_HOSTS];
    const size_t host_count = nccl_list_hosts(system, hashes);
    if (host_count == MAX_DUMPED_HOSTS)
        return fail(builder->tree.error, "line %lu: %d hosts or more in one topology; split it",
                    system->line, MAX_DUMPED_HOSTS);
    for (const struct xml_element *cpu = system->first_child; cpu; cpu = cpu->next_sibling) {
        if (xml_is_named(cpu, "pci"))
            return fail(builder->tree.error,
                        "line %lu: this <pci> is in no <cpu>; move it into one", cpu->line);
        const char *hash = xml_attribute(cpu, "host_hash");
        const bool is_own = hash ? host < host_count && strcmp(hash, hashes[host]) == 0 : host == 0;
        if (xml_is_named(cpu, "cpu") && is_own && read_cpu(builder, cpu))
            return -1;
    }
    return 0;
}

static int read_version(const struct xml_element *system, struct claim *claim, struct error *error)
{
    if (nccl_claim_integer(system, "version", &claim->xml_version, error))
        return -1;
    if (claim->xml_version > RCCL_XML_VERSION || claim->xml_version < 0)
        return fail(error,
                    "line %lu: topology version %d is unknown; this release reads 1 (NCCL) and 2 "
                    "(RCCL)",
                    system->line, claim->xml_version);
    if (claim->xml_version == 0)
        claim_add_note(claim, CLAIM_PITFALL,
                       "line %lu: NCCL refuses a <system> without a version; write 1 for NCCL or "
                       "2 for RCCL",
                       system->line);
    return 0;
}

int nccl_claim_build(const struct xml_element *system, size_t host, struct claim *claim,
                     struct error *error)
{
    struct builder builder = {.tree = {.claim = claim, .error = error}};
    if (read_version(system, claim, error) || read_cpus(&builder, system, host))
        return -1;
    if (builder.tree.count == 0)
        return fail(error,
                    "line %lu: this topology has no GPU and no RDMA NIC; check that each has its "
                    "<pci> with a class",
                    system->line);
    if (claim_tree_finish(&builder.tree) || nccl_claim_links(&builder.tree, system))
        return -1;
    return claim_finish(claim, error);
}
