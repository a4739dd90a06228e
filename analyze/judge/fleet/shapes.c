/* Sorts each SKU's runs into shapes. */
#include "analyze/judge/fleet/fleet.h"

#include "analyze/judge/fleet/match.h"
#include "data/lib/units.h"

#include <stdlib.h>

static int as_given(const void *left, const void *right)
{
    const struct summary *a = *(struct summary *const *)left, *b = *(struct summary *const *)right;
    return size_compare(a->position, b->position);
}

static int best_determined_first(const void *left, const void *right)
{
    const struct summary *a = *(struct summary *const *)left, *b = *(struct summary *const *)right;
    return a->unknown_count != b->unknown_count ? size_compare(a->unknown_count, b->unknown_count)
                                                : as_given(left, right);
}

/* Of equally common shapes, the usual one is that with more devices, or else the earlier one. */
static int usual_first(const void *left, const void *right)
{
    const struct shape *a = *(struct shape *const *)left, *b = *(struct shape *const *)right;
    if (a->machines != b->machines)
        return size_compare(b->machines, a->machines);
    if (a->reference->device_count != b->reference->device_count)
        return size_compare(b->reference->device_count, a->reference->device_count);
    return as_given(&a->runs.items[0], &b->runs.items[0]);
}

/* Shapes stay sorted by size, so a run that fits several joins the commonest. */
static void place_run(struct sku *sku, struct summary *run, struct pool *pool)
{
    bool unproven = false;
    size_t place = 0;
    for (; place < sku->shape_count; place++) {
        const enum match match = match_runs(sku->shapes[place]->reference, run, run->counterpart);
        if (match == MATCH_FOUND)
            break;
        unproven |= match == MATCH_UNDECIDED;
    }
    if (place == sku->shape_count) {
        struct shape *added = pool_alloc(pool, 1, sizeof *added);
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
        POOL_APPEND(pool, sku->shapes, sku->shape_count, added);
        if (pool->exhausted)
            return;
        *added = (struct shape){sku, .reference = run, .unproven = unproven};
        for (size_t d = 0; d < run->device_count; d++)
            run->counterpart[d] = (uint16_t)d;
    }
    struct shape *shape = run->shape = sku->shapes[place];
    run_list_add(&shape->runs, run, pool);
    shape->machines += !run->later;
    for (; place > 0 && sku->shapes[place - 1]->runs.count < shape->runs.count; place--)
        sku->shapes[place] = sku->shapes[place - 1];
    sku->shapes[place] = shape;
}

void fleet_group_shapes(struct fleet *fleet)
{
    size_t number = 0;
    for (size_t s = 0; s < fleet->sku_count; s++) {
        struct sku *sku = fleet->skus[s];
        run_list_sort(&sku->runs, best_determined_first);
        for (size_t i = 0; i < sku->runs.count && !fleet->pool.exhausted; i++)
            place_run(sku, sku->runs.items[i], &fleet->pool);
        if (fleet->pool.exhausted)
            return;
        run_list_sort(&sku->runs, as_given);
        for (size_t i = 0; i < sku->shape_count; i++)
            run_list_sort(&sku->shapes[i]->runs, as_given);
        qsort(sku->shapes, sku->shape_count, sizeof(struct shape *), usual_first);
        for (size_t i = 0; i < sku->shape_count; i++)
            sku->shapes[i]->number = ++number;
    }
}
