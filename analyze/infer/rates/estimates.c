#include "analyze/infer/rates/estimates.h"

#include "analyze/infer/rates/thresholds.h"
#include "data/lib/rounds.h"

#include <math.h>
#include <string.h>

/* Experiments that are alike enough to share one noise figure. */
enum family {
    FAMILY_TOGETHER,
    FAMILY_PEER,
    FAMILY_SOLO, /* this and the next have one for each kind of device */
    FAMILY_LATENCY = FAMILY_SOLO + DEVICE_KIND_COUNT,
    FAMILY_COUNT = FAMILY_LATENCY + DEVICE_KIND_COUNT,
};

enum {
    SURE_ROUNDS = 3,       /* so many never dip alike */
    FEW_GAPS = 4,          /* with fewer, a spread is a guess */
    SOME_GAPS = 12,        /* enough to tell one spread from twice that */
    AMPLE_GAPS = 40,       /* from here on a family's own spread is good to a fifth */
    DRIFT_END_TRIALS = 10, /* a stretch's end is found to within so many; 20 gains nothing */
};

/* Bare metal repeats no better; less is the luck of a few rounds. */
static const double MIN_SPREAD = 0.001;
/* Another tool's two rounds are the halves of a matrix, which differ by this much without noise. */
static const double MATRIX_HALVES_SPREAD = 0.04;
/* Such a tool prints the peak of many copies, in which like GPUs agree to 0.2%; this leaves room.
 */
static const double PRINTED_SOLO_SPREAD = 0.01;
/* A run that showed no dip may still hide one: this is a cloud VM's share. */
static const double MIN_DIP_SHARE = 0.02;

struct estimator {
    struct rates *rates;
    double *speeds;  /* as rates->observed, corrected for drift */
    double *totals;  /* for each trial, of its flows together */
    double *scratch; /* room for a number for each trial */
};

static size_t family_of(const struct run *run, const struct experiment *experiment)
{
    const struct mean_flow *flow = experiment->flows;
    const size_t kind = run->machine.devices[flow->device].kind;
    return op_is_latency(flow->op)      ? FAMILY_LATENCY + kind
           : op_names_peer(flow->op)    ? FAMILY_PEER
           : experiment->flow_count > 1 ? FAMILY_TOGETHER
                                        : FAMILY_SOLO + kind;
}

static double gap_before(const struct estimator *estimator, const struct experiment *experiment,
                         size_t round)
{
    const size_t *trials = experiment->trials;
    return estimator->totals[trials[round]] - estimator->totals[trials[round - 1]];
}

/* Between successive rounds, in the families from `first` to before `end`. With `less_neighbour`,
 * less the same gap of the experiment before, which takes out a step that both crossed. */
static size_t list_gaps(const struct estimator *estimator, size_t first, size_t end,
                        bool less_neighbour)
{
    const struct rates *rates = estimator->rates;
    const struct experiment *last[MAX_NODES + 1] = {NULL}; /* on each node, and on none */
    size_t count = 0;
    for (const struct experiment *own = rates->experiments;
         own < rates->experiments + rates->experiment_count; own++) {
        if (family_of(rates->run, own) < first || family_of(rates->run, own) >= end)
            continue;
        const size_t node = own->flows->node == NO_INDEX ? MAX_NODES : own->flows->node;
        for (size_t round = 1; round < own->trial_count; round++) {
            const double gap = gap_before(estimator, own, round);
            if (!less_neighbour)
                estimator->scratch[count++] = fabs(gap);
            else if (last[node] && round < last[node]->trial_count)
                estimator->scratch[count++] =
                    fabs(gap - gap_before(estimator, last[node], round)) / M_SQRT2;
        }
        last[node] = own;
    }
    return count;
}

/* A family with few repeats is taken to be at least as noisy as `pooled` (1.5 wrong, harsh). */
static double spread_of(const struct estimator *estimator, size_t first, size_t end, double pooled)
{
    const size_t count = list_gaps(estimator, first, end, false);
    if (count < FEW_GAPS)
        return pooled;
    double own = spread_from_gaps(estimator->scratch, count);
    /* A step in the host's speed would pass for noise, and hide in it (8 wrong, drifting). */
    const size_t steady_count = own > RATE_TOLERANCE ? list_gaps(estimator, first, end, true) : 0;
    if (steady_count >= SOME_GAPS) {
        const double steady = spread_from_gaps(estimator->scratch, steady_count);
        own = 2 * steady < own ? steady : own;
    }
    own = fmax(own, MIN_SPREAD);
    return count < AMPLE_GAPS ? fmax(own, pooled) : own;
}

