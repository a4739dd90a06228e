/* The load on a resource, its capacity, and the flows that it explains. */
#include "analyze/infer/sharing/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CACHED_VIEWS = 4096, /* many times the resources of a model, so that they stay */
};

/* A crowd's flows trade their shares, so the sum of some is uncertain by at least this share (0.5
 * points). */
static const double TRADED_SHARE = 0.015;
/* A round that two or more others failed to repeat is this many times less sure, so that a lucky
 * one sets no capacity (1 wrong). */
static const double UNCONFIRMED_ERRORS = 2;
/* Two loads on one resource agree twice as well as a pair's rate does with a solo's. */
static const double LOAD_TOLERANCE = 0.01;
/* Real links vary, so one within LINK_VARIATION of full leaves at most this share of a misfit (0.1
 * points). */
static const double NEARLY_FULL_MISFIT = 0.7;

/* Of one experiment on one resource. */
struct load {
    const struct fit_experiment *experiment;
    double sum[DIRECTION_COUNT], error[DIRECTION_COUNT]; /* the error is relative */
};

int fit_init_views(struct fit *fit, struct pool *pool, struct error *error)
{
    fit->views = pool_alloc(pool, CACHED_VIEWS, sizeof *fit->views);
    fit->loads = pool_alloc(pool, fit->experiment_count, sizeof *fit->loads);
    fit->explained = pool_alloc(pool, fit->flow_count, sizeof *fit->explained);
    fit->misfits = pool_alloc(pool, fit->flow_count, sizeof *fit->misfits);
    fit->lowered = pool_alloc(pool, fit->flow_count + 1, sizeof *fit->lowered);
    if (pool->exhausted)
        return fail_no_memory(error);
    for (size_t i = 0; i < fit->flow_count; i++)
        fit->misfits[i] = fit->flows[i].misfit;
    return 0;
}

void fit_forget_views(struct fit *fit, bool of_socket_links)
{
    for (size_t i = 0; fit->views && i < CACHED_VIEWS; i++) {
        struct resource_view *view = &fit->views[i];
        if (view->explains && (!of_socket_links || view->resource.kind == RESOURCE_SOCKET_LINK)) {
            free(view->explains);
            view->explains = NULL;
        }
    }
}

/* For each byte that the flow moves, the bytes through the resource each way. */
static inline bool passes(const struct fit *fit, const struct resource *resource,
                          const struct fit_flow *flow, double way[2])
{
    bool is_reversed = false;
    if (resource->kind == RESOURCE_SOCKET_LINK) {
        const int own = fit->topology->devices[flow->device].socket, socket = (int)resource->index;
        const int other =
            flow->node == NO_INDEX ? UNKNOWN : fit->topology->machine->nodes[flow->node].socket;
        if (own == UNKNOWN || other == UNKNOWN || (own == socket) == (other == socket))
            return false;
        is_reversed = other == socket;
    } else if (resource->kind == RESOURCE_MEMORY
                   ? flow->node != resource->index
                   : !device_set_has(&resource->members, flow->device)) {
        return false;
    }
    way[is_reversed ? DIRECTION_UP : DIRECTION_DOWN] = OP_TRAITS[flow->op].load_down;
    way[is_reversed ? DIRECTION_DOWN : DIRECTION_UP] = OP_TRAITS[flow->op].load_up;
    return true;
}

static struct load load_of(const struct fit *fit, const struct resource *resource,
                           const struct fit_experiment *experiment)
{
    double down = 0, up = 0, rates = 0, way[2];
    bool is_partial = false;
    for (size_t i = 0; i < experiment->flow_count; i++) {
        const struct fit_flow *flow = &experiment->flows[i];
        if (!passes(fit, resource, flow, way)) {
            is_partial = true;
            continue;
        }
        rates += flow->rate;
        down += way[DIRECTION_DOWN] * flow->rate;
        up += way[DIRECTION_UP] * flow->rate;
    }
    const struct experiment *source = experiment->source;
    const bool is_unconfirmed = source->total.rounds == 1 && source->trial_count > 2;
    const double error = source->total.error * (is_unconfirmed ? UNCONFIRMED_ERRORS : 1);
    struct load load = {experiment, {down, up, down + up}, {error, error, error}};
    for (enum direction i = 0; experiment->flow_count > 2 && i < DIRECTION_COUNT; i++)
        if (load.sum[i] > 0 && (is_partial || load.sum[i] < rates))
            load.error[i] = fmax(error, TRADED_SHARE * sqrt(fmax(1, rates / load.sum[i])));
    return load;
}

