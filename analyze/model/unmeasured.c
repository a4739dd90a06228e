/* What it says of a machine that a part of it was not measured. */
#include "analyze/model/topology.h"

#include <math.h>
#include <string.h>

/* A NIC that is not cabled often shares its card with one that is. */
static bool shares_card_with_measured(const struct machine *machine, const struct unmeasured *item)
{
    struct bus_id own, other;
    if (!bus_id_parse(&own, item->bus_id))
        return false;
    for (size_t i = 0; i < machine->device_count; i++)
        if (bus_id_parse(&other, machine->devices[i].bus_id) && other.domain == own.domain &&
            other.bus == own.bus && other.device == own.device)
            return true;
    return false;
}

bool node_was_timed(const struct topology *topology, size_t node)
{
    for (size_t device = 0; device < topology->machine->device_count; device++)
        if (!isnan(solo_bulk_rate(&topology->devices[device].by_node[node])))
            return true;
    return false;
}

/* It has memory, and yet no device was timed with it. */
static bool is_untried_node(const struct topology *topology, size_t node)
{
    return node != NO_INDEX && topology->machine->nodes[node].memory_bytes > 0 &&
           !node_was_timed(topology, node);
}

enum machine_verdict unmeasured_verdict(const struct topology *topology,
                                        const struct unmeasured *item)
{
    const struct machine *machine = topology->machine;
    if (item->cause == UNMEASURED_LEFT_OUT || item->cause == UNMEASURED_SWITCH_MANAGER)
        return VERDICT_HEALTHY;
    if (item->device != NO_INDEX)
        return VERDICT_FAULTY;
    if (item->node != UNKNOWN)
        return is_untried_node(topology, machine_find_node(machine, item->node)) ? VERDICT_UNKNOWN
                                                                                 : VERDICT_HEALTHY;
    return item->kind == DEVICE_NIC && shares_card_with_measured(machine, item) ? VERDICT_HEALTHY
                                                                                : VERDICT_UNKNOWN;
}

bool unmeasured_are_alike(const struct topology *topology, const struct unmeasured *a,
                          const struct unmeasured *b)
{
    return a->kind == b->kind && strcmp(a->reason, b->reason) == 0 &&
           unmeasured_verdict(topology, a) == unmeasured_verdict(topology, b);
}