static void estimate_noise(const struct estimator *estimator)
{
    struct rates *rates = estimator->rates;
    const struct run *run = rates->run;
    for (size_t trial = 0; trial < run->trial_count; trial++) {
        double total = 0;
        for (size_t flow = 0; flow < run->trials[trial].flow_count; flow++)
            total += exp(estimator->speeds[run->trials[trial].first_flow + flow]);
        estimator->totals[trial] = log(total);
    }
    const double bulk = spread_of(estimator, 0, FAMILY_LATENCY, NAN);
    const double latency = spread_of(estimator, FAMILY_LATENCY, FAMILY_COUNT, NAN);
    rates->noise_known = !isnan(bulk);
    rates->noise = rates->noise_known ? bulk : RATE_TOLERANCE;

    double spreads[FAMILY_COUNT];
    for (size_t family = 0; family < FAMILY_COUNT; family++) {
        const double pooled = family < FAMILY_LATENCY ? bulk : latency;
        spreads[family] =
            spread_of(estimator, family, family + 1, isnan(pooled) ? RATE_TOLERANCE : pooled);
    }
    for (struct experiment *own = rates->experiments;
         own < rates->experiments + rates->experiment_count; own++) {
        own->spread = spreads[family_of(run, own)];
        if (run->machine.source != SOURCE_IMPORTED)
            continue;
        if (family_of(run, own) == FAMILY_PEER && own->trial_count > 1)
            own->spread = fmax(own->spread, MATRIX_HALVES_SPREAD);
        else if (family_of(run, own) >= FAMILY_SOLO && own->trial_count == 1)
            own->spread = PRINTED_SOLO_SPREAD;
    }
}

/* The level of the log speeds in `scratch`, as a speed. */
static struct estimate find_level(const struct estimator *estimator, size_t count,
                                  struct noise noise)
{
    const double level = undipped_level(estimator->scratch, count, noise);
    size_t kept = 0;
    for (size_t round = 0; round < count; round++)
        kept += round_agrees(estimator->scratch[round], level, noise);
    return (struct estimate){exp(level), noise.spread / sqrt((double)kept), kept};
}

static bool is_near(size_t trial, size_t boundary)
{
    return trial + DRIFT_END_TRIALS >= boundary && trial < boundary + DRIFT_END_TRIALS;
}

/* A round near the end of a drift may lie on its other side, and be off by all of its size. One
 * such round would raise a capacity, and leave all that this explains unexplained (0.3 points,
 * drifting). */
static double correction_error(const struct rates *rates, const struct experiment *experiment,
                               size_t trial)
{
    double most = 0;
    for (size_t i = 0; i < rates->drift_count; i++) {
        const struct drift *drift = &rates->drifts[i];
        const bool at_end = (drift->first > 0 && is_near(trial, drift->first)) ||
                            (drift->end < rates->run->trial_count && is_near(trial, drift->end));
        for (size_t flow = 0; at_end && flow < experiment->flow_count; flow++)
            if (drift_hits(drift, &experiment->flows[flow]))
                most = fmax(most, fabs(drift->size));
    }
    return most / LUCKY_SIGMAS;
}

