/* Each machine against the others of its SKU. */
#include "analyze/judge/fleet/fleet.h"
#include "analyze/judge/fleet/standard.h"
#include "data/lib/stats.h"

#include <math.h>

/* An old log names no GPU model, but the rate of a GPU's own memory tells it to within this. */
static const double SAME_GPU_MEMORY = 0.03;

enum {
    LEAST_VOTERS = 3,      /* machines; fewer cannot outvote anything */
    RUNS_FOR_A_SPREAD = 8, /* of fewer, the outliers themselves would set it */
};

/* Another tool's output names no SKU, and one GPU model is sold in many. Where it names no model
 * either, a label is the user's word for it. */
static bool has_true_peers(const struct summary *run)
{
    const struct sku *sku = run->shape->sku;
    const struct shape *usual = sku->shapes[0];
    if (run->sku_basis != SKU_GUESSED || (run->labelled && !run->models[DEVICE_GPU]))
        return true;
    if (run->source != SOURCE_CLAIMED && run->slots &&
        run->counts[DEVICE_GPU] == usual->reference->counts[DEVICE_GPU]) {
        /* Three runs spread over the list stand in for the commonest layout. */
        struct summary *const *runs = usual->runs.items;
        const uint64_t middle = runs[usual->runs.count / 2]->slots;
        return run->slots ==
               (middle == runs[usual->runs.count - 1]->slots ? middle : runs[0]->slots);
    }
    const double memory = figures_median(&run->figures, FIGURE_GPU_MEMORY) /
                          figures_median(&usual->reference->figures, FIGURE_GPU_MEMORY);
    return (!run->slots && run->shape == usual && fabs(memory - 1) < SAME_GPU_MEMORY) ||
           (usual->machines >= LEAST_VOTERS && 3 * usual->machines > 2 * sku->machines);
}

/* A run that stopped early may have tried a device from a far node only. */
static bool is_peer(const struct summary *run)
{
    return !run->later && !summary_incomplete(run) && has_true_peers(run);
}

/* Boyer and Moore's vote finds the count that most runs have, if most agree. */
static size_t commonest_count(const struct run_list *peers, enum figure_kind kind)
{
    size_t leader = 0, lead = 0;
    for (size_t i = 0; i < peers->count; i++) {
        const size_t count = figures_of(&peers->items[i]->figures, kind).count;
        leader = lead == 0 ? count : leader;
        lead = count == leader ? lead + 1 : lead - 1;
    }
    return leader;
}

/* Rank by rank, the upper median: faults slow things down, so of two runs the faster is the norm.
 * `room` and `values` hold one for each peer. */
static void add_usual(struct figures *usual, const struct run_list *peers, enum figure_kind kind,
                      struct figure *room, double *values, struct pool *pool)
{
    const size_t ranks = commonest_count(peers, kind);
    for (size_t rank = 0; rank < ranks; rank++) {
        struct figures column = {room, 0};
        for (size_t i = 0; i < peers->count; i++) {
            const struct figures own = figures_of(&peers->items[i]->figures, kind);
            if (own.count == ranks) {
                values[column.count] = own.items[rank].value;
                room[column.count++] = own.items[rank];
            }
        }
        if (column.count < 2 && peers->count > 1)
            return;
        figures_sort(&column);
        struct figure median =
            room[(column.count - (FIGURE_KINDS[kind].better != BETTER_LOWER)) / 2];
        if (column.count >= RUNS_FOR_A_SPREAD && FIGURE_KINDS[kind].unit == UNIT_GB_PER_S)
            median.error = fmaxf(median.error,
                                 (float)stats_robust_spread(values, column.count) / median.value);
        figures_add(usual, median, pool);
    }
}

/* Gives how many machines it is made of. */
static size_t find_usual(struct figures *usual, const struct shape *shape, struct pool *pool)
{
    struct run_list peers = {0};
    for (size_t i = 0; i < shape->runs.count; i++)
        if (is_peer(shape->runs.items[i]))
            run_list_add(&peers, shape->runs.items[i], pool);
    struct figure *room = pool_alloc(pool, peers.count, sizeof *room);
    double *values = pool_alloc(pool, peers.count, sizeof *values);
    for (enum figure_kind kind = 0; kind < FIGURE_KIND_COUNT && !pool->exhausted; kind++)
        if (FIGURE_KINDS[kind].topic != TOPIC_NONE)
            add_usual(usual, &peers, kind, room, values, pool);
    return peers.count;
}

/* A third of a fleet is a second build of the SKU, unless it lacks devices. */
static bool is_odd(const struct shape *shape)
{
    const struct summary *own = shape->reference, *usual = shape->sku->shapes[0]->reference;
    const bool is_common =
        shape->machines >= LEAST_VOTERS && 3 * shape->machines >= shape->sku->machines;
    return own->counts[DEVICE_GPU] < usual->counts[DEVICE_GPU] ||
           own->counts[DEVICE_NIC] < usual->counts[DEVICE_NIC] ||
           (own != usual && !is_common && !shape->unproven);
}

static void judge_shape(struct fleet *fleet, const struct shape *shape)
{
    const struct shape *model = is_odd(shape) ? shape->sku->shapes[0] : shape;
    struct pool pool = {0};
    struct figures usual = {0};
    const size_t others = find_usual(&usual, model, &pool) - (model == shape);
    for (size_t i = 0; i < shape->runs.count && !pool.exhausted; i++) {
        struct summary *run = shape->runs.items[i];
        if (!is_peer(run) || others == 0)
            continue;
        run->held_against = model->reference;
        hold_against(run, &(struct standard){.against = AGAINST_PEERS, .figures = &usual});
        if (model != shape)
            report_other_shape(run, AGAINST_PEERS, model->machines <= shape->machines);
    }
    fleet->pool.exhausted |= pool.exhausted;
    pool_free(&pool);
}

void fleet_hold_against_peers(struct fleet *fleet)
{
    for (size_t s = 0; s < fleet->sku_count; s++)
        for (size_t i = 0; i < fleet->skus[s]->shape_count; i++)
            judge_shape(fleet, fleet->skus[s]->shapes[i]);
    /* Two runs alone ask whether the second is still as good. */
    struct summary *after = fleet->runs.count == 2 ? fleet->runs.items[1] : NULL;
    if (!after || !after->earlier || summary_incomplete(after) ||
        summary_incomplete(after->earlier))
        return;
    after->held_against = after->earlier;
    hold_against(
        after, &(struct standard){.against = AGAINST_EARLIER, .figures = &after->earlier->figures});
    if (after->shape != after->earlier->shape)
        report_other_shape(after, AGAINST_EARLIER, false);
}