/* Leaves in fit->loads every experiment that may fill the resource, crowds last. */
static size_t list_loads(const struct fit *fit, const struct resource *resource)
{
    const struct device_set *members = &resource->members;
    size_t count = 0;
    if (resource->kind == RESOURCE_MEMORY || resource->kind == RESOURCE_SOCKET_LINK) {
        for (size_t i = 0; i < fit->experiment_count; i++) {
            fit->loads[count] = load_of(fit, resource, &fit->experiments[i]);
            count += fit->loads[count].sum[DIRECTION_BOTH] > 0;
        }
        return count;
    }
    FOR_EACH_DEVICE (a, members)
        for (size_t b = a; b < MAX_DEVICES; b = device_set_next(members, b + 1))
            for (const struct fit_experiment *e = fit_experiments_of(fit, a, b); e; e = e->next)
                fit->loads[count++] = load_of(fit, resource, e);
    for (const struct fit_experiment *crowd = fit->crowds; crowd; crowd = crowd->next)
        if (device_set_count_common(&crowd->devices, members) > 1)
            fit->loads[count++] = load_of(fit, resource, crowd);
    return count;
}

/* The highest of many loads is a lucky one. So this starts from the highest lower bound, and moves
 * to the mean of the loads that reach it within their noise. */
static double highest_load(const struct load *loads, size_t count, enum direction way)
{
    double level = 0;
    for (const struct load *load = loads; load < loads + count; load++) {
        const double bound = load->sum[way] * (1 - LUCKY_SIGMAS * load->error[way]);
        level = bound > level ? bound : level;
    }
    double sum = 0, weights = 0;
    for (const struct load *load = loads; level > 0 && load < loads + count; load++) {
        if (load->sum[way] * (1 + FREE_SIGMAS * load->error[way]) < level)
            continue;
        const double weight = 1 / (load->error[way] * load->error[way]);
        sum += weight * load->sum[way];
        weights += weight;
    }
    return level > 0 ? sum / weights : 0;
}

static void find_capacity(const struct fit *fit, struct resource_view *view, size_t load_count)
{
    double *capacity = view->capacity;
    for (enum direction direction = 0; direction < DIRECTION_COUNT; direction++)
        capacity[direction] = highest_load(fit->loads, load_count, direction);
    const double down = capacity[DIRECTION_DOWN], up = capacity[DIRECTION_UP];
    if (is_link(&view->resource)) {
        /* PCIe is about as wide one way as the other, which tells it from a limit of the host. */
        capacity[DIRECTION_DOWN] = fmax(down, up / fit->up_ratio / LINK_VARIATION);
        capacity[DIRECTION_UP] = fmax(up, down * fit->up_ratio / LINK_VARIATION);
    } else if (view->resource.kind != RESOURCE_SOCKET_LINK) {
        /* What is no wider than one device's own link is an uplink. */
        capacity[DIRECTION_DOWN] = fmax(down, LINK_VARIATION * fit->fastest);
        capacity[DIRECTION_UP] = fmax(up, LINK_VARIATION * fit->fastest);
    }
}

/* By how much, in log terms, the load is below the capacity. */
static double room_in(const struct resource_view *view, const struct load *load,
                      enum direction direction)
{
    /* Only half full is far beyond any noise, and saves the logarithm. */
    if ((view->resource.kind == RESOURCE_LIMIT && view->resource.index != direction) ||
        !(2 * load->sum[direction] > view->capacity[direction]))
        return INFINITY;
    return log(view->capacity[direction] / load->sum[direction]);
}

static void explain(const struct fit *fit, struct resource_view *view, const struct load *load)
{
    double misfits[DIRECTION_COUNT], way[2];
    bool nearly_full[DIRECTION_COUNT], is_weighed = false;
    for (size_t i = 0; i < load->experiment->flow_count; i++) {
        const struct fit_flow *flow = &load->experiment->flows[i];
        if (flow->misfit == 0 || !passes(fit, &view->resource, flow, way))
            continue;
        double least = flow->misfit;
        for (enum direction d = 0; d < DIRECTION_COUNT; d++) {
            if (!is_weighed) {
                const double room = room_in(view, load, d);
                misfits[d] =
                    fit_misfit(room, load->experiment->source->total.error, LOAD_TOLERANCE);
                nearly_full[d] = room < log(LINK_VARIATION);
            }
            if (d == DIRECTION_BOTH || way[d] > 0)
                least =
                    fmin(least, nearly_full[d] ? fmin(misfits[d], NEARLY_FULL_MISFIT * flow->misfit)
                                               : misfits[d]);
        }
        is_weighed = true;
        if (least < flow->misfit)
            view->explains[view->explain_count++] =
                (struct explanation){(size_t)(flow - fit->flows), least};
    }
}

static void make_view(struct fit *fit, struct resource_view *view, const struct resource *resource)
{
    const size_t count = list_loads(fit, resource);
    free(view->explains);
    *view = (struct resource_view){*resource, .explains = fit->explained};
    find_capacity(fit, view, count);
    for (size_t i = 0; i < count; i++)
        explain(fit, view, &fit->loads[i]);
    view->explains = calloc(view->explain_count + 1, sizeof *view->explains);
    if (view->explains) {
        memcpy(view->explains, fit->explained, view->explain_count * sizeof *view->explains);
    } else {
        view->explain_count = 0;
        fit->exhausted = true;
    }
}

