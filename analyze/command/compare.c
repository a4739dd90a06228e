#include "analyze/write/compare/compare.h"
#include "analyze/command/commands.h"
#include "analyze/command/fleet_files.h"

#include <math.h>

/* Healthy siblings differ by up to this much, and it is half the least fault that must fail. */
static const double DEFAULT_TOLERANCE_PERCENT = 10;

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
};

static const struct option_spec OPTIONS[] = {
    {"baseline", 0, OPTION_TEXT, FIELD(compare.baseline), "GOLDEN",
     "ask only whether each input is as good as this run", 0, 0},
    {"tolerance", 0, OPTION_NUMBER, FIELD(compare.tolerance), "PERCENT",
     "with --baseline: how much of a rate may be lost (default: 10)", 0, 100},
    {"sku", 0, OPTION_TEXT, FIELD(compare.sku), "NAME",
     "the inputs that name no SKU are all of this one", 0, 0},
    {"format", 0, OPTION_CHOICE, FIELD(format), "text|json|csv",
     "for people (the default), for programs, or the grid of machines by checks", 0, 0},
    {"output", 'o', OPTION_TEXT, FIELD(output), "DIR",
     "also write compare.html here: the grid, each failure in full, and charts", 0, 0},
    {CHART_OPTION("chart-format")},
    {"label", 0, OPTION_LIST, FIELD(compare.labels), "[PATH=]NAME",
     "rename a run or a folder's runs; plain names go to the inputs in order", 0, 0},
    {"mapping", 0, OPTION_FLAG, FIELD(compare.mapping), NULL,
     "show how every run is numbered, also in a large fleet", 0, 0},
    {"jobs", 'j', OPTION_INTEGER, FIELD(compare.jobs), "N",
     "files to read at once (default: one a core, up to 8)", 1, 256},
    {0},
};

const struct usage COMPARE_USAGE = {
    .name = "topo-analyze compare",
    .operands = "INPUT|DIR...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Checks every machine, holds it against the others of its SKU and against its own\n"
               "earlier runs, and sets them side by side. Exits 1 if one fails or cannot be read.\n"
               "With --baseline it is a gate: it exits 0 if every input is as good as GOLDEN,\n"
               "1 if one is worse, and 2 if one is absent, damaged or unfinished.",
    .options = OPTIONS,
    .examples = "  topo-analyze compare before.db after.db\n"
                "  topo-analyze compare v2.db v4.db --label NDv2 --label NDv4 -o charts\n"
                "  topo-analyze compare runs/ -o acceptance\n"
                "  topo-analyze compare --baseline golden.db boot.db --tolerance 15\n",
};

static int fail_unreadable(const struct fleet *fleet, struct error *error)
{
    const struct summary *first = fleet->unreadable.items[0];
    return fail(error, "%s%s: %s",
                fleet->unreadable.count > 1 ? "no input can be read; the first: " : "", first->path,
                summary_incomplete(first)->text);
}

static int load_golden(struct fleet *baseline, const char *path, struct error *error)
{
    char *items[] = {(char *)path}; /* it is only read */
    const struct operands operand = {items, COUNT_OF(items)};
    if (fleet_load(baseline, &operand, &(struct option_list){0}, 1, error))
        return -1;
    if (baseline->runs.count == 0)
        return fail_unreadable(baseline, error);
    if (baseline->runs.count > 1 || baseline->unreadable.count > 0)
        return fail(error, "%s holds several runs; give a file with one", path);
    const struct summary *golden = baseline->runs.items[0];
    if (golden->device_count == 0 || golden->source == SOURCE_CLAIMED)
        return fail(error, "%s: it %s; record a run with topo-measure", golden->path,
                    golden->device_count == 0 ? "holds no GPU or NIC"
                                              : "is a claim and holds no measurements");
    if (summary_incomplete(golden))
        return fail(error, "%s: %s", golden->path, summary_incomplete(golden)->text);
    if (judgement_verdict(&golden->judgement) == VERDICT_FAULTY)
        return fail(error, "%s is faulty itself, so record a healthy machine: %s", golden->path,
                    outcome_reason(golden, &baseline->pool));
    if (golden->left_out[DEVICE_GPU])
        return fail(error, "%s lacks a GPU that its system shows (%s); record it with all of them",
                    golden->path, golden->left_out[DEVICE_GPU]);
    for (size_t i = 0; i < golden->judgement.finding_count; i++)
        if (golden->judgement.findings[i].is.verdict == VERDICT_UNKNOWN)
            fprintf(stderr, "warning: the baseline is not known to be healthy: %s\n",
                    golden->judgement.findings[i].text);
    return 0;
}

