/* The text report: the verdict and the findings, and then the order of the rest. */
#include "analyze/write/report/text.h"

#include "analyze/write/output.h"
#include "analyze/write/report/report.h"
#include "analyze/write/words/findings.h"

#include <math.h>
#include <string.h>

void print_paragraph(struct page *page, const char *lead, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_wrapped(page->stream, lead, pool_vprintf(&page->pool, format, arguments));
    va_end(arguments);
}

static void print_origin(struct page *page)
{
    const struct machine *machine = page->machine;
    const char *tool = machine_fact(machine, "tool"), *started = machine_fact(machine, "started");
    switch (machine->source) {
    case SOURCE_MEASURED:
        fprintf(page->stream, "Measured%s%s.", started ? " " : "", started ? started : "");
        break;
    case SOURCE_SIMULATED:
        fputs("SIMULATED: no figure here was measured on hardware.", page->stream);
        break;
    case SOURCE_IMPORTED:
        fprintf(page->stream, "Imported from %s.", tool ? tool : "another tool's measurements");
        break;
    case SOURCE_CLAIMED:
        fprintf(page->stream, "CLAIMED by %s: nothing here was measured.",
                claim_title(page->input->claim));
        break;
    }
    if (!isnan(page->topology->noise))
        fprintf(page->stream, " Rates vary by %.1f%% between rounds.", 100 * page->topology->noise);
    fputc('\n', page->stream);
}

static void print_output(struct page *page, const struct input *output, const char *problem)
{
    fprintf(page->stream, "  (%zu) line %zu: ", output->origin.number, output->origin.line);
    if (problem)
        fputs("unreadable; the findings say why\n", page->stream);
    else
        fprintf(page->stream, "%s, %s\n", output->origin.tool,
                pool_counted(&page->pool, device_set_count(&output->topology.gpus), "GPU"));
}

static void print_outputs(struct page *page)
{
    const struct input *input = page->input;
    if (input->other_count == 0)
        return;
    fputs("These outputs were read together, and a fault in any counts. --run N shows one alone.\n",
          page->stream);
    print_output(page, input, NULL);
    for (size_t i = 0; i < input->other_count; i++)
        print_output(page, &input->others[i].input, input->others[i].problem);
}

static void print_heading(struct page *page)
{
    const struct machine *machine = page->machine;
    const char *sku = machine_fact(machine, "sku"), *host = machine_fact(machine, "host");
    fputs(sku ? sku : printable_copy(&page->pool, page->input->path), page->stream);
    fprintf(page->stream, "\n%s%s%s, %s", host ? host : "", host ? ": " : "",
            pool_counted(&page->pool, machine_count_devices(machine, DEVICE_GPU), "GPU"),
            pool_counted(&page->pool, machine_count_devices(machine, DEVICE_NIC), "NIC"));
    if (machine_count_devices(machine, DEVICE_UNKNOWN) > 0)
        fprintf(page->stream, ", %zu of unknown kind",
                machine_count_devices(machine, DEVICE_UNKNOWN));
    if (machine->node_count > 0)
        fprintf(page->stream, ", %s", pool_counted(&page->pool, machine->node_count, "NUMA node"));
    fputc('\n', page->stream);
    print_origin(page);
    print_outputs(page);
}

/* False where the GPUs differ or a direction was not timed, so that one line would not do. */
static bool print_common_two_way_rate(struct page *page)
{
    double least[] = {INFINITY, INFINITY}, most[] = {0, 0};
    FOR_EACH_DEVICE (gpu, &page->topology->gpus) {
        for (enum op op = OP_H2D; op <= OP_D2H; op++) {
            const double rate = page->topology->devices[gpu].two_way.by_op[op];
            least[op] = fmin(least[op], rate);
            most[op] = fmax(most[op], rate);
            if (isnan(rate) || least[op] < (1 - FIGURE_KINDS[FIGURE_H2D].tolerance) * most[op])
                return false;
        }
    }
    if (most[OP_H2D] > 0)
        fprintf(page->stream,
                "Copying both ways at once, each GPU gets at least %.1f GB/s from the host and "
                "%.1f to it.\n",
                least[OP_H2D], least[OP_D2H]);
    return true;
}

static void print_two_way_rates(struct page *page)
{
    const char *heading = "\nEach GPU's GB/s while it copies from and to the host at once\n";
    FOR_EACH_DEVICE (gpu, &page->topology->gpus) {
        const struct solo_rates *rates = &page->topology->devices[gpu].two_way;
        if (isnan(rates->h2d) && isnan(rates->d2h))
            continue;
        fprintf(page->stream, "%s  %-*s", heading, page->name_width, name_of(page, gpu));
        heading = "";
        for (enum op op = OP_H2D; op <= OP_D2H; op++)
            fprintf(page->stream, isnan(rates->by_op[op]) ? "  %s not timed" : "  %s %4.1f",
                    OP_TRAITS[op].name, rates->by_op[op]);
        fputc('\n', page->stream);
    }
}

static void print_findings(struct page *page)
{
    const struct judgement *judgement = &page->input->judgement;
    if (judgement->finding_count > 0)
        fputs("\nFindings\n", page->stream);
    else if (!page->input->claim)
        fputs("No findings.\n", page->stream);
    for (const struct finding *finding = NULL; (finding = next_worst(judgement, finding));)
        write_wrapped(page->stream,
                      pool_printf(&page->pool, "  %-14s ", finding_kind_name(finding->is.kind)),
                      as_sentence(finding->text, &page->pool));
}

int report_write_text(const struct input *input, bool explain, FILE *stream, struct error *error)
{
    struct page page = {.stream = stream,
                        .input = input,
                        .topology = &input->topology,
                        .machine = input->topology.machine,
                        .explain = explain};
    for (size_t i = 0; i < page.machine->device_count; i++) {
        const int width = (int)strnlen(page.machine->devices[i].name, PAGE_WIDTH);
        page.name_width = width > page.name_width ? width : page.name_width;
    }

    fprintf(stream, "%s\n",
            verdict_line(judgement_verdict(&input->judgement), verdict_reason(input, &page.pool),
                         &page.pool));
    print_heading(&page);
    print_findings(&page);
    print_tree(&page);
    print_sharing(&page);
    if (explain || !print_common_two_way_rate(&page))
        print_two_way_rates(&page);
    print_limits(&page);
    print_fit(&page);
    print_cpu_domains(&page);
    print_peer_links(&page);
    print_gpudirect(&page);
    if (input->claim)
        print_claimed_paths(&page);
    if (explain)
        print_explanations(&page);

    return writer_finish(&page.pool, error);
}
