#include "analyze/infer/rates/solo.h"

#include <math.h>

/* The narrowest PCIe link, Gen1 x1, carries this much. */
static const double SLOWEST_PCIE_GB_PER_S = 0.18;

bool is_emulated(const struct topology *topology, size_t device)
{
    return device_is_soft_roce(&topology->machine->devices[device]) ||
           solo_bulk_rate(&topology->devices[device].best) < SLOWEST_PCIE_GB_PER_S;
}

/* The largest share by which the device does worse on one node than on its best; 0 in noise. */
static double worst_loss(const struct rates *rates, size_t device, enum op op)
{
    const struct estimate best = rates_best_solo(rates, device, op);
    double worst = 0;
    size_t measured = 0;
    for (size_t node = 0; node < rates->run->machine.node_count; node++) {
        const struct estimate solo = rates_solo(rates, device, op, node, NO_INDEX);
        if (isnan(solo.value))
            continue;
        measured++;
        if (!estimates_agree(solo, best))
            worst = fmax(worst, 1 - solo.value / best.value);
    }
    return measured > 1 ? worst : NAN;
}

static double two_way_total(const struct solo_rates *rates)
{
    return fmax(rates->h2d, 0) + fmax(rates->d2h, 0);
}

/* The best node's. A trial in which one direction was not timed is in no experiment. */
static void find_two_way_rates(const struct rates *rates, struct topology *topology)
{
    const struct run *run = rates->run;
    for (const struct trial *trial = run->trials; trial < run->trials + run->trial_count; trial++) {
        const struct flow *own = &run->flows[trial->first_flow];
        if (trial->flow_count != 2 || own[0].device != own[1].device || own[0].op == own[1].op ||
            own[0].op > OP_D2H || own[1].op > OP_D2H)
            continue;
        struct mean_flow flows[2];
        for (size_t i = 0; i < 2; i++)
            flows[i] = (struct mean_flow){own[i].device, own[i].op, own[i].node, own[i].peer,
                                          .rate.value = own[i].value > 0 ? own[i].value : NAN};
        const struct experiment *experiment = rates_find(rates, flows, 2);
        struct solo_rates *best = &topology->devices[own->device].two_way, both = *best;
        for (size_t i = 0; i < 2; i++)
            both.by_op[flows[i].op] = (experiment ? experiment->flows : flows)[i].rate.value;
        if (two_way_total(&both) > two_way_total(best))
            *best = both;
    }
}

void infer_solo_rates(const struct rates *rates, struct topology *topology)
{
    const struct machine *machine = topology->machine;
    find_two_way_rates(rates, topology);
    for (size_t device = 0; device < machine->device_count; device++) {
        struct device_answer *answer = &topology->devices[device];
        const enum op latency = rates_latency_op(rates, device);
        answer->best.ping_ns = rates_best_solo(rates, device, latency).value;
        for (size_t node = 0; node < machine->node_count; node++)
            answer->by_node[node].ping_ns =
                rates_solo(rates, device, latency, node, NO_INDEX).value;
        enum op bulk = OP_LOOP;
        for (enum op op = (enum op)HOST_OP_COUNT; op-- > 0;) {
            answer->best.by_op[op] = rates_best_solo(rates, device, op).value;
            for (size_t node = 0; node < machine->node_count; node++)
                answer->by_node[node].by_op[op] =
                    rates_solo(rates, device, op, node, NO_INDEX).value;
            bulk = isnan(answer->best.by_op[op]) ? bulk : op;
        }
        answer->far_penalty = worst_loss(rates, device, bulk);
    }
}
