/*
 * Steps and bursts in the host's speed. The rounds of a flow should be at one level. A stretch of
 * the run, on one NUMA node or all, is corrected if that brings enough of them there. Stretches are
 * found one at a time: first over a coarse grid of sizes, then over a fine one.
 */
#include "analyze/infer/rates/estimates.h"
#include "analyze/infer/rates/series.h"
#include "analyze/infer/rates/thresholds.h"

#include <math.h>
#include <string.h>

/* In log speed. A smaller change moves no answer, and is not worth a finding. */
static const double LEAST_SIZE = 0.04;
/* The ratio between one size of each grid and the next. */
static const double COARSE_STEP = 1.5, FINE_STEP = 1.1;
/* The true size lies anywhere between two of a grid: the standard error that this adds, as a share.
 */
static const double COARSE_ERROR = 0.125, FINE_ERROR = 0.025;
/* Where pairs count as signs of drift, a stretch around them fits about as well as a step that
 * lasts. It must have this many times the step's evidence (0.2 points, drifting).
 */
static const double LASTING_ADVANTAGE = 3;

enum {
    MAX_DRIFTS = 32,  /* in rate, and again in latency; it bounds the time of a hopeless run */
    COARSE_SIZES = 7, /* up to a loss of over a third */
    FINE_SIZES = 4,   /* to each side of a coarse one, as far as its neighbours */
};

/* What a stretch is first taken to be. */
enum shape {
    SHAPE_STEP,
    SHAPE_BURST,
    SHAPE_COUNT,
};

struct search {
    struct rates *rates;
    double *speeds;
    size_t trial_count, node_count;
    bool in_latency;
    struct series_list by_node[MAX_NODES];
    double *gains, *pooled; /* for each shape and trial: of one node, and of all */
};

static struct series_list series_of(const struct search *search, size_t node)
{
    return node != NO_INDEX ? search->by_node[node]
                            : (struct series_list){search->by_node[0].first,
                                                   search->by_node[search->node_count - 1].end};
}

/* Sets each point's gains for a stretch of this size, which is known to the share `error`. */
static void weigh(const struct search *search, struct series_list list, double size, double error)
{
    for (struct series *series = list.first; series < list.end; series++) {
        const double precision =
            1 / (series->spread * series->spread + size * error * size * error);
        for (struct point *point = series->points; point < series->end; point++) {
            const double off = search->speeds[point->flow] - series->level;
            const double now = point_misfit(series, off, precision);
            point->inside =
                (float)(series->weight * (now - point_misfit(series, off + size, precision)));
            point->outside =
                (float)(series->weight * (now - point_misfit(series, off - size, precision)));
            float *explains = size > 0 ? &point->inside : &point->outside;
            if (point->may_be_low && off < 0 && *explains > 0)
                *explains = 0;
        }
    }
}

static float gain_if_all_outside(const struct series *series)
{
    float gain = 0;
    for (const struct point *point = series->points; point < series->end; point++)
        gain += point->outside;
    return gain;
}

/* Adds to each trial what the series gains by it, as a stretch grows from `anchor` forward or back.
 * Its level may hold or rise, whichever is better. */
static void add_growing(const struct series *series, size_t anchor, bool backward, double *gains)
{
    float holding = 0, rising = gain_if_all_outside(series), before = rising > 0 ? rising : 0;
    for (ptrdiff_t i = 0; i < series->end - series->points; i++) {
        const struct point *point = backward ? series->end - 1 - i : series->points + i;
        if (backward != (point->trial < anchor))
            continue;
        holding += point->inside;
        rising -= point->outside;
        const float gain = holding > rising ? holding : rising;
        gains[point->trial] += gain - before;
        before = gain;
    }
}

/* The same, for a stretch too short to hold two of its points. */
static void add_singly(const struct series *series, double *gains)
{
    const float rising = gain_if_all_outside(series);
    for (const struct point *point = series->points; point < series->end; point++)
        gains[point->trial] +=
            point->inside > rising - point->outside ? point->inside : rising - point->outside;
}

/* Each end of a stretch that lies inside the run has a price. */
static void keep_if_better(struct drift *drift, size_t first, size_t end, size_t count, double gain)
{
    const double evidence = gain - PRICE - (first > 0 && end < count ? DOUBT : 0);
    if (evidence > drift->evidence && end - first < count) {
        drift->first = first;
        drift->end = end;
        drift->evidence = evidence;
    }
}

/* Moves its first trial or its last to where it gains most. */
static void place_end(const double *gains, size_t count, struct drift *drift, bool backward)
{
    size_t first = backward ? drift->end : drift->first, end = first;
    drift->evidence = -INFINITY;
    for (double gain = 0; backward ? first > 0 : end < count;) {
        gain += gains[backward ? --first : end++];
        keep_if_better(drift, first, end, count, gain);
    }
}

