#include "analyze/read/merge.h"

#include "analyze/read/tools/import.h"

/* Benchmarks number GPUs as their runtime does, and claims in bus order. GPUs are listed first. */
size_t machine_find_same(const struct machine *lead, const struct machine *other, size_t device)
{
    const struct device *wanted = &other->devices[device];
    if (wanted->kind != DEVICE_GPU)
        return starts_with(wanted->name, "NIC") ? NO_INDEX
                                                : machine_find_device(lead, wanted->name);
    const size_t count = machine_count_devices(lead, DEVICE_GPU);
    const bool by_id =
        gpu_place_on_bus(lead, 0) != NO_INDEX && gpu_place_on_bus(other, device) != NO_INDEX;
    const bool by_place = gpu_place_on_bus(lead, 0) != NO_INDEX && other->source == SOURCE_CLAIMED;
    if (!by_id && count != machine_count_devices(other, DEVICE_GPU))
        return NO_INDEX;
    for (size_t gpu = 0; gpu < count; gpu++)
        if (by_id ? same_bus_id(lead->devices[gpu].bus_id, wanted->bus_id)
                  : device == (by_place ? gpu_place_on_bus(lead, gpu) : gpu))
            return gpu;
    return NO_INDEX;
}

bool machines_have_same_gpus(const struct machine *lead, const struct machine *other)
{
    for (size_t i = 0; i < other->device_count; i++) {
        const size_t same = machine_find_same(lead, other, i);
        const char *model = other->devices[i].model;
        if (same == NO_INDEX ||
            (model && lead->devices[same].model && strcmp(model, lead->devices[same].model) != 0))
            return false;
    }
    return lead->device_count == other->device_count && lead->node_count >= other->node_count;
}

enum trial_shape {
    SHAPE_LOCAL, /* within one GPU's memory */
    SHAPE_SOLO,
    SHAPE_TWO_WAY,
    SHAPE_CROWD,
    SHAPE_COUNT,
};

/* A bit for each op in each shape. A link's trials are judged together, and so are one kind. */
static uint64_t kind_of(const struct run *run, const struct trial *trial)
{
    const struct flow *flows = &run->flows[trial->first_flow];
    const enum trial_shape shape = flows->peer == flows->device ? SHAPE_LOCAL
                                   : trial->flow_count == 1 || op_names_peer(flows->op) ? SHAPE_SOLO
                                   : flows[1].op != flows->op ? SHAPE_TWO_WAY
                                                              : SHAPE_CROWD;
    return UINT64_C(1) << (flows->op * SHAPE_COUNT + shape);
}

/* Two tools' rates for one transfer are no repeats of it: the slower would pass for a dip. */
void run_fill_in(struct run *lead, const struct run *other)
{
    size_t same[MAX_DEVICES];
    for (size_t i = 0; i < other->machine.device_count; i++)
        same[i] = machine_find_same(&lead->machine, &other->machine, i);
    uint64_t held = 0;
    for (size_t i = 0; i < lead->trial_count; i++)
        held |= kind_of(lead, &lead->trials[i]);
    for (size_t i = 0; i < other->trial_count; i++) {
        const struct trial *trial = &other->trials[i];
        if (held & kind_of(other, trial))
            continue;
        struct transfer flows[MAX_DEVICES]; /* no tool's trial has more */
        for (size_t j = 0; j < trial->flow_count; j++) {
            const struct flow *flow = &other->flows[trial->first_flow + j];
            flows[j] = (struct transfer){flow->op, same[flow->device], NO_INDEX,
                                         flow->peer == NO_INDEX ? NO_INDEX : same[flow->peer],
                                         flow->value};
        }
        import_add_trial(lead, trial->round, flows, trial->flow_count);
    }
    const size_t access_count = lead->peer_access_count == 0 ? other->peer_access_count : 0;
    for (size_t i = 0; i < access_count; i++) {
        struct peer_access access = other->peer_access[i];
        access.device = same[access.device];
        access.peer = same[access.peer];
        import_add_access(lead, access);
    }
}
