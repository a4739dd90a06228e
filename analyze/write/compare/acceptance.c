/* The part of compare.html that goes to a vendor: machines by checks, and each failure in full. */
#include "analyze/write/compare/compare.h"

enum {
    MOST_ROWS_UNFOLDED = 64, /* a few screens; a larger grid folds the machines that pass */
    MOST_DEVICES_UNFOLDED = 4,
};

#define SAY(...) pool_printf(pool, __VA_ARGS__)

/* It links to the failure of that row, unless this is NO_INDEX. */
static void write_cell(struct web_page *page, const char *result, const char *words, size_t row)
{
    if (row == NO_INDEX)
        fprintf(page->stream, "<td class=\"%s\">%s</td>", result, words);
    else
        fprintf(page->stream, "<td class=\"%s\"><a href=\"#row%zu\">%s</a></td>", result, row,
                words);
}

static void write_row(struct web_page *page, const struct summary *run, size_t row)
{
    const bool has_host = run->host && *run->host, fails = run->outcome == OUTCOME_FAIL;
    page_markup(page, "<tr><th>");
    page_element(page, "span", "%s", has_host ? run->host : run->name);
    if (has_host)
        page_element(page, "small", "%s", summary_short_name(run));
    page_markup(page, "</th>");
    write_cell(page, OUTCOME_NAMES[run->outcome], OUTCOME_NAMES[run->outcome],
               fails ? row : NO_INDEX);
    for (enum topic topic = TOPIC_DEVICES; topic < TOPIC_COUNT; topic++) {
        const enum check_result result = judgement_check(&run->judgement, topic);
        write_cell(page, CHECK_RESULT_NAMES[result],
                   result == CHECK_UNCHECKED ? "–" : CHECK_RESULT_NAMES[result],
                   fails && result == CHECK_FAIL ? row : NO_INDEX);
    }
    page_markup(page, "</tr>\n");
}

/* The rows from `first` up to `end`. The head of the first grid counts each check's failures. */
static void write_grid(struct web_page *page, const struct run_list *rows, size_t first, size_t end)
{
    page_markup(page,
                "<div class=\"wide\"><table class=\"grid\">\n<tr><th>Machine</th><th>Result</th>");
    for (enum topic topic = TOPIC_DEVICES; topic < TOPIC_COUNT; topic++) {
        size_t failures = 0;
        for (size_t i = 0; first == 0 && i < rows->count; i++)
            failures += judgement_check(&rows->items[i]->judgement, topic) == CHECK_FAIL;
        page_markup(page, "<th>");
        if (failures > 0)
            page_element(page, "div class=\"count\"", "%zu", failures);
        page_element(page, "span", "%s", TOPIC_NAMES[topic]);
        page_markup(page, "</th>");
    }
    page_markup(page, "</tr>\n");
    for (size_t i = first; i < end; i++)
        write_row(page, rows->items[i], i);
    page_end_table(page);
}

struct reading {
    const char *measured, *expected;
};

static const char *pcie_of(const struct summary *run, size_t device, struct pool *pool)
{
    const bool is_nic = run->devices[device].kind == DEVICE_NIC;
    const struct figure *generation = figure_of_device(
        &run->figures, is_nic ? STATED_NIC_GENERATION : STATED_GPU_GENERATION, device);
    const struct figure *width =
        figure_of_device(&run->figures, is_nic ? STATED_NIC_WIDTH : STATED_GPU_WIDTH, device);
    return pcie_state_name(
        (struct pcie_state){generation ? (int)generation->value : 0, width ? (int)width->value : 0},
        pool);
}

/* Both are empty where only the finding's sentence can say it. */
static struct reading reading_of(const struct summary *run, const struct finding *finding,
                                 struct pool *pool)
{
    const size_t first = device_set_first(&finding->devices);
    const struct figure *links = figure_of_device(&run->figures, STATED_NVLINKS, first);
    switch (finding->code) {
    case CODE_FAILED:
    case CODE_GPUDIRECT_FAILS:
    case CODE_PEER_ACCESS_BROKEN:
        return (struct reading){"transfers fail", "they work"};
    case CODE_GPUDIRECT_REFUSED:
    case CODE_GPUDIRECT_OFF:
        return (struct reading){"no GPUDirect", "GPUDirect"};
    case CODE_NO_FABRIC:
    case CODE_OFF_FABRIC:
        return (struct reading){"no link", "a link"};
    case CODE_PCIE_REPLAYS:
        return (struct reading){SAY("over %zu replays", finding->count),
                                SAY("at most %zu", finding->count)};
    case CODE_PCIE_BELOW_SIBLINGS:
        return (struct reading){pcie_of(run, first, pool), pcie_state_name(finding->pcie, pool)};
    case CODE_NVLINKS_DOWN:
        return (struct reading){SAY("%g NVLinks", links ? links->value : 0),
                                SAY("%g NVLinks", finding->reference)};
    case CODE_BELOW_LINK_COUNT:
        return (struct reading){SAY("%s GB/s", rate_text(finding->value, pool)),
                                SAY("at least %s GB/s", rate_text(finding->reference, pool))};
    default:
        break;
    }
    if (finding->quote && finding->reference_quote)
        return (struct reading){finding->quote, finding->reference_quote};
    if (!(finding->reference > 0) && finding->code != CODE_WORSE)
        return (struct reading){"", ""};
    /* What has no kind of its own is a rate. */
    const enum figure_kind kind = finding->figure == FIGURE_NONE ? FIGURE_H2D : finding->figure;
    const char *unit = FIGURE_KINDS[kind].unit == UNIT_GB_PER_S ? " GB/s" : "";
    const bool is_link = finding->code == CODE_BELOW_OWN_LINK || finding->code == CODE_ABOVE_LINK;
    return (struct reading){SAY("%s%s", figure_text(kind, finding->value, pool), unit),
                            SAY("%s%s%s", is_link ? "its link has " : "",
                                figure_text(kind, finding->reference, pool), unit)};
}

