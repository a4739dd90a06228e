/* --explain: all the evidence, answer by answer. */
#include "analyze/write/report/text.h"

#include <math.h>

static const char DETAIL_INDENT[] = "      ";

static void print_evidence(struct page *page, const char *answer, struct evidence evidence)
{
    if (evidence.summary)
        print_paragraph(page, "  ", "%s (%s)", answer, evidence.summary);
    else
        print_paragraph(page, "  ", "%s", answer);
    if (evidence.detail)
        print_paragraph(page, DETAIL_INDENT, "%s", as_sentence(evidence.detail, &page->pool));
    if (evidence.remedy)
        print_paragraph(page, DETAIL_INDENT, "To settle it: %s.", evidence.remedy);
}

static void print_figure(struct page *page, const char *name, double value, const char *unit)
{
    if (!isnan(value))
        fprintf(page->stream, "  %s %6.2f%s", name, value, unit);
}

static void explain_home(struct page *page, size_t device)
{
    const struct machine *machine = page->machine;
    const struct device_answer *answer = &page->topology->devices[device];
    print_evidence(
        page,
        pool_printf(&page->pool, "%s: socket %s, NUMA node %s", name_of(page, device),
                    id_text(answer->socket, "undetermined", &page->pool),
                    id_text(device_node_id(page->topology, device), "undetermined", &page->pool)),
        home_evidence(page->input, device, &page->pool));
    const size_t count =
        answer->by_domain ? page->topology->cpu_domains.count : machine->node_count;
    for (size_t i = 0; i < count; i++) {
        const struct solo_rates *rates =
            &(answer->by_domain ? answer->by_domain : answer->by_node)[i];
        if (isnan(solo_bulk_rate(rates)) && isnan(rates->ping_ns))
            continue;
        if (answer->by_domain)
            fprintf(page->stream, "%son socket %zu", DETAIL_INDENT, i);
        else
            fprintf(page->stream, "%son NUMA node %-3d", DETAIL_INDENT, machine->nodes[i].id);
        print_figure(page, "h2d", rates->h2d, "");
        print_figure(page, "d2h", rates->d2h, "");
        print_figure(page, "loopback", rates->loop, "");
        print_figure(page, "ping", rates->ping_ns / 1000, " us");
        fputc('\n', page->stream);
    }
}

static void explain_groups(struct page *page)
{
    if (page->topology->group_count > 0)
        fputs("\nEvidence for each shared uplink\n", page->stream);
    for (size_t i = 0; i < page->topology->group_count; i++) {
        const struct group *group = &page->topology->groups[i];
        const char *names = device_names(page->machine, &group->members, &page->pool);
        print_evidence(page, pool_printf(&page->pool, "%s: %s", names, group_title(page, group)),
                       group_evidence(page->input, group, &page->pool));
    }
}

static const char *pair_title(struct page *page, size_t a, size_t b, const char *answer)
{
    return pool_printf(&page->pool, "%s + %s: %s", name_of(page, a), name_of(page, b), answer);
}

static void explain_pairs(struct page *page, enum sharing sharing, const char *answer,
                          const char *heading)
{
    if (count_pairs(page->topology, sharing) > 0)
        fputs(heading, page->stream);
    FOR_EACH_PAIR (a, b, &page->topology->all)
        if (topology_pair(page->topology, a, b)->sharing == sharing)
            print_evidence(page, pair_title(page, a, b, answer),
                           pair_evidence(page->input, a, b, &page->pool));
}

static void explain_links(struct page *page)
{
    static const char *const FABRICS[] = {"undetermined", "no direct links", "mesh", "switch"};
    const struct topology *topology = page->topology;
    if (machine_count_devices(page->machine, DEVICE_GPU) < 2)
        return;
    fputs("\nEvidence for links between GPUs\n", page->stream);
    print_evidence(page, pool_printf(&page->pool, "fabric: %s", FABRICS[topology->fabric]),
                   fabric_evidence(topology, &page->pool));
    FOR_EACH_PAIR (a, b, &topology->all) {
        const struct peer_link *link = topology_link(topology, a, b);
        const char *kind = link_kind_name(link->kind);
        if (link->kind != LINK_NONE)
            print_evidence(page, pair_title(page, a, b, kind ? kind : "kind undetermined"),
                           link_evidence(link, &page->pool));
    }
}

void print_explanations(struct page *page)
{
    if (page->machine->device_count > 0)
        fputs("\nEvidence for each device's socket and NUMA node\n", page->stream);
    for (size_t device = 0; device < page->machine->device_count; device++)
        explain_home(page, device);
    explain_groups(page);
    explain_pairs(page, SHARING_UNDETERMINED, "undetermined", "\nUndetermined pairs\n");
    explain_pairs(page, SHARING_SHARED, "shared", "\nEvidence for pairs that share\n");
    explain_pairs(page, SHARING_APART, "apart", "\nEvidence for pairs that do not share\n");
    explain_links(page);
}
