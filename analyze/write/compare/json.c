#include "analyze/write/compare/compare.h"

#include "analyze/write/json.h"

#include <math.h>

static json_t *describe_spreads(struct pool *pool, const struct shape *shape)
{
    json_t *spreads = json_object();
    for (enum figure_kind kind = FIGURE_H2D; kind < FIGURE_KIND_COUNT; kind++) {
        json_t *spread = json_object();
        double points[SPREAD_COUNT];
        shape_spread(shape, kind, points, pool);
        for (size_t i = 0; i < SPREAD_COUNT; i++)
            json_put(pool, spread, SPREAD[i].key, json_figure(points[i]));
        json_put(pool, spreads, FIGURE_KINDS[kind].key, spread);
    }
    return spreads;
}

static json_t *describe_mapping(struct pool *pool, const struct summary *from,
                                const struct summary *to, const uint16_t *counterpart)
{
    const struct node_pairs pairs = pair_nodes(from, to, counterpart);
    json_t *devices = json_object(), *nodes = json_object();
    for (size_t d = 0; d < from->device_count; d++)
        json_put(pool, devices, from->names[d], json_string(to->names[counterpart[d]]));
    for (size_t i = 0; i < pairs.count; i++) {
        char id[sizeof "-2147483648"];
        snprintf(id, sizeof id, "%d", pairs.from[i]);
        json_put(pool, nodes, id, json_integer(pairs.to[i]));
    }
    return json_pack("{ss so so}", "run", to->path, "devices", devices, "nodes", nodes);
}

static json_t *describe_shape(struct pool *pool, const struct shape *shape)
{
    const struct summary *reference = shape->reference;
    json_t *runs = json_array(), *mappings = json_array();
    for (size_t i = 0; i < shape->runs.count; i++) {
        const struct summary *run = shape->runs.items[i];
        json_append(pool, runs, json_string(run->path));
        if (run != reference)
            json_append(pool, mappings, describe_mapping(pool, reference, run, run->counterpart));
    }
    return json_pack("{sI ss ss so sI sI s{ss ss ss} so ss so}", "shape", (json_int_t)shape->number,
                     "sku", shape->sku->name, "source", source_name(reference->source), "runs",
                     runs, "gpus", (json_int_t)reference->counts[DEVICE_GPU], "nics",
                     (json_int_t)reference->counts[DEVICE_NIC], "description", "nodes",
                     reference->parts[PART_NODES], "uplinks", reference->parts[PART_UPLINKS],
                     "links", reference->parts[PART_LINKS], "spread", describe_spreads(pool, shape),
                     "reference", reference->path, "mappings", mappings);
}

static json_t *list_checks(struct pool *pool, const struct summary *run)
{
    return json_checks(pool, &run->judgement, TOPIC_COUNT, run->names, run->no_gpudirect);
}

static json_t *describe_run(struct pool *pool, const struct summary *run)
{
    json_t *figures = json_object(), *findings = json_array();
    for (enum figure_kind kind = FIGURE_H2D; kind < FIGURE_KIND_COUNT; kind++)
        json_put(pool, figures, FIGURE_KINDS[kind].key,
                 json_figure(figures_median(&run->figures, kind)));
    for (size_t i = 0; i < run->judgement.finding_count; i++)
        json_append(pool, findings,
                    json_pack("{ss ss}", "kind",
                              finding_kind_name(run->judgement.findings[i].is.kind), "text",
                              run->judgement.findings[i].text));
    return json_pack("{ss ss? ss ss? ss? ss? sb sI ss so so so}", "run", run->path, "label",
                     run->labelled ? run->name : NULL, "source", source_name(run->source), "sku",
                     run->sku_basis == SKU_GUESSED ? NULL : run->sku, "host", run->host, "started",
                     run->started, "latest", !run->later, "shape", (json_int_t)run->shape->number,
                     "result", OUTCOME_NAMES[run->outcome], "checks", list_checks(pool, run),
                     "figures", figures, "findings", findings);
}

static json_t *describe_difference(struct pool *pool, const struct difference *difference)
{
    json_t *changes = json_array();
    for (const struct change *change = difference->changes;
         change < difference->changes + difference->change_count; change++) {
        const struct finding *finding = &change->finding;
        const bool has_numbers = finding->figure != FIGURE_NONE && !finding->quote;
        json_append(pool, changes,
                    json_pack("{ss ss? ss? so so}", "text", finding->text, "figure",
                              FIGURE_KINDS[finding->figure].key, "subject",
                              figure_subject(change->of, finding, pool), "before",
                              json_figure(has_numbers ? finding->reference : NAN), "after",
                              json_figure(has_numbers ? finding->value : NAN)));
    }
    return json_pack(
        "{ss ss sb so so}", "before", difference->before->path, "after", difference->after->path,
        "same_machine", difference->same_machine, "mapping",
        difference->counterpart
            ? describe_mapping(pool, difference->before, difference->after, difference->counterpart)
            : json_null(),
        "changes", changes);
}

int comparison_write_json(const struct comparison *comparison, FILE *stream, struct error *error)
{
    const struct fleet *fleet = comparison->fleet;
    struct pool pool = {0};
    json_t *shapes = json_array(), *outliers = json_array(), *differences = json_array();
    json_t *unreadable = json_array(), *runs = json_array();
    for (size_t s = 0; s < fleet->sku_count; s++)
        for (size_t i = 0; i < fleet->skus[s]->shape_count; i++)
            json_append(&pool, shapes, describe_shape(&pool, fleet->skus[s]->shapes[i]));
    for (size_t i = 0; i < fleet->rows.count; i++) {
        const struct summary *run = fleet->rows.items[i];
        if (run->outcome == OUTCOME_FAIL || !run->sku)
            json_append(&pool, run->sku ? outliers : unreadable,
                        json_pack("{ss ss? ss}", "run", run->path, "host", run->host, "text",
                                  outcome_reason(run, &pool)));
    }
    for (size_t i = 0; i < fleet->difference_count; i++)
        json_append(&pool, differences, describe_difference(&pool, &fleet->differences[i]));
    for (size_t i = 0; i < fleet->runs.count; i++)
        json_append(&pool, runs, describe_run(&pool, fleet->runs.items[i]));
    json_print(&pool,
               json_pack("{si so so so so so}", "format", JSON_FORMAT, "shapes", shapes, "outliers",
                         outliers, "differences", differences, "unreadable", unreadable, "runs",
                         runs),
               stream);
    return writer_finish(&pool, error);
}

int gate_write_json(const struct comparison *comparison, FILE *stream, struct error *error)
{
    const struct fleet *fleet = comparison->fleet;
    struct pool pool = {0};
    json_t *runs = json_array();
    for (size_t i = 0; i < fleet->runs.count + fleet->unreadable.count; i++) {
        const struct summary *run = i < fleet->runs.count
                                        ? fleet->runs.items[i]
                                        : fleet->unreadable.items[i - fleet->runs.count];
        json_append(&pool, runs,
                    json_pack("{ss ss? ss ss so}", "run", run->path, "host", run->host, "result",
                              OUTCOME_NAMES[run->outcome], "reason", gate_reason(fleet, run, &pool),
                              "checks", list_checks(&pool, run)));
    }
    json_print(&pool,
               json_pack("{si ss so so}", "format", JSON_FORMAT, "baseline", fleet->golden->path,
                         "tolerance_percent", json_figure(100 * fleet->tolerance), "runs", runs),
               stream);
    return writer_finish(&pool, error);
}
