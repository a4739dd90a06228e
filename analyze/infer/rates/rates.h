/* From samples to rates: trials of the same flows are rounds of one experiment. */
#ifndef TOPO_RATES_H
#define TOPO_RATES_H

#include "analyze/model/run.h"

#include <math.h>

/* GB/s, or nanoseconds for a ping. Dips are left out, and drift is divided out. */
struct estimate {
    double value;  /* NAN when it was not measured */
    double error;  /* relative standard error, from the noise pooled over like experiments */
    size_t rounds; /* how many it rests on */
};

/* A mean by inverse variances. It starts zeroed, and its own variance is 1 / weight. */
struct weighted_mean {
    double value, weight;
};

static inline void mean_add(struct weighted_mean *mean, double value, double variance)
{
    mean->weight += 1 / variance;
    mean->value += (value - mean->value) / (variance * mean->weight);
}

/* One flow of an experiment. */
struct mean_flow {
    size_t device;
    enum op op;
    size_t node, peer; /* or NO_INDEX */
    struct estimate rate;
    const struct experiment *solo; /* the same flow alone, or NULL */
};

struct experiment {
    struct mean_flow *flows; /* by device, op, node and peer */
    size_t flow_count;
    size_t *trials; /* its rounds, as indices into the run */
    size_t trial_count;
    struct estimate total; /* of all flows together */
    double spread;         /* of that total's log speed between rounds */
};

/* One flow's spread: in a total, the noise of two flows has partly cancelled. */
static inline double flow_spread(const struct experiment *experiment)
{
    return experiment->spread * (experiment->flow_count > 1 ? M_SQRT2 : 1);
}

/* A stretch of the run in which the host was slower. */
struct drift {
    size_t first, end; /* trials */
    size_t node;       /* whose buffers it hit; NO_INDEX for all */
    double size;       /* the log speed lost */
    double evidence;   /* the log likelihood gained */
    bool in_latency;   /* else in rate */
    bool notable;
};

static inline bool drift_holds(const struct drift *drift, size_t trial)
{
    return drift->first <= trial && trial < drift->end;
}

/* Whenever it ran: is the flow of the kind that the drift slows, with its buffer there? */
static inline bool drift_hits(const struct drift *drift, const struct mean_flow *flow)
{
    return op_is_latency(flow->op) == drift->in_latency && flow->node != NO_INDEX &&
           (drift->node == NO_INDEX || drift->node == flow->node);
}

struct rates {
    const struct run *run;
    struct experiment *experiments; /* fewest flows first */
    size_t experiment_count;
    /* Each round's log speeds as measured: from its trial's first_flow on, in the order of its
     * experiment's flows. */
    const double *observed;
    struct drift *drifts; /* the estimates are free of these */
    size_t drift_count;
    bool drifts_notably;
    bool pairs_show_drift; /* see rates_compute_by_pairs */
    double noise;          /* the relative spread of a bulk rate between rounds */
    double dip_share;      /* the share of bulk trials that fell well below their other rounds */
    double dip_risk;       /* the share to reckon with: never quite zero */
    bool noise_known;      /* false when too few experiments were repeated: then it is assumed */
};

int rates_compute(struct rates *rates, const struct run *run, struct pool *pool,
                  struct error *error);
/* The same, but any pair that is slower than its solos counts as a sign of drift, though it may be
 * contention. This sees a step that falls between the solos and the pairs. */
int rates_compute_by_pairs(struct rates *rates, const struct run *run, struct pool *pool,
                           struct error *error);

/* The experiment of exactly these flows, or NULL. It sorts them, and ignores their rates. */
const struct experiment *rates_find(const struct rates *rates, struct mean_flow *flows,
                                    size_t count);
struct estimate rates_solo(const struct rates *rates, size_t device, enum op op, size_t node,
                           size_t peer);
/* The device alone, from whichever node suits it best, or from an unnamed one. */
struct estimate rates_best_solo(const struct rates *rates, size_t device, enum op op);

/* The device's finest measure of latency to host memory. */
enum op rates_latency_op(const struct rates *rates, size_t device);

/* One round of ours may be a dip. Other tools print what they have already repeated. */
static inline bool rates_are_repeated(const struct rates *rates, size_t rounds)
{
    return rounds > 1 || rates->run->machine.source == SOURCE_IMPORTED;
}

/* Are they equal within their errors? False when either was not measured. */
bool estimates_agree(struct estimate a, struct estimate b);

#endif