/* Gives the devices that they name. */
static struct device_set write_findings(struct web_page *page, const struct summary *run,
                                        struct pool *pool)
{
    struct device_set named = {0};
    page_table(page, (const char *[]){"Finding", "Measured", "Expected", NULL});
    for (const struct finding *finding = run->judgement.findings;
         finding < run->judgement.findings + run->judgement.finding_count; finding++) {
        if (finding->is.verdict != VERDICT_FAULTY)
            continue;
        const struct reading reading = reading_of(run, finding, pool);
        page_markup(page, "<tr>");
        page_element(page, "td class=\"prose\"", "%s", finding->text);
        page_element(page, "td", "%s", reading.measured);
        page_element(page, "td", "%s", reading.expected);
        page_markup(page, "</tr>\n");
        device_set_unite(&named, &finding->devices);
        /* It may blame one end of the pair that it names. */
        if (finding->code >= CODE_GPUDIRECT_FAILS && finding->code <= CODE_GPUDIRECT_REFUSED) {
            device_set_add(&named, finding->a);
            device_set_add(&named, finding->b);
        }
    }
    page_end_table(page);
    return named;
}

/* With none named it lists them all, which tells the vendor the machine, and what is missing. */
static void write_devices(struct web_page *page, const struct summary *run, struct device_set named)
{
    const bool is_all = device_set_is_empty(&named);
    for (size_t i = 0; is_all && i < run->device_count; i++)
        device_set_add(&named, i);
    const size_t count = device_set_count(&named);
    if (count == 0)
        return;
    if (count > MOST_DEVICES_UNFOLDED)
        page_fold(page, pool_printf(page->pool, "Bus ids, UUIDs and firmware of %s %zu devices",
                                    is_all ? "its" : "these", count));
    page_table(page, (const char *[]){"Device", "Bus id", "UUID", "Firmware", NULL});
    FOR_EACH_DEVICE (i, &named) {
        const struct figure *firmware = figure_of_device(
            &run->figures,
            run->devices[i].kind == DEVICE_NIC ? STATED_NIC_FIRMWARE : STATED_GPU_FIRMWARE, i);
        const char *const cells[] = {run->names[i], run->devices[i].bus_id, run->devices[i].uuid,
                                     firmware ? firmware->text : NULL};
        page_markup(page, "<tr>");
        for (size_t cell = 0; cell < COUNT_OF(cells); cell++)
            page_cell(page, "td", cells[cell]);
        page_markup(page, "</tr>\n");
    }
    page_end_table(page);
    page_markup(page, count > MOST_DEVICES_UNFOLDED ? "</details>\n" : "");
}

static void write_failure(struct web_page *page, const struct summary *run, size_t row)
{
    struct pool scratch = {0}, *pool = &scratch;
    const char *facts = run->started ? SAY("Recorded %s", run->started) : "The input has no date";
    FOR_EACH_FIGURE (fact, run->figures)
        if (FIGURE_KINDS[fact->kind].method == BY_RUN_FACT)
            facts = SAY("%s  ·  %s: %s", facts, FIGURE_KINDS[fact->kind].title, fact->text);
    page_markup(page, SAY("<section class=\"failure\" id=\"row%zu\">\n", row));
    page_element(page, "h3", "%s", failure_heading(run, pool));
    page_element(page, "p class=\"source\"", "%s", facts);
    write_devices(page, run, write_findings(page, run, pool));
    page_markup(page, "</section>\n");
    page->pool->exhausted |= pool->exhausted;
    pool_free(pool);
}

void write_acceptance(struct web_page *page, const struct fleet *fleet)
{
    struct pool *pool = page->pool;
    const struct run_list *rows = &fleet->rows;
    const size_t failed = fleet_count(fleet, OUTCOME_FAIL),
                 passed = fleet_count(fleet, OUTCOME_PASS);
    size_t shown = rows->count;
    if (shown > MOST_ROWS_UNFOLDED)
        shown = shown - passed < MOST_ROWS_UNFOLDED ? shown - passed : MOST_ROWS_UNFOLDED;
    if (shown > 0)
        write_grid(page, rows, 0, shown);
    if (shown < rows->count) {
        page_fold(page, shown + passed == rows->count
                            ? SAY("The %zu machines that pass", passed)
                            : SAY("The other %zu machines, of which %zu fail", rows->count - shown,
                                  failed > shown ? failed - shown : 0));
        write_grid(page, rows, shown, rows->count);
        page_markup(page, "</details>\n");
    }
    page_element(page, "p class=\"source\"", "A dash marks a check that was not made.%s",
                 failed > 0 ? " Above each check stands how many machines fail it." : "");

    if (failed > 0)
        page_element(page, "h2", "Failures, worst first");
    for (size_t i = 0; i < failed; i++) {
        if (i == MOST_FAILURES_IN_FULL)
            page_fold(page,
                      SAY("The failures of %s", pool_counted(pool, failed - i, "more machine")));
        write_failure(page, rows->items[i], i);
    }
    page_markup(page, failed > MOST_FAILURES_IN_FULL ? "</details>\n" : "");
}
