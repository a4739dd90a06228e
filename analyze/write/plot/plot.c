#include "analyze/write/plot/plot.h"

#include "analyze/write/evidence.h"
#include "analyze/write/plot/charts.h"
#include "analyze/write/plot/page.h"
#include "analyze/write/report/report.h"
#include "analyze/write/words/findings.h"
#include "analyze/write/words/prose.h"

#include <string.h>

enum {
    MOST_EXPLAINED = 64, /* devices; the evidence for each pair of more takes megabytes */
    FACT_LETTERS = 80,
};

static const struct chart_kind CHARTS[] = {
    {"topology", chart_topology, "devices"},
    {"overlap", chart_overlap, "trials of two devices at once"},
    {"bandwidth", chart_bandwidth, "copies to or from host memory"},
    {"crowd", chart_crowd, "trials of all devices at once"},
    {"latency", chart_latency, "latencies by NUMA node"},
    {"peers", chart_peers, "direct copies between GPUs"},
    {"gpudirect", chart_gpudirect, "reads by NICs in GPU memory"},
    {"samples", chart_samples, "samples of host transfers"},
    {"unexplained", chart_unexplained, "host transfers with their times"},
    {"cpus", chart_cpus, "latencies between CPUs"},
    {0},
};

static const char *describe_source(const struct machine *machine, struct pool *pool)
{
    static const char *const OPENINGS[] = {
        [SOURCE_MEASURED] = "Measured",
        [SOURCE_SIMULATED] = "Simulated, not measured",
        [SOURCE_IMPORTED] = "Imported from another tool",
        [SOURCE_CLAIMED] = "Claimed, not measured",
    };
    static const char *const FACTS[] = {"sku", "host", "tool"};
    const char *text = OPENINGS[machine->source];
    for (size_t i = 0; i < COUNT_OF(FACTS); i++)
        if (machine_fact(machine, FACTS[i]))
            text = pool_printf(pool, "%s  ·  %s", text,
                               text_shorten(machine_fact(machine, FACTS[i]), FACT_LETTERS, pool));
    return text;
}

static void write_findings(struct web_page *page, const struct input *input)
{
    const struct judgement *judgement = &input->judgement;
    const enum machine_verdict verdict = judgement_verdict(judgement);
    struct pool *pool = page->pool;
    page_finding(page, pool_printf(pool, "Verdict: %s", verdict_name(verdict)),
                 as_sentence(verdict_reason(input, pool), pool), verdict != VERDICT_HEALTHY);
    page_element(page, "h2", "Findings");
    if (judgement->finding_count == 0)
        page_element(page, "p", "There are none.");
    for (const struct finding *finding = NULL; (finding = next_worst(judgement, finding));)
        page_finding(page, finding_kind_name(finding->is.kind), as_sentence(finding->text, pool),
                     finding->is.verdict != VERDICT_HEALTHY);
    const char *untried = gpudirect_untried(&input->topology, pool);
    if (untried)
        page_element(page, "p class=\"absent\"", "%s.", untried);
}

static void write_rate(struct web_page *page, double gb_per_s)
{
    page_cell(page, "td", gb_per_s > 0 ? rate_text(gb_per_s, page->pool) : NULL);
}

static void write_id(struct web_page *page, int id)
{
    page_cell(page, id == UNKNOWN ? "td class=\"unknown\"" : "td",
              id_text(id, "undetermined", page->pool));
}

static void write_devices(struct web_page *page, const struct input *input)
{
    const struct topology *topology = &input->topology;
    const struct machine *machine = topology->machine;
    page_element(page, "h2", "Devices");
    page_table(page, (const char *[]){"Device", "Model", "Bus id", "Socket", "NUMA node",
                                      "GB/s alone", "Evidence for its place", NULL});
    for (size_t row = 0; row < machine->device_count; row++) {
        const size_t i = topology->order[row];
        const struct device *device = &machine->devices[i];
        const struct device_answer *answer = &topology->devices[i];
        const char *trouble = device_trouble(&input->judgement, i);
        page_markup(page, trouble ? "<tr class=\"fault\">" : "<tr>");
        page_element(page, "th", "%s%s", device->name,
                     trouble ? pool_printf(page->pool, " (%s)", trouble) : "");
        page_cell(page, "td", device->model);
        page_cell(page, "td", device->bus_id);
        write_id(page, answer->socket);
        write_id(page, device_node_id(topology, i));
        write_rate(page, solo_bulk_rate(&answer->best));
        page_cell(page, "td class=\"prose\"", home_evidence(input, i, page->pool).summary);
        page_markup(page, "</tr>\n");
    }
    page_end_table(page);
}

