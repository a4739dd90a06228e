#include "analyze/model/topology.h"

#include "data/lib/units.h"

#include <math.h>

static const struct solo_rates NO_RATES = {.h2d = NAN, .d2h = NAN, .loop = NAN, .ping_ns = NAN};

static struct device_answer undetermined_device(struct solo_rates *by_node, size_t node_count)
{
    for (size_t node = 0; node < node_count; node++)
        by_node[node] = NO_RATES;
    return (struct device_answer){
        .node = NO_INDEX,
        .socket = UNKNOWN,
        .cpu_domain = NO_INDEX,
        .group = NO_INDEX,
        .gpudirect_nic = NO_INDEX,
        .best = NO_RATES,
        .by_node = by_node,
        .far_penalty = NAN,
        .crowd = NO_RATES,
        .gpu_crowd = NO_RATES,
        .two_way = NO_RATES,
        .local_copy = NAN,
        .fan_out = NAN,
    };
}

int topology_init(struct topology *topology, const struct machine *machine, struct error *error)
{
    *topology = (struct topology){.machine = machine,
                                  .all = machine_all_devices(machine),
                                  .gpus = machine_devices(machine, DEVICE_GPU),
                                  .nics = machine_devices(machine, DEVICE_NIC),
                                  .noise = NAN};
    struct pool *pool = &topology->pool;
    const size_t count = machine->device_count, nodes = machine->node_count;
    topology->devices = pool_alloc(pool, count, sizeof *topology->devices);
    topology->order = pool_alloc(pool, count, sizeof *topology->order);
    topology->pairs = pool_alloc(pool, count * count, sizeof *topology->pairs);
    topology->links = pool_alloc(pool, count * count, sizeof *topology->links);
    struct solo_rates *by_node = pool_alloc(pool, count * nodes, sizeof *by_node);
    if (pool->exhausted)
        return fail_no_memory(error);

    for (size_t i = 0; i < count; i++) {
        topology->devices[i] = undetermined_device(by_node + i * nodes, nodes);
        topology->order[i] = i;
    }
    for (size_t i = 0; i < count * count; i++) {
        topology->pairs[i] =
            (struct pair_answer){.group = NO_INDEX,
                                 .overlap = NAN,
                                 .together = NAN,
                                 .alone = NAN,
                                 .bound = NAN,
                                 .gpudirect = {.gb_per_s = NAN, .ns = NAN, .error_ns = NAN}};
        topology->links[i] = (struct peer_link){
            .gb_per_s = NAN, .link_count = UNKNOWN, .class_gb_per_s = NAN, .staged_gb_per_s = NAN};
    }
    return 0;
}

static size_t pair_index(const struct topology *topology, size_t a, size_t b)
{
    const size_t count = topology->machine->device_count;
    return a < b ? a * count + b : b * count + a;
}

const struct pair_answer *topology_pair(const struct topology *topology, size_t a, size_t b)
{
    return &topology->pairs[pair_index(topology, a, b)];
}

struct pair_answer *topology_edit_pair(struct topology *topology, size_t a, size_t b)
{
    return &topology->pairs[pair_index(topology, a, b)];
}

const struct peer_link *topology_link(const struct topology *topology, size_t from, size_t to)
{
    return &topology->links[from * topology->machine->device_count + to];
}

struct peer_link *topology_edit_link(struct topology *topology, size_t from, size_t to)
{
    return &topology->links[from * topology->machine->device_count + to];
}

double topology_link_rate(const struct topology *topology, size_t a, size_t b)
{
    return fmin(topology_link(topology, a, b)->gb_per_s, topology_link(topology, b, a)->gb_per_s);
}

void topology_add_group(struct topology *topology, struct group group)
{
    POOL_APPEND(&topology->pool, topology->groups, topology->group_count, group);
}

void topology_add_limit(struct topology *topology, struct host_limit limit)
{
    POOL_APPEND(&topology->pool, topology->limits, topology->limit_count, limit);
}

void topology_add_finding(struct topology *topology, struct finding finding)
{
    finding.is = FINDING_TRAITS[finding.code];
    POOL_APPEND(&topology->pool, topology->findings, topology->finding_count, finding);
}

void topology_add_finding_if_any(struct topology *topology, struct finding finding)
{
    if (!device_set_is_empty(&finding.devices))
        topology_add_finding(topology, finding);
}

int device_node_id(const struct topology *topology, size_t device)
{
    const size_t node = topology->devices[device].node;
    return node == NO_INDEX ? UNKNOWN : topology->machine->nodes[node].id;
}

const char *device_cpus(const struct topology *topology, size_t device, struct pool *pool)
{
    const struct device_answer *answer = &topology->devices[device];
    if (answer->cpu_domain != NO_INDEX)
        return id_set_list(&topology->cpu_domains.cpus[answer->cpu_domain], pool);
    return answer->node == NO_INDEX ? "" : topology->machine->nodes[answer->node].cpus;
}

bool topology_uses_domains(const struct topology *topology)
{
    for (size_t device = 0; device < topology->machine->device_count; device++)
        if (topology->devices[device].cpu_domain != NO_INDEX)
            return true;
    return false;
}

