/* compare's charts, and the page that holds them. */
#include "analyze/write/compare/compare.h"

#include <math.h>

enum {
    MOST_BARS = 24, /* to a panel */
};

/* A percentage has a scale of its own, so that noise does not fill the panel. */
static double full_scale(const struct columns *columns, size_t count, enum figure_kind kind)
{
    double most = FIGURE_KINDS[kind].unit == UNIT_PERCENT ? 100 : 0;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, columns->items[i].median[kind]);
    return most;
}

static bool chart_side_by_side(struct chart *chart, const void *subject)
{
    const struct columns *columns = &((const struct comparison *)subject)->columns;
    const size_t count = columns->count < MOST_BARS ? columns->count : MOST_BARS;
    size_t panels = 0, longest = 0;
    chart_title(chart, "Each SKU's rates for training and for loading");
    for (const struct lead_figure *lead = LEAD_FIGURES; lead->purpose; lead++) {
        const enum figure_kind kind = lead->kind;
        if (!columns_show(columns, kind))
            continue;
        const double panel = (double)panels++, scale = full_scale(columns, count, kind);
        chart_row(chart, "heading", figure_heading(kind, &chart->pool), panel);
        chart_row(chart, "purpose", lead->purpose, panel);
        for (size_t i = 0; i < count; i++) {
            const struct column *column = &columns->items[i];
            const char *name = text_shorten(column->name, CHART_NAME_LIMIT, &chart->pool);
            const double value = column->median[kind];
            longest = text_letters(name) > longest ? text_letters(name) : longest;
            chart_row(chart, "name", name, panel, (double)i);
            if (isnan(value))
                chart_row(chart, "missing", "no figure", panel, (double)i);
            else
                chart_row(chart, "bar", figure_text(kind, value, &chart->pool), panel, (double)i,
                          fmax(0, value) / scale);
        }
    }
    chart_row(chart, "size", NULL, (double)count, (double)panels, (double)longest);
    chart_note(chart,
               "Each bar is a median over devices and runs, and starts at zero. Higher is better.");
    if (count < columns->count)
        chart_note(chart, "The table has %zu more columns.", columns->count - count);
    return panels > 0 && count > 1;
}

static const char *page_title(const struct fleet *fleet, struct pool *pool)
{
    const struct summary *first = fleet->rows.items[0];
    if (fleet->rows.count == 1 && fleet_has_history(fleet))
        return pool_printf(pool, "History of %s", first->host ? first->host : "one machine");
    if (!fleet->golden && fleet->sku_count == fleet->rows.count && fleet->sku_count > 1)
        return pool_printf(pool, "Comparison of %zu SKUs", fleet->sku_count);
    return pool_printf(pool, "Acceptance of %s",
                       pool_counted(pool, fleet->rows.count, fleet->golden ? "run" : "machine"));
}

static void write_body(struct web_page *page, const void *comparison)
{
    write_comparison(&(struct sheet){.stream = page->stream, .page = page, .pool = page->pool},
                     comparison);
}

static const char *describe_sources(const struct fleet *fleet, struct pool *pool)
{
    const char *text = "";
    for (enum source source = SOURCE_MEASURED; source <= SOURCE_CLAIMED; source++) {
        size_t count = 0;
        for (size_t i = 0; i < fleet->runs.count; i++)
            count += fleet->runs.items[i]->source == source;
        if (count > 0)
            text = pool_printf(pool, "%s%s%zu %s%s", text, *text ? "  ·  " : "Runs: ", count,
                               source_name(source),
                               source == SOURCE_SIMULATED ? ", not measured" : "");
    }
    return text;
}

int comparison_draw(const struct comparison *comparison, struct gallery *gallery,
                    const char *folder, struct error *error)
{
    static const struct chart_kind CHARTS[] = {
        {"history", chart_history, NULL}, {"side-by-side", chart_side_by_side, NULL}, {0}};
    const struct fleet *fleet = comparison->fleet;
    const struct page_plan plan = {.name = "compare",
                                   .title = page_title(fleet, &gallery->pool),
                                   .source = describe_sources(fleet, &gallery->pool),
                                   .is_simulated = fleet_has_simulated_run(fleet),
                                   .charts = CHARTS,
                                   .write_body = write_body,
                                   .subject = comparison};
    return page_publish(&plan, gallery, folder, error);
}
