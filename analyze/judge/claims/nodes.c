/* Is each device on the node that the claim gives it? */
#include "analyze/judge/claims/rules.h"

#include <math.h>

/* The id of the device's claimed node. An old nvidia-smi gives only CPUs, which may tell it. */
static int claimed_node(const struct check *check, size_t device)
{
    const size_t counterpart = check->counterpart[device];
    int id = check->claim->machine.devices[counterpart].claimed_node;
    if (id != UNKNOWN)
        return id;
    const struct claimed_device *details = &check->claim->details[counterpart];
    const char *cpus = details->cpus ? details->cpus : details->first_cpus;
    for (size_t i = 0; i < check->machine->node_count; i++) {
        if (count_common_cpus(cpus, check->machine->nodes[i].cpus) == 0)
            continue;
        if (id != UNKNOWN)
            return UNKNOWN;
        id = check->machine->nodes[i].id;
    }
    return id;
}

static bool lists_unmeasured_node(struct check *check, int id)
{
    for (size_t i = 0; i < check->machine->unmeasured_count; i++)
        if (check->machine->unmeasured[i].node == id)
            return true;
    return false;
}

/* A node is refuted only by a rival that was tried in the same ways. */
static enum line_code judge_node(struct check *check, size_t device, int id)
{
    const struct machine *machine = check->machine;
    const struct device_answer *answer = &check->measured->devices[device];
    const size_t node = machine_find_node(machine, id);
    if (node != NO_INDEX && node == answer->node)
        return LINE_RIGHT_NODE;
    if (check->input->claim)
        return answer->node == NO_INDEX ? LINE_NO_NODE_GIVEN : LINE_WRONG_NODE;
    if (machine->node_count <= 1)
        return machine->node_count == 0 ? LINE_NO_NODE_TIMED : LINE_ONE_NODE;
    if (node == NO_INDEX)
        return lists_unmeasured_node(check, id) || machine->source == SOURCE_IMPORTED
                   ? LINE_NODE_NOT_MEASURED
                   : LINE_WRONG_NODE;

    const struct solo_rates *there = &answer->by_node[node];
    if (machine->nodes[node].unverified ||
        (answer->node != NO_INDEX && machine->nodes[answer->node].unverified))
        return LINE_NODE_UNVERIFIED;
    if ((isnan(there->ping_ns) && !isnan(answer->best.ping_ns)) ||
        (isnan(solo_bulk_rate(there)) && !isnan(solo_bulk_rate(&answer->best))))
        return LINE_NODE_NOT_MEASURED;
    const int socket = machine->nodes[node].socket;
    if (answer->node != NO_INDEX ||
        (answer->socket != UNKNOWN && socket != UNKNOWN && socket != answer->socket))
        return LINE_WRONG_NODE;
    return answer->socket == UNKNOWN ? LINE_NO_NEAREST_NODE : LINE_ONLY_SOCKET_KNOWN;
}

static void check_node(struct check *check, size_t device)
{
    const struct device_answer *answer = &check->measured->devices[device];
    const int id = claimed_node(check, device), home = device_node_id(check->measured, device);
    /* A matrix of peer access never gives a node. */
    if (id == UNKNOWN && (home == UNKNOWN || check->machine->node_count <= 1 ||
                          check->claim->format == CLAIM_SMI_P2P))
        return;
    struct claim_line line = {id == UNKNOWN ? LINE_UNSTATED_NODE : judge_node(check, device, id),
                              .devices = device_set_of(device)};
    if (line.code == LINE_UNSTATED_NODE || line.code == LINE_WRONG_NODE) {
        line.claimed = id;
        line.found = home;
        line.a = home != UNKNOWN || answer->socket == UNKNOWN ? NO_INDEX : (size_t)answer->socket;
    }
    check_add(check, line);
}

/* Without numbering nodes, a claim can still put two devices on one. Sysfs says -1 to doubt it. */
static void check_paths(struct check *check)
{
    const struct claim *reference = check->input->claim;
    FOR_EACH_PAIR (a, b, &check->measured->all) {
        const struct claimed_pair *pair = check_claimed_pair(check, a, b);
        if (!pair || pair->path == PATH_UNKNOWN || pair->sharing != SHARING_APART ||
            (claimed_node(check, a) != UNKNOWN && claimed_node(check, b) != UNKNOWN))
            continue;
        const size_t home_a = check->measured->devices[a].node,
                     home_b = check->measured->devices[b].node;
        const enum path_class path = reference ? claim_pair(reference, a, b)->path : PATH_UNKNOWN;
        if (pair->path != PATH_SYS &&
            (path == PATH_SYS || (home_a != NO_INDEX && home_b != NO_INDEX && home_a != home_b)))
            check_add_pair(check, (struct claim_line){.code = LINE_PATH_JOINS}, a, b);
        else if (pair->path == PATH_SYS && (path == PATH_PHB || path == PATH_NODE))
            check_add_pair(check, (struct claim_line){.code = LINE_PATH_PARTS}, a, b);
    }
}

void check_nodes(struct check *check)
{
    /* A hidden socket has no number, so check_cpus goes by its CPUs. */
    FOR_EACH_DEVICE (i, &check->listed)
        if (check->measured->devices[i].cpu_domain == NO_INDEX)
            check_node(check, i);
    if (check->claim->format != CLAIM_SYSFS)
        check_paths(check);
}
