/* The side-by-side tables: the few figures by which to choose a SKU, and the details. */
#include "analyze/write/compare/compare.h"

#include <math.h>

/* Figures this far apart are different classes, not noise, and are shown as a range. */
static const double RANGE_RATIO = 1.3;

typedef const char *column_fact(const struct column *column, struct pool *pool);

static const char *fact_sku(const struct column *column, struct pool *pool)
{
    return pool_printf(pool, "%s%s", column->reference->shape->sku->name,
                       column->reference->sku_basis == SKU_GUESSED ? " (not stated)" : "");
}

static const char *fact_source(const struct column *column, struct pool *pool)
{
    const struct summary *run = column->reference;
    const char *source = *run->tool ? run->tool : source_name(run->source);
    return column->runs.count > 1 ? pool_printf(pool, "%zu x %s", column->runs.count, source)
                                  : source;
}

static const char *fact_shape(const struct column *column, struct pool *pool)
{
    return pool_printf(pool, "%zu", column->reference->shape->number);
}

static const char *fact_gpu(const struct column *column, struct pool *pool)
{
    const char *model = column->reference->models[DEVICE_GPU];
    return pool_printf(pool, "%s", model ? model : "-");
}

static const char *figure(const struct column *column, enum figure_kind kind, struct pool *pool)
{
    const char *mark = FIGURE_KINDS[kind].subject == OF_UPLINK && !isnan(column->median[kind]) &&
                               column->reference->uplink_from_loopback
                           ? " *"
                           : "";
    if (FIGURE_KINDS[kind].unit == UNIT_PERCENT ||
        !(column->fastest[kind] > RANGE_RATIO * column->slowest[kind]))
        return pool_printf(pool, "%s%s", figure_text(kind, column->median[kind], pool), mark);
    return pool_printf(pool, "%s (%s to %s)%s", figure_text(kind, column->median[kind], pool),
                       figure_text(kind, column->slowest[kind], pool),
                       figure_text(kind, column->fastest[kind], pool), mark);
}

/* A leading rate is also given as a multiple of the first column's. */
static const char *figure_with_ratio(const struct columns *columns, size_t index,
                                     enum figure_kind kind, struct pool *pool)
{
    const char *text = figure(&columns->items[index], kind, pool);
    const double ratio = columns->items[index].median[kind] / columns->items[0].median[kind];
    if (index == 0 || isnan(ratio) || !is_lead(kind) || FIGURE_KINDS[kind].unit != UNIT_GB_PER_S)
        return text;
    return pool_printf(pool, "%s (%.1fx)", text, ratio);
}

static const char *fact_name(const struct column *column, struct pool *pool)
{
    return pool_printf(pool, "%s", column->name);
}

static void add_fact(struct sheet *sheet, struct grid *grid, const struct columns *columns,
                     const char *title, column_fact *fact)
{
    sheet_cell(sheet, grid, title);
    for (size_t i = 0; i < columns->count; i++)
        sheet_cell(sheet, grid, fact ? fact(&columns->items[i], sheet->pool) : "");
}

static void add_figure(struct sheet *sheet, struct grid *grid, const struct columns *columns,
                       enum figure_kind kind)
{
    sheet_cell(sheet, grid,
               pool_printf(sheet->pool, "%s%s", is_lead(kind) ? "  " : "",
                           figure_heading(kind, sheet->pool)));
    for (size_t i = 0; i < columns->count; i++)
        sheet_cell(sheet, grid, figure_with_ratio(columns, i, kind, sheet->pool));
}

void write_side_by_side(struct sheet *sheet, const struct columns *columns)
{
    struct grid grid = {.width = columns->count + 1};
    const char *purpose = NULL; /* of the last figure shown */
    add_fact(sheet, &grid, columns, "", fact_name);
    add_fact(sheet, &grid, columns, "GPU model", fact_gpu);
    for (const struct lead_figure *lead = LEAD_FIGURES; lead->purpose; lead++) {
        if (!columns_show(columns, lead->kind))
            continue;
        if (lead->purpose != purpose)
            add_fact(sheet, &grid, columns, lead->purpose, NULL);
        purpose = lead->purpose;
        add_figure(sheet, &grid, columns, lead->kind);
    }
    if (!purpose)
        return;
    sheet_heading(sheet, columns->count > 1 ? "Side by side" : "Main figures");
    sheet_table(sheet, &grid);
    if (columns->count > 1)
        sheet_paragraph(sheet, "Each figure is a median over devices and runs, and a dash was not "
                               "measured. (2.0x) is twice the first column.");
}

void write_details(struct sheet *sheet, const struct columns *columns)
{
    static const char *const PARTS[] = {"Devices", "NUMA nodes", "Shared uplinks", "GPU links"};
    if (columns->count == 0)
        return;
    struct grid grid = {.width = columns->count + 1};
    bool any_loopback = false;
    add_fact(sheet, &grid, columns, "", fact_name);
    add_fact(sheet, &grid, columns, "SKU", fact_sku);
    add_fact(sheet, &grid, columns, "Runs", fact_source);
    add_fact(sheet, &grid, columns, "Shape", fact_shape);
    for (size_t part = 0; part < COUNT_OF(PARTS); part++) {
        sheet_cell(sheet, &grid, PARTS[part]);
        for (size_t i = 0; i < columns->count; i++)
            sheet_cell(sheet, &grid, columns->items[i].reference->parts[part]);
    }
    /* The figures of one large shape follow with their spread. */
    const bool has_figures = columns->count > 1 || !has_spread(columns->items->reference->shape);
    for (enum figure_kind kind = 0; has_figures && kind < FIGURE_KIND_COUNT; kind++)
        if (columns_show(columns, kind) && !is_lead(kind))
            add_figure(sheet, &grid, columns, kind);
    for (size_t i = 0; has_figures && i < columns->count; i++)
        any_loopback |= columns->items[i].reference->uplink_from_loopback;
    sheet_heading(sheet, "In detail");
    sheet_table(sheet, &grid);
    if (any_loopback)
        sheet_paragraph(sheet,
                        "* The uplink was filled only in both directions at once, and may be "
                        "faster one way.");
}