static int judge_fleet(struct fleet *fleet, const struct request *request, struct error *error)
{
    const bool needs_shapes = !fleet->golden || request->output;
    void (*const steps[])(struct fleet *) = {needs_shapes ? fleet_group_skus : NULL,
                                             needs_shapes ? fleet_follow_machines : NULL,
                                             needs_shapes ? fleet_group_shapes : NULL,
                                             fleet->golden ? fleet_hold_against_golden
                                                           : fleet_hold_against_peers,
                                             needs_shapes ? fleet_find_differences : NULL,
                                             fleet_check_networks,
                                             fleet_rank,
                                             fleet_word_findings};
    if (request->compare.sku)
        fleet_name_sku(fleet, printable_copy(&fleet->pool, request->compare.sku));
    for (size_t i = 0; i < COUNT_OF(steps) && !fleet->pool.exhausted; i++)
        if (steps[i])
            steps[i](fleet);
    return pool_check(&fleet->pool, error);
}

static int compare(struct fleet *fleet, struct request *request, struct error *error)
{
    static comparison_writer *const WRITERS[][2] = {
        [FORMAT_TEXT] = {comparison_write_text, gate_write_text},
        [FORMAT_JSON] = {comparison_write_json, gate_write_json},
        [FORMAT_CSV] = {comparison_write_csv, comparison_write_csv}};
    const bool is_gate = fleet->golden != NULL;
    if (fleet->runs.count == 0 && !is_gate)
        return fail_unreadable(fleet, error);
    for (size_t i = 0; !is_gate && i < fleet->unreadable.count; i++)
        fprintf(stderr, "warning: %s: %s\n", fleet->unreadable.items[i]->path,
                summary_incomplete(fleet->unreadable.items[i])->text);
    if (judge_fleet(fleet, request, error))
        return -1;
    const struct comparison comparison = {fleet, columns_choose(fleet, &fleet->pool),
                                          request->compare.mapping};
    if (pool_check(&fleet->pool, error) ||
        WRITERS[request->format][is_gate](&comparison, stdout, error) < 0)
        return -1;
    fflush(stdout); /* before the word on the charts; main reports a failure */
    if (request->output &&
        comparison_draw(&comparison, &request->gallery, request->output, error) < 0)
        return -1;
    if (fleet_count(fleet, OUTCOME_ERROR) > 0)
        return is_gate ? EXIT_BAD_INPUT : EXIT_FAULT_FOUND;
    return fleet_count(fleet, OUTCOME_FAIL) > 0 ? EXIT_FAULT_FOUND : EXIT_DONE;
}

int command_compare(struct request *request, struct error *error)
{
    if (request->chart_formats.count > 0 && !request->output)
        return fail(error, "--chart-format needs a folder for the charts; add -o DIR");
    if (request->compare.baseline &&
        (request->compare.mapping || request->compare.labels.count > 0 || request->compare.sku))
        return fail(
            error,
            "--baseline gives one line for each run; leave out --mapping, --label and --sku");
    if (!request->compare.baseline && !isnan(request->compare.tolerance))
        return fail(error, "--tolerance is the gate's; add --baseline GOLDEN");
    if (request->compare.sku && !*request->compare.sku)
        return fail(error, "--sku is empty; give the SKU's name");
    if (gallery_choose_formats(&request->gallery, &request->chart_formats, error))
        return -1;

    const double percent = request->compare.tolerance;
    struct fleet baseline = {0},
                 fleet = {.tolerance =
                              (isnan(percent) ? DEFAULT_TOLERANCE_PERCENT : percent) / 100};
    int status = -1;
    if (request->compare.baseline && load_golden(&baseline, request->compare.baseline, error)) {
        error_prefix(error, "the baseline: ");
    } else if (fleet_load(&fleet, &request->operands, &request->compare.labels,
                          (size_t)request->compare.jobs, error) == 0) {
        fleet.golden = request->compare.baseline ? baseline.runs.items[0] : NULL;
        status = compare(&fleet, request, error);
    }
    fleet_free(&fleet);
    fleet_free(&baseline);
    return status;
}
