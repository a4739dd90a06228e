/* What compare has to say of shapes and of changes. */
#include "analyze/write/compare/compare.h"

#include <math.h>
#include <string.h>

enum {
    MOST_RUNS_LISTED = 4,     /* a larger shape gets its spread instead of its mappings */
    MOST_CHANGES_LISTED = 20, /* a new driver changes a whole fleet */
};

struct node_pairs pair_nodes(const struct summary *from, const struct summary *to,
                             const uint16_t *counterpart)
{
    struct node_pairs pairs = {0};
    for (size_t d = 0; d < from->device_count; d++) {
        const int node = from->devices[d].node, other = to->devices[counterpart[d]].node;
        size_t place = 0;
        while (place < pairs.count && pairs.from[place] != node)
            place++;
        if (place == pairs.count && node != UNKNOWN && other != UNKNOWN) {
            pairs.from[pairs.count] = node;
            pairs.to[pairs.count++] = other;
        }
    }
    return pairs;
}

static void write_mapping(struct sheet *sheet, const struct summary *from, const struct summary *to,
                          const uint16_t *counterpart)
{
    struct pool *pool = sheet->pool, scratch = {0};
    const struct node_pairs nodes = pair_nodes(from, to, counterpart);
    const char *text = "";
    for (size_t d = 0; d < from->device_count; d++)
        if (strcmp(from->names[d], to->names[counterpart[d]]) != 0)
            text =
                pool_printf(&scratch, "%s%s=%s, ", text, from->names[d], to->names[counterpart[d]]);
    for (size_t i = 0; i < nodes.count; i++)
        if (nodes.from[i] != nodes.to[i])
            text = pool_printf(&scratch, "%snode%d=node%d, ", text, nodes.from[i], nodes.to[i]);
    sheet_entry(sheet, pool_printf(pool, "%s and %s", from->name, to->name),
                *text ? pool_printf(pool, "they number their devices differently: %.*s",
                                    (int)strlen(text) - 2, text)
                      : "they number their devices alike",
                false);
    pool->exhausted |= scratch.exhausted;
    pool_free(&scratch);
}

static void write_spread(struct sheet *sheet, const struct shape *shape)
{
    struct grid grid = {.width = 1 + SPREAD_COUNT};
    sheet_cell(sheet, &grid, "Each machine's median");
    for (size_t i = 0; i < SPREAD_COUNT; i++)
        sheet_cell(sheet, &grid, SPREAD[i].heading);
    for (enum figure_kind kind = 0; kind < FIGURE_KIND_COUNT; kind++) {
        double points[SPREAD_COUNT];
        shape_spread(shape, kind, points, sheet->pool);
        if (isnan(points[0]) || is_stated(kind) || FIGURE_KINDS[kind].is_detail)
            continue;
        sheet_cell(sheet, &grid, figure_heading(kind, sheet->pool));
        for (size_t i = 0; i < SPREAD_COUNT; i++)
            sheet_cell(sheet, &grid, figure_text(kind, points[i], sheet->pool));
    }
    if (grid.cell_count > grid.width)
        sheet_table(sheet, &grid);
}

static void write_shape(struct sheet *sheet, const struct comparison *comparison,
                        const struct shape *shape)
{
    const struct summary *reference = shape->reference;
    const bool many = shape->runs.count > MOST_RUNS_LISTED;
    sheet_heading(sheet, "Shape %zu: %s of %s", shape->number,
                  pool_counted(sheet->pool, shape->runs.count, "run"), shape->sku->name);
    if (shape->unproven)
        sheet_paragraph(
            sheet,
            "It may be another shape of its SKU in another numbering; the search for one gave up.");
    if (shape->runs.count == 1)
        sheet_entry(sheet, summary_full_name(reference, sheet->pool),
                    pool_printf(sheet->pool,
                                "%s; NUMA nodes: %s; shared uplinks: %s; GPU links: %s",
                                reference->parts[PART_DEVICES], reference->parts[PART_NODES],
                                reference->parts[PART_UPLINKS], reference->parts[PART_LINKS]),
                    false);
    if (has_spread(shape))
        write_spread(sheet, shape);
    if (many && !comparison->all_mappings) {
        sheet_paragraph(sheet,
                        "Pass --mapping to list these runs, and how each numbers its devices.");
        return;
    }
    for (size_t i = 0; i < shape->runs.count; i++)
        if (shape->runs.items[i] != reference)
            write_mapping(sheet, reference, shape->runs.items[i],
                          shape->runs.items[i]->counterpart);
}

static void write_shapes(struct sheet *sheet, const struct comparison *comparison)
{
    const struct fleet *fleet = comparison->fleet;
    /* A run that has a column to itself is fully described there. */
    const bool all_in_table = comparison->columns.count == fleet->runs.count;
    for (size_t s = 0; s < fleet->sku_count; s++) {
        const struct sku *sku = fleet->skus[s];
        for (size_t i = 0; i < sku->shape_count; i++)
            if (sku->shapes[i]->runs.count > 1 || sku->shapes[i]->unproven ||
                (sku->shape_count > 1 && !all_in_table &&
                 sku->shapes[i]->reference->outcome != OUTCOME_FAIL))
                write_shape(sheet, comparison, sku->shapes[i]);
    }
}