static void write_groups(struct web_page *page, const struct input *input)
{
    const struct topology *topology = &input->topology;
    const size_t count = topology->machine->device_count;
    page_element(page, "h2", "Shared uplinks");
    if (topology->group_count == 0)
        page_element(page, "p", "None was found.");
    else
        page_table(page, (const char *[]){"Devices", "Kind", "GB/s", "Evidence", NULL});
    for (size_t g = 0; g < topology->group_count; g++) {
        const struct group *group = &topology->groups[g];
        page_markup(page, "<tr>");
        page_element(page, "th class=\"prose\"", "%s",
                     device_names(topology->machine, &group->members, page->pool));
        page_element(page, "td", "%s%s%s", group->parent == NO_INDEX ? "" : "inner ",
                     group->kind == GROUP_CARD ? "card" : "uplink",
                     group->maybe_host_limit ? ", or a host limit" : "");
        write_rate(page, group->gb_per_s);
        page_cell(page, "td class=\"prose\"", group_evidence(input, group, page->pool).summary);
        page_markup(page, "</tr>\n");
    }
    if (topology->group_count > 0)
        page_end_table(page);

    const size_t undetermined = count_pairs(topology, SHARING_UNDETERMINED);
    if (undetermined > 0)
        page_element(page, "p class=\"unknown\"",
                     "Whether two devices share an uplink is undetermined for %zu of %zu pairs; "
                     "the report below says why.",
                     undetermined, count * (count - 1) / 2);
}

static void write_text_report(struct web_page *page, const struct input *input, bool explain)
{
    struct output text;
    page->failed |= output_open(&text, page->error) ||
                    report_write_text(input, explain, text.stream, page->error) ||
                    (fflush(text.stream) != 0 && fail_no_memory(page->error));
    if (!page->failed) {
        page_fold(page, explain ? "With all its evidence" : "In short");
        page_element(page, "pre", "%s", text.bytes);
        page_markup(page, "</details>\n");
    }
    output_discard(&text);
}

static void write_body(struct web_page *page, const void *subject)
{
    const struct input *input = subject;
    const struct gallery *gallery = page->gallery;
    write_findings(page, input);
    page_element(page, "h2", "Topology");
    page_picture(page, gallery->pictures);
    write_devices(page, input);
    write_groups(page, input);
    page_element(page, "h2", "The report as text");
    write_text_report(page, input, false);
    if (input->topology.machine->device_count <= MOST_EXPLAINED)
        write_text_report(page, input, true);
    else
        page_element(page, "p class=\"absent\"",
                     "topo-analyze report --explain gives all its evidence.");
    page_element(page, "h2", "The measurements behind these answers");
    for (size_t i = 1; i < gallery->picture_count; i++)
        page_picture(page, &gallery->pictures[i]);
    for (const struct chart_kind *chart = CHARTS; chart->name; chart++)
        if (!gallery_find(gallery, chart->name))
            page_element(page, "p class=\"absent\"", "No %s chart: this input holds no %s.",
                         chart->name, chart->needs);
}

/* "Topology of gpu7, 2026-03-14 09:30 UTC". An input that names no host goes by its file. */
static const char *page_title(const struct input *input, struct pool *pool)
{
    const struct machine *machine = input->topology.machine;
    const char *slash = strrchr(input->path, '/'), *host = machine_fact(machine, "host");
    const char *title = pool_printf(pool, "Topology of %s",
                                    host && *host                   ? host
                                    : strcmp(input->path, "-") == 0 ? "standard input"
                                    : slash                         ? slash + 1
                                                                    : input->path);
    const char *started = machine_fact(machine, "started");
    char day[sizeof "2026-03-14"], time[sizeof "09:30"];
    return started && sscanf(started, "%10[-0-9]T%5[0-9:]", day, time) == 2
               ? pool_printf(pool, "%s, %s %s UTC", title, day, time)
               : title;
}

int plot_input(const struct input *input, struct gallery *gallery, const char *folder,
               struct error *error)
{
    const struct machine *machine = input->topology.machine;
    const struct page_plan plan = {.name = "report",
                                   .title = page_title(input, &gallery->pool),
                                   .source = describe_source(machine, &gallery->pool),
                                   .is_simulated = machine->source == SOURCE_SIMULATED,
                                   .charts = CHARTS,
                                   .write_body = write_body,
                                   .subject = input};
    gallery->judgement = &input->judgement;
    return page_publish(&plan, gallery, folder, error);
}