static void place_burst(const double *gains, size_t count, struct drift *drift)
{
    double gain = 0;
    drift->evidence = -INFINITY;
    for (size_t first = 0, end = 0; end < count; end++) {
        first = gain > 0 ? first : end;
        gain = (gain > 0 ? gain : 0) + gains[end];
        keep_if_better(drift, first, end + 1, count, gain);
    }
}

static void move_end(const struct search *search, struct drift *drift, bool backward)
{
    const struct series_list list = series_of(search, drift->node);
    memset(search->gains, 0, search->trial_count * sizeof *search->gains);
    for (const struct series *series = list.first; series < list.end; series++)
        add_growing(series, backward ? drift->end : drift->first, backward, search->gains);
    place_end(search->gains, search->trial_count, drift, backward);
}

/* Least squares, over the points that agree with the size so far (6 wrong, drifting). */
static void fit_size(const struct search *search, struct drift *drift)
{
    const struct series_list list = series_of(search, drift->node);
    struct weighted_mean change = {0};
    weigh(search, list, drift->size, FINE_ERROR);
    for (const struct series *series = list.first; series < list.end; series++) {
        double advantage = 0; /* of a level that rises over one that holds */
        for (const struct point *point = series->points; point < series->end; point++)
            advantage += drift_holds(drift, point->trial) ? -point->inside : point->outside;
        const double level = series->level + (advantage > 0 ? drift->size : 0);
        struct weighted_mean sides[2] = {0};
        for (const struct point *point = series->points; point < series->end; point++) {
            const bool inside = drift_holds(drift, point->trial);
            const double off = search->speeds[point->flow] + inside * drift->size - level;
            if (!point->may_be_low &&
                fabs(off) <= LIKELY_SIGMAS * (series->spread + FINE_ERROR * fabs(drift->size)))
                mean_add(&sides[inside], off, series->spread * series->spread);
        }
        if (sides[0].weight > 0 && sides[1].weight > 0)
            mean_add(&change, sides[0].value - sides[1].value,
                     1 / sides[0].weight + 1 / sides[1].weight);
    }
    drift->size += change.value;
}

/* The best stretch near this one, in size and in time. */
static struct drift refine(const struct search *search, struct drift rough)
{
    struct drift best = {.evidence = -INFINITY};
    for (int step = -FINE_SIZES; step <= FINE_SIZES; step++) {
        struct drift drift = rough;
        drift.size *= pow(FINE_STEP, step);
        weigh(search, series_of(search, drift.node), drift.size, FINE_ERROR);
        move_end(search, &drift, rough.first == 0);
        move_end(search, &drift, rough.first > 0);
        best = drift.evidence > best.evidence ? drift : best;
    }
    if (best.evidence > 0)
        fit_size(search, &best);
    return best;
}

static void keep_best(const double *gains, size_t count, struct drift whole, struct drift *best)
{
    for (enum shape shape = 0; shape < SHAPE_COUNT; shape++) {
        struct drift drift = whole;
        if (shape == SHAPE_BURST)
            place_burst(&gains[shape * count], count, &drift);
        else
            place_end(&gains[shape * count], count, &drift, true);
        best[shape] = drift.evidence > best[shape].evidence ? drift : best[shape];
    }
}

/* Improves the best stretch of each shape by those of this size, on each node and on all. */
static void try_size(const struct search *search, double size, struct drift *best)
{
    const size_t count = search->trial_count;
    struct drift whole = {.end = count, .size = size, .in_latency = search->in_latency};
    memset(search->pooled, 0, SHAPE_COUNT * count * sizeof *search->pooled);
    for (whole.node = 0; whole.node < search->node_count; whole.node++) {
        const struct series_list list = series_of(search, whole.node);
        double *gains = memset(search->gains, 0, SHAPE_COUNT * count * sizeof *gains);
        for (struct series *series = list.first; series < list.end; series++) {
            weigh(search, (struct series_list){series, series + 1}, size, COARSE_ERROR);
            add_growing(series, count, true, &gains[SHAPE_STEP * count]);
            add_singly(series, &gains[SHAPE_BURST * count]);
        }
        for (size_t i = 0; i < SHAPE_COUNT * count; i++)
            search->pooled[i] += gains[i];
        if (search->node_count > 1)
            keep_best(gains, count, whole, best);
    }
    whole.node = NO_INDEX;
    keep_best(search->pooled, count, whole, best);
}