/* Domains that are equally near all memory are chiplets, whatever pings seem to show. */
bool may_hide_sockets(const struct machine *machine, const struct cpu_domains *domains)
{
    return machine->node_count == 1 &&
           (domains->moved || (domains->count > 0 && domains->memory != MEMORY_EQUIDISTANT));
}

bool may_be_on_different_hidden_sockets(const struct topology *topology, size_t a, size_t b)
{
    const size_t domain = topology->devices[a].cpu_domain;
    return a != b && may_hide_sockets(topology->machine, &topology->cpu_domains) &&
           (domain == NO_INDEX || domain != topology->devices[b].cpu_domain);
}

bool sockets_differ(const struct device_answer *a, const struct device_answer *b)
{
    return a->socket != UNKNOWN && b->socket != UNKNOWN && a->socket != b->socket;
}

struct home home_of(const struct topology *topology, const struct device_set *devices)
{
    struct home home = {.node = NO_INDEX, .socket = UNKNOWN};
    FOR_EACH_DEVICE (device, devices) {
        const struct device_answer *own = &topology->devices[device];
        home.node = home.node == NO_INDEX ? own->node : home.node;
        home.socket = home.socket == UNKNOWN ? own->socket : home.socket;
        home.nodes_differ |= own->node != NO_INDEX && own->node != home.node;
        home.sockets_differ |= own->socket != UNKNOWN && own->socket != home.socket;
    }
    return home;
}

bool homes_differ(const struct device_answer *a, const struct device_answer *b)
{
    return sockets_differ(a, b) ||
           (a->node != NO_INDEX && b->node != NO_INDEX && a->node != b->node);
}

bool has_direct_path(const struct topology *topology, size_t device)
{
    for (size_t other = 0; other < topology->machine->device_count; other++)
        if (topology_pair(topology, device, other)->gpudirect.path == GPUDIRECT_DIRECT)
            return true;
    return false;
}

bool gpudirect_is_measured(const struct gpudirect *reads)
{
    return !isnan(reads->ns) || !isnan(reads->gb_per_s);
}

double solo_bulk_rate(const struct solo_rates *rates)
{
    return !isnan(rates->h2d) ? rates->h2d : !isnan(rates->d2h) ? rates->d2h : rates->loop;
}

double best_host_rate(const struct topology *topology, size_t device)
{
    const struct solo_rates *best = &topology->devices[device].best;
    return fmax(fmax(best->h2d, best->d2h), best->loop);
}

bool device_outruns_link(const struct topology *topology, size_t device)
{
    return best_host_rate(topology, device) >
           pcie_state_gb_per_s(device_link_of(&topology->machine->devices[device]).now);
}

const char *link_kind_name(enum link_kind kind)
{
    static const char *const NAMES[] = {NULL, NULL, "pcie", "relayed", "nvlink", "xgmi"};
    return NAMES[kind];
}

bool link_is_direct(enum link_kind kind)
{
    return kind == LINK_NVLINK || kind == LINK_XGMI;
}

const char *link_kind_title(enum link_kind kind)
{
    static const char *const TITLES[] = {"undetermined",          "undetermined", "PCIe",
                                         "relayed by other GPUs", "NVLink",       "xGMI"};
    return TITLES[kind];
}

size_t group_depth(const struct topology *topology, size_t group)
{
    size_t depth = 0;
    for (; topology->groups[group].parent != NO_INDEX; group = topology->groups[group].parent)
        depth++;
    return depth;
}

size_t count_levels(const struct topology *topology)
{
    size_t levels = 0;
    for (size_t group = 0; group < topology->group_count; group++)
        levels = size_max(levels, group_depth(topology, group) + 1);
    return levels;
}

size_t outermost_group(const struct topology *topology, size_t device)
{
    size_t group = topology->devices[device].group;
    while (group != NO_INDEX && topology->groups[group].parent != NO_INDEX)
        group = topology->groups[group].parent;
    return group;
}

const char *rate_text(double gb_per_s, struct pool *pool)
{
    static const double ROUNDS_TO_100 = 99.95, ROUNDS_TO_10 = 9.995, LEAST_WITH_TWO_DIGITS = 0.1;
    if (gb_per_s > 0 && gb_per_s < LEAST_WITH_TWO_DIGITS)
        return pool_printf(pool, "%.2g", gb_per_s);
    return pool_printf(pool, "%.*f", (gb_per_s < ROUNDS_TO_100) + (gb_per_s < ROUNDS_TO_10),
                       gb_per_s);
}

size_t count_pairs(const struct topology *topology, enum sharing sharing)
{
    size_t count = 0;
    FOR_EACH_PAIR (a, b, &topology->all)
        count += topology_pair(topology, a, b)->sharing == sharing;
    return count;
}

size_t count_undetermined_pairs(const struct topology *topology, size_t device)
{
    size_t count = 0;
    for (size_t other = 0; other < topology->machine->device_count; other++)
        count += other != device &&
                 topology_pair(topology, device, other)->sharing == SHARING_UNDETERMINED;
    return count;
}