static bool is_watched(const struct finding *change)
{
    return change->figure != FIGURE_NONE && is_stated(change->figure) &&
           FIGURE_KINDS[change->figure].topic == TOPIC_NONE;
}

const char *changed_facts(const struct difference *difference, struct pool *pool)
{
    const char *facts = "";
    for (size_t i = 0; i < difference->change_count; i++)
        if (is_watched(&difference->changes[i].finding))
            facts = pool_join(pool, facts, "; ", difference->changes[i].finding.text);
    return facts;
}

bool has_stepped(const struct difference *difference)
{
    for (size_t i = 0; i < difference->change_count; i++)
        if (!is_stated(difference->changes[i].finding.figure))
            return true;
    return false;
}

static void write_difference(struct sheet *sheet, const struct difference *difference)
{
    const struct summary *before = difference->before, *after = difference->after;
    const bool is_dated = difference->same_machine && after->host && after->started;
    const bool has_figure = has_stepped(difference);
    sheet_heading(
        sheet, "%s%s: %s -> %s", difference->same_machine ? "Before and after" : "Differences",
        is_dated ? pool_printf(sheet->pool, ", on %s at %s", after->host, after->started) : "",
        before->name, after->name);
    if (difference->counterpart && before->shape != after->shape) {
        sheet_paragraph(sheet, "As far as both are determined, they have the same shape.");
        write_mapping(sheet, before, after, difference->counterpart);
    }
    const char *facts = changed_facts(difference, sheet->pool);
    for (size_t i = 0; i < difference->change_count; i++)
        if (!is_watched(&difference->changes[i].finding))
            sheet_paragraph(sheet, "%s", difference->changes[i].finding.text);
    if (!difference->counterpart && difference->same_machine)
        sheet_paragraph(sheet, "Now %s.",
                        summary_contrast(after, before, AGAINST_EARLIER, sheet->pool));
    else if (!difference->counterpart)
        sheet_paragraph(sheet, "They do not have the same shape.");
    else if (before->source == SOURCE_CLAIMED || after->source == SOURCE_CLAIMED)
        sheet_paragraph(sheet, "They have the same shape.");
    else if (!has_figure)
        sheet_paragraph(sheet, summary_incomplete(before) || summary_incomplete(after)
                                   ? "One is incomplete, so no rates were compared."
                                   : "No rate differs by more than the noise.");
    if (*facts)
        sheet_paragraph(sheet, "%s: %s.",
                        !difference->same_machine ? "They also differ in"
                        : has_figure              ? "Changed with it"
                                                  : "Changed meanwhile",
                        facts);
}

static void write_differences(struct sheet *sheet, const struct fleet *fleet)
{
    size_t unchanged = 0, changed = 0;
    for (size_t i = 0; i < fleet->difference_count; i++)
        changed += fleet->differences[i].change_count > 0 || !fleet->differences[i].counterpart;
    /* Of too many, those in which a figure stepped come first. */
    const bool is_long = changed > MOST_CHANGES_LISTED;
    size_t listed = 0;
    for (int pass = 0; pass <= is_long; pass++) {
        for (size_t i = 0; i < fleet->difference_count; i++) {
            const struct difference *difference = &fleet->differences[i];
            if (fleet->runs.count > 2 && difference->counterpart && difference->change_count == 0)
                unchanged += pass == 0;
            else if ((!is_long || has_stepped(difference) == (pass == 0)) &&
                     listed++ < MOST_CHANGES_LISTED)
                write_difference(sheet, difference);
        }
    }
    if (is_long || unchanged > 0)
        sheet_heading(sheet, "Machines recorded more than once");
    if (is_long)
        sheet_paragraph(sheet,
                        "Something changed between %s of runs; --format json lists them all.",
                        pool_counted(sheet->pool, changed - MOST_CHANGES_LISTED, "more pair"));
    if (unchanged > 0)
        sheet_paragraph(sheet, "Nothing changed beyond the noise between the last two runs of %s.",
                        pool_counted(sheet->pool, unchanged, "machine"));
}

static void write_chart(struct sheet *sheet, const char *name)
{
    if (sheet->page)
        page_picture(sheet->page, gallery_find(sheet->page->gallery, name));
}

void write_comparison(struct sheet *sheet, const struct comparison *comparison)
{
    const struct fleet *fleet = comparison->fleet;
    write_overview(sheet, fleet);
    if (!sheet->page && fleet_has_simulated_run(fleet))
        sheet_paragraph(sheet, "SIMULATED: no figure of a simulated run was measured on hardware.");
    if (sheet->page)
        write_acceptance(sheet->page, fleet);
    else
        write_failures(sheet, fleet);
    write_doubts(sheet, fleet);
    write_chart(sheet, "history");
    if (fleet_has_history(fleet))
        write_differences(sheet, fleet);
    write_side_by_side(sheet, &comparison->columns);
    write_chart(sheet, "side-by-side");
    write_unchecked(sheet, fleet);
    write_details(sheet, &comparison->columns);
    write_shapes(sheet, comparison);
    if (!fleet_has_history(fleet))
        write_differences(sheet, fleet);
}

int comparison_write_text(const struct comparison *comparison, FILE *stream, struct error *error)
{
    struct pool pool = {0};
    write_comparison(&(struct sheet){.stream = stream, .pool = &pool}, comparison);
    return writer_finish(&pool, error);
}