/* Adds `size` to the log speeds that the stretch holds. */
static void correct(const struct search *search, const struct drift *drift, double size)
{
    const struct rates *rates = search->rates;
    for (const struct experiment *own = rates->experiments;
         own < rates->experiments + rates->experiment_count; own++)
        for (const size_t *trial = own->trials; trial < own->trials + own->trial_count; trial++)
            for (size_t i = 0; drift_holds(drift, *trial) && i < own->flow_count; i++)
                if (drift_hits(drift, &own->flows[i]))
                    search->speeds[rates->run->trials[*trial].first_flow + i] += size;
    const struct series_list list = series_of(search, drift->node);
    for (struct series *series = list.first; series < list.end; series++)
        series_find_level(series, search->speeds);
}

/* The least correction so far among the points that the stretch holds. */
static double least_correction(const struct search *search, const struct drift *drift)
{
    const struct series_list list = series_of(search, drift->node);
    double least = INFINITY;
    for (const struct series *series = list.first; series < list.end; series++)
        for (const struct point *point = series->points; point < series->end; point++)
            if (drift_holds(drift, point->trial))
                least =
                    fmin(least, search->speeds[point->flow] - search->rates->observed[point->flow]);
    return least;
}

/* A stretch of negative size may only take back what earlier ones corrected too much (2 wrong and
 * 0.5 points, drifting). */
static bool is_real(const struct search *search, const struct drift *drift)
{
    return drift->evidence > 0 && fabs(drift->size) >= RATE_TOLERANCE &&
           (drift->size > 0 || least_correction(search, drift) + drift->size > -RATE_TOLERANCE);
}

/* The stretch that explains most; it has no evidence if there is none. */
static struct drift find_best(const struct search *search, bool may_take_back)
{
    struct drift best = {0};
    for (int sign = 1; sign >= (may_take_back ? -1 : 1); sign -= 2) {
        struct drift rough[SHAPE_COUNT];
        for (enum shape shape = 0; shape < SHAPE_COUNT; shape++)
            rough[shape] = (struct drift){.evidence = -DOUBT}; /* the exact size will gain more */
        for (int step = 0; step < COARSE_SIZES; step++)
            try_size(search, sign * LEAST_SIZE * pow(COARSE_STEP, step), rough);
        for (enum shape shape = 0; shape < SHAPE_COUNT; shape++) {
            const struct drift drift = rough[shape].size != 0 ? refine(search, rough[shape]) : best;
            const bool lasts = search->rates->pairs_show_drift && best.end == search->trial_count;
            if (drift.evidence > (lasts ? LASTING_ADVANTAGE : 1) * best.evidence &&
                is_real(search, &drift))
                best = drift;
        }
    }
    return best;
}

static void find_drifts(const struct search *search)
{
    struct rates *rates = search->rates;
    const size_t first = rates->drift_count;
    while (rates->drift_count < first + MAX_DRIFTS) {
        struct drift drift = find_best(search, rates->drift_count > first);
        if (drift.evidence == 0)
            break;
        correct(search, &drift, drift.size);
        rates->drifts[rates->drift_count++] = drift;
    }
    /* Only differences in time show. Stretches that together cover the run would make a node faster
     * than it ever was (3 wrong, drifting). */
    for (size_t node = 0; rates->drift_count > first && node < search->node_count; node++) {
        const struct drift throughout = {
            .end = search->trial_count, .node = node, .in_latency = search->in_latency};
        const double least = least_correction(search, &throughout);
        if (isfinite(least) && least > 0)
            correct(search, &throughout, -least);
    }
}

int remove_drift(struct rates *rates, double *speeds, struct pool *pool, struct error *error)
{
    const size_t count = rates->run->trial_count;
    struct pool scratch = {0};
    struct search search = {
        rates,
        speeds,
        count,
        rates->run->machine.node_count,
        .gains = pool_alloc(&scratch, SHAPE_COUNT * count, sizeof *search.gains),
        .pooled = pool_alloc(&scratch, SHAPE_COUNT * count, sizeof *search.pooled)};
    rates->drifts = pool_alloc(pool, (size_t)2 * MAX_DRIFTS, sizeof *rates->drifts);
    int status = rates->drifts ? 0 : fail_no_memory(error);
    for (int in_latency = 0; in_latency <= 1 && status == 0 && search.node_count > 0;
         in_latency++) {
        search.in_latency = in_latency;
        status = series_gather(search.by_node, rates, in_latency, speeds, &scratch, error);
        if (status == 0)
            find_drifts(&search);
    }
    pool_free(&scratch);
    for (size_t i = 0; rates->drifts && i < rates->drift_count; i++) {
        /* The slow swell of a noisy host is no event. What changed most of the run always is. */
        struct drift *drift = &rates->drifts[i];
        drift->notable = drift->size > fmax(LEAST_SIZE, BOUND_SIGMAS * rates->noise) &&
                         (drift->evidence > PRICE || 2 * (drift->end - drift->first) > count);
        rates->drifts_notably |= drift->notable;
    }
    return status;
}
