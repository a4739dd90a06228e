#include "analyze/infer/rates/rates.h"

#include "analyze/infer/rates/estimates.h"
#include "analyze/infer/rates/thresholds.h"
#include "data/lib/rounds.h"
#include "data/lib/units.h"

#include <math.h>
#include <stdlib.h>

static const struct estimate NOT_MEASURED = {NAN, NAN, 0};

static int compare_flows(const void *left, const void *right)
{
    const struct mean_flow *a = left, *b = right;
    if (a->device != b->device)
        return size_compare(a->device, b->device);
    if (a->op != b->op)
        return size_compare(a->op, b->op);
    return a->node != b->node ? size_compare(a->node, b->node) : size_compare(a->peer, b->peer);
}

static int compare_experiments(const void *left, const void *right)
{
    const struct experiment *a = left, *b = right;
    int order = size_compare(a->flow_count, b->flow_count);
    for (size_t i = 0; order == 0 && i < a->flow_count; i++)
        order = compare_flows(&a->flows[i], &b->flows[i]);
    return order;
}

/* Of one-trial experiments; rounds stay in the order taken. */
static int compare_rounds(const void *left, const void *right)
{
    const struct experiment *a = left, *b = right;
    const int order = compare_experiments(a, b);
    return order ? order : size_compare(a->trial_count, b->trial_count);
}

/* Makes an experiment of each trial, with the trial's index parked in trial_count. */
static void list_trials(struct rates *rates, struct mean_flow *flows, double *values)
{
    const struct run *run = rates->run;
    for (size_t i = 0; i < run->trial_count; i++) {
        const struct trial *trial = &run->trials[i];
        struct mean_flow *first = &flows[trial->first_flow];
        bool usable = trial->flow_count > 0;
        for (size_t j = 0; j < trial->flow_count; j++) {
            const struct flow *flow = &run->flows[trial->first_flow + j];
            first[j] = (struct mean_flow){flow->device, flow->op, flow->node, flow->peer,
                                          .rate.value = flow->value};
            usable = usable && first[j].rate.value > 0;
        }
        if (!usable)
            continue;
        qsort(first, trial->flow_count, sizeof *first, compare_flows);
        for (size_t j = 0; j < trial->flow_count; j++)
            values[trial->first_flow + j] =
                (op_is_latency(first[j].op) ? -1 : 1) * log(first[j].rate.value);
        rates->experiments[rates->experiment_count++] =
            (struct experiment){.flows = first, .flow_count = trial->flow_count, .trial_count = i};
    }
}

static void merge_rounds(struct rates *rates, size_t *trials)
{
    struct experiment *experiments = rates->experiments;
    const size_t round_count = rates->experiment_count;
    qsort(experiments, round_count, sizeof *experiments, compare_rounds);
    size_t count = 0;
    for (size_t i = 0; i < round_count; i++) {
        const struct experiment round = experiments[i];
        trials[i] = round.trial_count;
        if (count == 0 || compare_experiments(&experiments[count - 1], &round) != 0)
            experiments[count++] = (struct experiment){
                .flows = round.flows, .flow_count = round.flow_count, .trials = &trials[i]};
        experiments[count - 1].trial_count++;
    }
    rates->experiment_count = count;
}

static int compute(struct rates *rates, struct pool *pool, struct error *error)
{
    const struct run *run = rates->run;
    rates->experiments = pool_alloc(pool, run->trial_count, sizeof *rates->experiments);
    size_t *trials = pool_alloc(pool, run->trial_count, sizeof *trials);
    struct mean_flow *flows = pool_alloc(pool, run->flow_count, sizeof *flows);
    double *values = pool_alloc(pool, run->flow_count, sizeof *values);
    if (!rates->experiments || !trials || !flows || !values)
        return fail_no_memory(error);
    list_trials(rates, flows, values);
    merge_rounds(rates, trials);
    for (size_t i = 0; i < rates->experiment_count; i++)
        for (size_t j = 0; j < rates->experiments[i].flow_count; j++)
            rates->experiments[i].flows[j].solo =
                rates_find(rates, &rates->experiments[i].flows[j], 1);
    rates->observed = values;
    return estimate_experiments(rates, pool, error);
}

int rates_compute(struct rates *rates, const struct run *run, struct pool *pool,
                  struct error *error)
{
    *rates = (struct rates){.run = run};
    return compute(rates, pool, error);
}

int rates_compute_by_pairs(struct rates *rates, const struct run *run, struct pool *pool,
                           struct error *error)
{
    *rates = (struct rates){.run = run, .pairs_show_drift = true};
    return compute(rates, pool, error);
}

const struct experiment *rates_find(const struct rates *rates, struct mean_flow *flows,
                                    size_t count)
{
    if (count > 1)
        qsort(flows, count, sizeof *flows, compare_flows);
    const struct experiment key = {.flows = flows, .flow_count = count};
    return bsearch(&key, rates->experiments, rates->experiment_count, sizeof key,
                   compare_experiments);
}

struct estimate rates_solo(const struct rates *rates, size_t device, enum op op, size_t node,
                           size_t peer)
{
    struct mean_flow flow = {.device = device, .op = op, .node = node, .peer = peer};
    const struct experiment *experiment = rates_find(rates, &flow, 1);
    return experiment ? experiment->flows[0].rate : NOT_MEASURED;
}

bool estimates_agree(struct estimate a, struct estimate b)
{
    return fabs(log(a.value / b.value)) <= LIKELY_SIGMAS * hypot(a.error, b.error);
}

/* Nodes that agree are pooled: taking the largest would pick the luckiest. */
struct estimate rates_best_solo(const struct rates *rates, size_t device, enum op op)
{
    const size_t node_count = rates->run->machine.node_count;
    const double sign = op_is_latency(op) ? -1 : 1;
    struct estimate solos[MAX_NODES + 1], best = NOT_MEASURED;
    double best_bound = -INFINITY;
    for (size_t i = 0; i <= node_count; i++) {
        solos[i] = rates_solo(rates, device, op, i < node_count ? i : NO_INDEX, NO_INDEX);
        const double bound = sign * log(solos[i].value) - solos[i].error;
        if (bound > best_bound) {
            best = solos[i];
            best_bound = bound;
        }
    }

    struct weighted_mean mean = {0};
    size_t rounds = 0;
    for (size_t i = 0; i <= node_count; i++) {
        if (estimates_agree(solos[i], best)) {
            mean_add(&mean, solos[i].value, solos[i].error * solos[i].error);
            rounds += solos[i].rounds;
        }
    }
    return rounds > 0 ? (struct estimate){mean.value, 1 / sqrt(mean.weight), rounds} : NOT_MEASURED;
}

enum op rates_latency_op(const struct rates *rates, size_t device)
{
    return isnan(rates_best_solo(rates, device, OP_CHASE).value) ? OP_PING : OP_CHASE;
}
