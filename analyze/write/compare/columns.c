#include "analyze/write/compare/columns.h"

#include "analyze/write/compare/words.h"
#include "data/lib/stats.h"

#include <math.h>
#include <string.h>

enum {
    MOST_RUNS_SIDE_BY_SIDE = 4,
};

const struct spread_point SPREAD[SPREAD_COUNT] = {{"lowest", "lowest", 0},
                                                  {"p5", "5%", 0.05},
                                                  {"median", "median", 0.5},
                                                  {"p95", "95%", 0.95},
                                                  {"highest", "highest", 1}};

static const char TRAINING[] = "Training", LOADING[] = "Loading and offload, with idle NICs";
const struct lead_figure LEAD_FIGURES[] = {
    {TRAINING, FIGURE_PEER_PER_GPU}, {TRAINING, FIGURE_GPUDIRECT},
    {TRAINING, FIGURE_NIC_PER_GPU},  {LOADING, FIGURE_GPUS_H2D},
    {LOADING, FIGURE_TOTAL_H2D},     {LOADING, FIGURE_GPUS_D2H},
    {LOADING, FIGURE_CROWD_SHARE},   {0},
};

bool is_lead(enum figure_kind kind)
{
    for (size_t i = 0; LEAD_FIGURES[i].purpose; i++)
        if (LEAD_FIGURES[i].kind == kind)
            return true;
    return false;
}

/* The estimate stands in where a run has no trial of its GPUs alone. */
bool columns_show(const struct columns *columns, enum figure_kind kind)
{
    for (size_t i = 0; i < columns->count && !is_stated(kind); i++)
        if (!isnan(columns->items[i].median[kind]) &&
            (kind == FIGURE_TOTAL_H2D ? isnan(columns->items[i].median[FIGURE_GPUS_H2D])
                                      : !FIGURE_KINDS[kind].is_detail))
            return true;
    return false;
}

/* Its SKU, and its number too where the SKU's name does not tell it from the others. */
static const char *shape_name(const struct fleet *fleet, const struct shape *shape,
                              struct pool *pool)
{
    size_t namesakes = 0;
    for (size_t i = 0; i < fleet->sku_count; i++)
        if (strcmp(fleet->skus[i]->name, shape->sku->name) == 0)
            namesakes += fleet->skus[i]->shape_count;
    return namesakes > 1 ? pool_printf(pool, "%s, shape %zu", shape->sku->name, shape->number)
                         : shape->sku->name;
}

/* The whole path where two files are named alike. */
static const char *short_name(const struct fleet *fleet, const struct summary *run)
{
    for (size_t i = 0; i < fleet->runs.count && !run->labelled; i++)
        if (fleet->runs.items[i] != run &&
            strcmp(summary_short_name(fleet->runs.items[i]), summary_short_name(run)) == 0)
            return run->path;
    return summary_short_name(run);
}

static bool belongs(const struct column *column, const struct summary *run)
{
    const struct summary *first = column->reference;
    return first->shape == run->shape && first->labelled == run->labelled &&
           (!run->labelled || strcmp(first->name, run->name) == 0);
}

static void add_run(struct columns *columns, const struct fleet *fleet, struct summary *run,
                    struct pool *pool)
{
    const bool few = fleet->runs.count <= MOST_RUNS_SIDE_BY_SIDE;
    size_t place = few ? columns->count : 0;
    while (place < columns->count && !belongs(&columns->items[place], run))
        place++;
    if (place == columns->count) {
        struct column *items = pool_grow(pool, columns->items, columns->count, sizeof *items);
        if (!items)
            return;
        columns->items = items;
        const bool alone = run->shape->runs.count == 1;
        items[columns->count++] = (struct column){.name = few || alone || run->labelled
                                                              ? short_name(fleet, run)
                                                              : shape_name(fleet, run->shape, pool),
                                                  .reference = run};
    }
    struct column *column = &columns->items[place];
    run_list_add(&column->runs, run, pool);
    if (run->unknown_count < column->reference->unknown_count)
        column->reference = run;
}

static void take_figures(struct column *column, enum figure_kind kind, double *room)
{
    double *slowest = room, *median = slowest + column->runs.count;
    double *fastest = median + column->runs.count;
    size_t count = 0;
    for (size_t i = 0; i < column->runs.count; i++) {
        const struct figures own = figures_of(&column->runs.items[i]->figures, kind);
        if (own.count == 0)
            continue;
        slowest[count] = own.items[own.count - 1].value;
        median[count] = figures_median(&own, kind);
        fastest[count++] = own.items[0].value;
    }
    column->slowest[kind] = stats_median(slowest, count);
    column->median[kind] = stats_median(median, count);
    column->fastest[kind] = stats_median(fastest, count);
}

struct columns columns_choose(const struct fleet *fleet, struct pool *pool)
{
    struct columns columns = {0};
    for (size_t i = 0; i < fleet->runs.count && fleet->sku_count > 0; i++) {
        struct summary *run = fleet->runs.items[i];
        if (run->later && !run->labelled && fleet->runs.count > MOST_RUNS_SIDE_BY_SIDE)
            continue;
        /* In a fleet, an odd shape is named among the outliers and needs no column. */
        if (fleet->runs.count <= MOST_RUNS_SIDE_BY_SIDE || run->labelled ||
            run->outcome != OUTCOME_FAIL || run->shape == run->shape->sku->shapes[0] ||
            run->shape->sku->shapes[0]->runs.count <= MOST_RUNS_SIDE_BY_SIDE)
            add_run(&columns, fleet, run, pool);
    }
    double *room = pool_alloc(pool, 3 * fleet->runs.count, sizeof *room);
    for (size_t i = 0; i < columns.count && room; i++)
        for (enum figure_kind kind = 0; kind < FIGURE_KIND_COUNT; kind++)
            take_figures(&columns.items[i], kind, room);
    return columns;
}

bool has_spread(const struct shape *shape)
{
    return shape->machines > MOST_RUNS_SIDE_BY_SIDE;
}

void shape_spread(const struct shape *shape, enum figure_kind kind, double *points,
                  struct pool *pool)
{
    double *values = pool_alloc(pool, shape->runs.count, sizeof *values);
    size_t count = 0;
    for (size_t i = 0; values && i < shape->runs.count; i++) {
        values[count] = figures_median(&shape->runs.items[i]->figures, kind);
        count += !shape->runs.items[i]->later && !isnan(values[count]);
    }
    for (size_t i = 0; i < SPREAD_COUNT; i++)
        points[i] = stats_quantile(values, count, SPREAD[i].fraction);
    pool_release(pool, values);
}
