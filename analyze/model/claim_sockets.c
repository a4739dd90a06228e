/*
 * Which nodes of a claim share a socket. Sysfs and hwloc state it. Elsewhere it can follow from the
 * node numbers: a GPU server with split sockets has at most two, and numbers their nodes in turn.
 */
#include "analyze/model/claim.h"

enum {
    MAX_NODES_PER_SOCKET = 4, /* NPS4 on EPYC and SNC4 on Xeon */
    MAX_SPLIT_NODES = 2 * MAX_NODES_PER_SOCKET,
    MAX_SOCKETS = 4, /* a four-way Grace Hopper node; more nodes than this mean split sockets */
};

static int run_length(const struct id_set *cpus, int first)
{
    int length = 0;
    while (id_set_has(cpus, first + length))
        length++;
    return length;
}

/* Linux numbers second threads after all first ones: "24-31,88-95" is 8 of 64 cores. Else 0. */
static int node_total_from_threads(const struct node *node)
{
    const struct id_set cpus = node_cpus(node);
    const int first = id_set_next(&cpus, -1);
    const int cores = run_length(&cpus, first);
    const int sibling = id_set_next(&cpus, first + cores);
    if (cores < 2 || sibling < 0 || id_set_count(&cpus) != 2 * (size_t)cores ||
        run_length(&cpus, sibling) != cores || first != node->id * cores)
        return 0;
    return (sibling - first) % cores == 0 ? (sibling - first) / cores : 0;
}

/* The other AMD CPU is in the MI300A, of which a node has four, each its own socket. */
static bool is_epyc(const struct machine *machine)
{
    for (size_t i = 0; i < machine->device_count; i++)
        if (device_is_mi300a(&machine->devices[i]))
            return false;
    return machine_has_fact(machine, "cpu_vendor", "AuthenticAMD");
}

/* A claim lists only the nodes that have devices. Gives how many there are in all, or 0. */
static int node_total(const struct machine *machine)
{
    int highest = 0;
    for (size_t i = 0; i < machine->node_count; i++)
        if (machine->nodes[i].id > highest)
            highest = machine->nodes[i].id;
    for (size_t i = 0; i < machine->node_count; i++) {
        const int total = node_total_from_threads(&machine->nodes[i]);
        if (total > highest)
            return total;
    }
    if (highest >= MAX_SPLIT_NODES)
        return 0;
    /* An EPYC socket has 1, 2 or 4 nodes. A Xeon may have 3, so only node 6 or 7 tells there. */
    if (highest >= (is_epyc(machine) ? MAX_NODES_PER_SOCKET : MAX_SPLIT_NODES - 2))
        return MAX_SPLIT_NODES;
    return is_epyc(machine) && highest >= 2 ? MAX_NODES_PER_SOCKET : 0;
}

static bool sockets_stated(const struct machine *machine)
{
    for (size_t i = 0; i < machine->node_count; i++)
        if (machine->nodes[i].socket != UNKNOWN)
            return true;
    return false;
}

/* Gives how many consecutive nodes surely share a socket, or 0, and numbers sockets if it can. */
static int deduce_sockets(struct claim *claim)
{
    struct machine *machine = &claim->machine;
    const int total = node_total(machine);
    const int half = total / 2;
    if (total % 2 != 0 || half < 2 || (total <= MAX_SOCKETS && !is_epyc(machine)))
        return 0;
    if (total > MAX_NODES_PER_SOCKET && total <= MAX_SPLIT_NODES) {
        for (size_t i = 0; i < machine->node_count; i++)
            machine->nodes[i].socket = machine->nodes[i].id / half;
        claim_add_note(
            claim, CLAIM_REMARK,
            "the claim names no sockets; its numbering points to %d NUMA nodes, taken as "
            "two sockets of %d",
            total, half);
    } else {
        claim_add_note(
            claim, CLAIM_REMARK,
            "the claim names no sockets; with one socket or two, NUMA nodes 0-%d share one "
            "and so do %d-%d",
            half - 1, half, total - 1);
    }
    return half;
}

static bool share_socket(const struct machine *machine, int id_a, int id_b, int span)
{
    const size_t a = machine_find_node(machine, id_a), b = machine_find_node(machine, id_b);
    if (a == NO_INDEX || b == NO_INDEX)
        return false;
    if (a == b) /* some drivers print SYS for NODE */
        return true;
    if (span > 0)
        return id_a / span == id_b / span;
    return machine->nodes[a].socket != UNKNOWN &&
           machine->nodes[a].socket == machine->nodes[b].socket;
}

int claim_finish(struct claim *claim, struct error *error)
{
    const struct machine *machine = &claim->machine;
    const bool deducible = claim->format != CLAIM_SYSFS && claim->format != CLAIM_HWLOC &&
                           machine->node_count > 1 && !sockets_stated(machine);
    const int span = deducible ? deduce_sockets(claim) : 0;

    const struct device_set all = machine_all_devices(machine);
    FOR_EACH_PAIR (a, b, &all) {
        struct claimed_pair pair = *claim_pair(claim, a, b);
        pair.inside_socket =
            pair.path == PATH_SYS && share_socket(machine, machine->devices[a].claimed_node,
                                                  machine->devices[b].claimed_node, span);
        claim_set_pair(claim, a, b, pair);
    }
    return pool_check(&machine->pool, error);
}