static inline const struct resource_view *find_view(struct fit *fit,
                                                    const struct resource *resource)
{
    static const uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15; /* of 2^64: Fibonacci hashing */
    uint64_t hash = (resource->index * (RESOURCE_UPLINK + 1) + resource->kind) * GOLDEN_RATIO;
    for (size_t i = 0; i < DEVICE_SET_WORDS; i++)
        hash = (hash ^ hash >> 32 ^ resource->members.words[i]) * GOLDEN_RATIO;
    struct resource_view *view = &fit->views[(hash >> 32) % CACHED_VIEWS];
    if (!view->explains || view->resource.kind != resource->kind ||
        view->resource.index != resource->index ||
        !device_set_equal(&view->resource.members, &resource->members))
        make_view(fit, view, resource);
    return view;
}

const struct resource_view *fit_view(struct fit *fit, struct resource resource)
{
    return find_view(fit, &resource);
}

double fit_width(struct fit *fit, struct resource resource)
{
    return find_view(fit, &resource)->capacity[DIRECTION_DOWN] / fit->fastest;
}

unsigned fit_full_directions(struct fit *fit, struct resource resource,
                             const struct fit_experiment *experiment)
{
    const struct resource_view *view = fit_view(fit, resource);
    const struct load load = load_of(fit, &resource, experiment);
    unsigned full = 0;
    for (enum direction direction = 0; direction < DIRECTION_COUNT; direction++)
        if (fit_misfit(room_in(view, &load, direction), experiment->source->total.error,
                       RATE_TOLERANCE) < SLOWED_MISFIT)
            full |= 1U << direction;
    return full;
}

/* Did a crowd ask more of this node's memory than one device does? */
static bool is_crowded(const struct fit *fit, size_t node)
{
    for (const struct fit_experiment *crowd = fit->crowds; crowd; crowd = crowd->next) {
        size_t slowed = 0;
        for (size_t i = 0; i < crowd->flow_count; i++)
            slowed += crowd->flows[i].node == node && crowd->flows[i].misfit > 0;
        if (slowed > 1)
            return true;
    }
    return false;
}

bool fit_holds_back(struct fit *fit, struct resource resource, const struct fit_experiment *solo)
{
    const unsigned full = solo->flow_count == 1 ? fit_full_directions(fit, resource, solo) : 0;
    /* Far traffic can keep a crowd below what the memory gives one device. */
    if (full && resource.kind == RESOURCE_MEMORY && is_crowded(fit, resource.index))
        return true;
    const struct resource_view *view = fit_view(fit, resource);
    for (size_t i = 0; full && i < view->explain_count; i++)
        if (full &
            fit_full_directions(fit, resource, fit->flows[view->explains[i].flow].experiment))
            return true;
    return false;
}

bool fit_needs(const struct fit *fit, const struct explanation *explanation)
{
    return explanation->misfit < SLOWED_MISFIT && fit->misfits[explanation->flow] >= SLOWED_MISFIT;
}

struct device_set fit_held_by(struct fit *fit, struct resource resource,
                              const struct model *without)
{
    fit_gain(fit, without);
    const struct resource_view *view = fit_view(fit, resource);
    struct device_set held = {0};
    for (size_t i = 0; i < view->explain_count; i++) {
        const struct fit_flow *flow = &fit->flows[view->explains[i].flow];
        if (!fit_needs(fit, &view->explains[i]))
            continue;
        device_set_add(&held, flow->device);
        if (flow->experiment->flow_count == 2 && homes_agree(fit, &flow->experiment->devices))
            device_set_unite(&held, &flow->experiment->devices);
    }
    return held;
}

double fit_gain(struct fit *fit, const struct model *model)
{
    const size_t end = fit->pairs_only ? fit->first_crowd_flow : fit->flow_count;
    while (fit->lowered_count > 0) {
        const size_t flow = fit->lowered[--fit->lowered_count];
        fit->misfits[flow] = fit->flows[flow].misfit;
    }
    double gain = 0;
    for (size_t i = 0; i < model->count; i++) {
        const struct resource *resource = &model->resources[i];
        if (is_movable(resource) && device_set_count(&resource->members) < 2)
            continue;
        const struct resource_view *view = find_view(fit, resource);
        for (size_t j = 0; j < view->explain_count && view->explains[j].flow < end; j++) {
            const struct explanation *explanation = &view->explains[j];
            double *misfit = &fit->misfits[explanation->flow];
            if (explanation->misfit < *misfit) {
                fit->lowered[fit->lowered_count] = explanation->flow;
                fit->lowered_count += *misfit == fit->flows[explanation->flow].misfit;
                gain += *misfit - explanation->misfit;
                *misfit = explanation->misfit;
            }
        }
    }
    return gain;
}

double fit_gain_in_pairs(struct fit *fit, const struct model *model)
{
    const bool was_pairs_only = fit->pairs_only;
    fit->pairs_only = true;
    const double gain = fit_gain(fit, model);
    fit->pairs_only = was_pairs_only;
    return gain;
}