/* Returns how many rounds dipped. */
static size_t estimate_experiment(const struct estimator *estimator, struct experiment *experiment)
{
    const struct rates *rates = estimator->rates;
    const struct noise noise = {experiment->spread, MIN_DIP_SHARE};
    for (size_t round = 0; round < experiment->trial_count; round++)
        estimator->scratch[round] = estimator->totals[experiment->trials[round]];
    experiment->total = find_level(estimator, experiment->trial_count, noise);
    const double level = log(experiment->total.value);
    size_t dips = 0;
    double least_error = INFINITY;
    for (const size_t *trial = experiment->trials;
         trial < experiment->trials + experiment->trial_count; trial++) {
        if (round_agrees(estimator->totals[*trial], level, noise))
            least_error = fmin(least_error, correction_error(rates, experiment, *trial));
        else
            dips += estimator->totals[*trial] < level - log(LINK_VARIATION);
    }

    /* Each flow over the rounds that agree in total: a dip may hit it alone. */
    double sum = 0;
    for (size_t flow = 0; flow < experiment->flow_count; flow++) {
        size_t count = 0;
        for (const size_t *trial = experiment->trials;
             trial < experiment->trials + experiment->trial_count; trial++)
            if (round_agrees(estimator->totals[*trial], level, noise))
                estimator->scratch[count++] =
                    estimator->speeds[rates->run->trials[*trial].first_flow + flow];
        struct estimate *rate = &experiment->flows[flow].rate;
        *rate =
            find_level(estimator, count, (struct noise){flow_spread(experiment), noise.dip_share});
        rate->value = op_is_latency(experiment->flows[flow].op) ? 1 / rate->value : rate->value;
        rate->error = fmax(rate->error, least_error);
        sum += rate->value;
    }
    /* Flows may trade bandwidth between rounds, and then their best rounds do not add up (0.5
     * wrong, harsh). */
    experiment->total.value = op_is_latency(experiment->flows->op)
                                  ? sum
                                  : fmin(sum, exp(level + experiment->total.error));
    for (size_t flow = 0; flow < experiment->flow_count; flow++)
        experiment->flows[flow].rate.value *= experiment->total.value / sum;
    experiment->total.error = fmax(experiment->total.error, least_error);
    return dips;
}

/* A solo dipped in every round if its flow does clearly better in the pairs that did not slow it,
 * and those then stand in for it (1 wrong, harsh). But on real VMs load raises every GPU's rate by
 * up to 42%, so none is raised that enough rounds confirm, nor above the fastest. */
static void mend_dipped_solos(struct rates *rates, struct weighted_mean *in_pairs)
{
    const struct experiment *const end = rates->experiments + rates->experiment_count;
    double fastest[OP_COUNT] = {0};
    for (const struct experiment *own = rates->experiments; own < end && own->flow_count <= 2;
         own++) {
        for (const struct mean_flow *flow = own->flows; flow < own->flows + own->flow_count;
             flow++) {
            if (flow->solo == own)
                fastest[flow->op] = fmax(fastest[flow->op], flow->rate.value);
            else if (flow->solo && flow->rate.rounds > 1 &&
                     flow->rate.value >= flow->solo->total.value)
                mean_add(&in_pairs[flow->solo - rates->experiments],
                         fmin(flow->rate.value, fastest[flow->op]), 1);
        }
    }
    for (size_t i = 0; i < rates->experiment_count; i++) {
        struct experiment *solo = &rates->experiments[i];
        if (solo->total.rounds < SURE_ROUNDS && in_pairs[i].weight > 1 &&
            in_pairs[i].value > LINK_VARIATION * solo->total.value)
            solo->flows->rate.value = solo->total.value = in_pairs[i].value;
    }
}

int estimate_experiments(struct rates *rates, struct pool *pool, struct error *error)
{
    const struct run *run = rates->run;
    const struct estimator estimator = {rates, pool_alloc(pool, run->flow_count, sizeof(double)),
                                        pool_alloc(pool, run->trial_count, sizeof(double)),
                                        pool_alloc(pool, run->trial_count, sizeof(double))};
    struct weighted_mean *in_pairs = pool_alloc(pool, rates->experiment_count, sizeof *in_pairs);
    if (pool->exhausted)
        return fail_no_memory(error);
    memcpy(estimator.speeds, rates->observed, run->flow_count * sizeof(double));
    estimate_noise(&estimator);
    /* Another tool's rounds are in no order of time. */
    if (run->machine.source != SOURCE_IMPORTED &&
        remove_drift(rates, estimator.speeds, pool, error))
        return -1;
    if (rates->drift_count > 0)
        estimate_noise(&estimator);

    size_t dips = 0, rounds = 0;
    for (struct experiment *own = rates->experiments;
         own < rates->experiments + rates->experiment_count; own++) {
        const size_t dipped = estimate_experiment(&estimator, own);
        if (own->trial_count > 1 && !op_is_latency(own->flows->op)) {
            dips += dipped;
            rounds += own->trial_count;
        }
    }
    rates->dip_share = rounds > 0 ? (double)dips / (double)rounds : 0;
    rates->dip_risk = fmax(MIN_DIP_SHARE, rates->dip_share);
    mend_dipped_solos(rates, in_pairs);
    return 0;
}
