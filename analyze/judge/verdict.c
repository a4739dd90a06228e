#include "analyze/judge/verdict.h"

#include "analyze/judge/rules.h"

void judge_add(struct judge *judge, struct finding finding)
{
    judgement_add(&judge->result, finding, judge->pool);
}

void judge_report(struct judge *judge, struct finding finding)
{
    if (!device_set_is_empty(&finding.devices))
        judge_add(judge, finding);
}

bool judge_weigh(struct judge *judge, const struct figure *figure, enum standing standing)
{
    const struct device_set devices = figure_devices(figure);
    if (standing == STANDING_BELOW && device_set_count_common(&devices, &judge->busy) > 0)
        standing = STANDING_UNSURE;
    const unsigned topic = 1U << FIGURE_KINDS[figure->kind].topic;
    if (standing == STANDING_GOOD)
        judge->result.good |= topic;
    if (standing == STANDING_UNSURE)
        judge->result.open |= topic;
    return standing == STANDING_BELOW;
}

double error_across_stages(const struct judge *judge)
{
    static const double UNDER_DRIFT = 0.15; /* five of them allow for a host at half its speed */
    return judgement_find(&judge->result, CODE_DRIFT) ? UNDER_DRIFT : 0;
}

void judge_mark_link(struct judge *judge, size_t a, size_t b, struct link_loss loss)
{
    const size_t count = judge->machine->device_count;
    device_set_add(&judge->result.slow_peers[a], b);
    device_set_add(&judge->result.slow_peers[b], a);
    judge->losses[a * count + b] = judge->losses[b * count + a] = loss;
}

/* Memory on a card has no CPUs. Where a VM gives it some, it is still a node more than the other
 * sockets have, and the home of no device. */
static bool is_expander(const struct machine *machine, const struct finding *slow_node)
{
    const size_t node = machine_find_node(machine, slow_node->node);
    if (node == NO_INDEX || !device_set_is_empty(&slow_node->devices))
        return false;
    size_t in_socket = 0, elsewhere = 0, later = 0;
    bool any_cpus = false;
    for (size_t i = 0; i < machine->node_count; i++) {
        const bool is_beside = machine->nodes[i].socket == machine->nodes[node].socket;
        in_socket += is_beside;
        elsewhere += !is_beside;
        later += i > node;
        any_cpus |= *machine->nodes[i].cpus != '\0';
    }
    return (any_cpus && !*machine->nodes[node].cpus) ||
           (later == 0 && elsewhere > 0 && in_socket == elsewhere + 1);
}

/* Inference holds each NUMA node against the others, since that takes its fitted model. */
static void take_inferred(struct judge *judge, bool notes)
{
    for (size_t i = 0; i < judge->topology->finding_count; i++) {
        struct finding finding = judge->topology->findings[i];
        if (finding.code == CODE_SLOW_NODE && is_expander(judge->machine, &finding))
            finding.code = CODE_EXPANDER_NODE;
        if ((FINDING_TRAITS[finding.code].kind == FINDING_NOTE) == notes)
            judge_add(judge, finding);
    }
    const struct figures *figures = &judge->topology->figures;
    if (figures_of(figures, FIGURE_FAR_H2D).count + figures_of(figures, FIGURE_FAR_LOOP).count > 0)
        judge->result.good |= 1U << TOPIC_NUMA_NODES;
}

struct judgement judge_machine(const struct input *input, struct pool *pool)
{
    const struct machine *machine = input->topology.machine;
    const size_t count = machine->device_count;
    struct judge judge = {input, &input->topology, machine, find_busy_gpus(machine), .pool = pool};
    judge.result.is_claim = machine->source == SOURCE_CLAIMED;
    judge.result.slow_peers = pool_alloc(pool, count, sizeof *judge.result.slow_peers);
    judge.losses = pool_alloc(pool, count * count, sizeof *judge.losses);
    if (pool->exhausted)
        return judge.result;
    take_inferred(&judge, false);
    judge_link_rates(&judge);
    judge_fabric(&judge);
    judge_peer_access(&judge);
    if (input->run) {
        judge_device_rates(&judge);
        judge_device_facts(&judge);
        judge_gpudirect(&judge);
    } else {
        judge_claimed_ports(&judge);
    }
    take_inferred(&judge, true);
    pool_release(pool, judge.losses);
    return judge.result;
}
