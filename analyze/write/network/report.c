/* The report as text and as JSON. */
#include "analyze/write/json.h"
#include "analyze/write/network/network.h"
#include "analyze/write/words/findings.h"
#include "data/lib/stats.h"

#include <math.h>

static const struct {
    const char *name, *words;
} SHAPES[] = {
    [PLANE_UNTIMED] = {"undetermined", "too few latencies to find leaves"},
    [PLANE_FLAT] = {"flat", "no port is clearly nearer to some than to others"},
    [PLANE_SPLIT] = {"leaves", NULL},
    [PLANE_NO_TREE] = {"no-tree", "its latencies fit no tree"},
};

static double median_rate(const struct network *network, const struct port_group *group,
                          struct pool *pool)
{
    double *rates = pool_alloc(pool, group->port_count, sizeof *rates);
    size_t count = 0;
    for (size_t i = 0; rates && i < group->port_count; i++)
        if (network->ports[group->ports[i]].rate > 0)
            rates[count++] = network->ports[group->ports[i]].rate;
    return stats_median(rates, count);
}

static const char *describe(const struct network *network, const struct port_group *group,
                            struct pool *pool)
{
    const double rate = median_rate(network, group, pool);
    return pool_printf(pool, "%s%s%s", pool_counted(pool, group->port_count, "port"),
                       isnan(group->ns) ? "" : pool_printf(pool, ", %.1f us", group->ns / 1e3),
                       isnan(rate) ? "" : pool_printf(pool, ", %.3g GB/s", rate));
}

static void print_plane(const struct network *network, size_t plane, FILE *out, struct pool *pool)
{
    const struct port_group *own = &network->planes[plane];
    struct port_group rest = {0};
    fprintf(out, "\nplane %zu: %s%s%s\n", plane, describe(network, own, pool),
            SHAPES[own->shape].words ? "; " : "",
            SHAPES[own->shape].words ? SHAPES[own->shape].words : "");
    for (size_t leaf = 0; leaf < network->leaf_count; leaf++)
        if (network->leaves[leaf].plane == plane)
            fprintf(out, "  leaf %zu: %s: %s\n", leaf,
                    describe(network, &network->leaves[leaf], pool),
                    port_list(network, &network->leaves[leaf], pool));
    for (size_t i = 0; i < own->port_count; i++)
        if (network->ports[own->ports[i]].leaf == NO_INDEX)
            POOL_APPEND(pool, rest.ports, rest.port_count, own->ports[i]);
    if (rest.port_count > 0)
        fprintf(out, "  %s%s\n", own->shape == PLANE_SPLIT ? "in no leaf that was found: " : "",
                port_list(network, &rest, pool));
}

int network_write_text(const struct network *network, FILE *out, struct error *error)
{
    struct pool pool = {0};
    const char *reason = network_reason(network, &pool), *setting = network_nccl_setting(network);
    fprintf(out, "%s\n%s. Latencies are round trips; all figures are medians.\n",
            verdict_line(network->verdict, reason, &pool), network_summary(network, &pool));
    if (network->finding_count > 0)
        fputs("\nFindings\n", out);
    for (size_t i = 0; i < network->finding_count; i++)
        write_wrapped(out,
                      pool_printf(&pool, "  %s: ", NETWORK_CODES[network->findings[i].code].kind),
                      network->findings[i].text);
    if (setting) {
        fputc('\n', out);
        write_wrapped(out, "", pool_printf(&pool, "%s Set for NCCL:", NCCL_SETTING_REASON));
        fprintf(out, "  %s\n", setting);
    } else if (network->plane_count > 1 && !network->planes_are_separate) {
        fputs("\nNo pair was tried between these planes, so they may be one.\n", out);
    }
    for (size_t plane = 0; plane < network->plane_count; plane++)
        print_plane(network, plane, out, &pool);
    return writer_finish(&pool, error);
}

static json_t *names_of(const struct network *network, const size_t *ports, size_t count,
                        struct pool *pool)
{
    json_t *names = json_array();
    for (size_t i = 0; i < count; i++)
        json_append(pool, names, json_string(port_name(network, ports[i], pool)));
    return names;
}

static json_t *list_groups(const struct network *network, bool leaves, struct pool *pool)
{
    json_t *groups = json_array();
    for (size_t i = 0; i < (leaves ? network->leaf_count : network->plane_count); i++) {
        const struct port_group *group = leaves ? &network->leaves[i] : &network->planes[i];
        json_append(
            pool, groups,
            json_pack("{so so so so}", leaves ? "plane" : "shape",
                      leaves ? json_index(group->plane) : json_string(SHAPES[group->shape].name),
                      "ns", json_figure(group->ns), "gb_per_s",
                      json_figure(median_rate(network, group, pool)), "ports",
                      names_of(network, group->ports, group->port_count, pool)));
    }
    return groups;
}

static json_t *list_findings(const struct network *network, struct pool *pool)
{
    json_t *findings = json_array();
    for (size_t i = 0; i < network->finding_count; i++) {
        const struct network_finding *finding = &network->findings[i];
        const struct network_code_traits *traits = &NETWORK_CODES[finding->code];
        json_append(pool, findings,
                    json_pack("{ss ss ss? so ss}", "kind", traits->kind, "verdict",
                              verdict_name(traits->verdict), "host",
                              traits->blames ? network->hosts[finding->host].name : NULL, "ports",
                              names_of(network, finding->ports,
                                       traits->blames ? finding->port_count : 0, pool),
                              "text", finding->text));
    }
    return findings;
}

static json_t *list_hosts(const struct network *network, struct pool *pool)
{
    json_t *hosts = json_array();
    for (size_t i = 0; i < network->host_count; i++) {
        const struct network_host *host = &network->hosts[i];
        json_t *ports = json_array();
        for (size_t position = 0; position < host->port_count; position++) {
            const struct network_port *port = &network->ports[host->first_port + position];
            json_append(pool, ports,
                        json_pack("{ss ss? so so so}", "name", port->name, "bus_id", port->bus_id,
                                  "plane", json_index(port->plane), "leaf", json_index(port->leaf),
                                  "gb_per_s", json_figure(port->rate)));
        }
        json_append(pool, hosts,
                    json_pack("{ss so so}", "name", host->name, "unit", json_index(host->unit),
                              "ports", ports));
    }
    return hosts;
}

int network_write_json(const struct network *network, FILE *out, struct error *error)
{
    struct pool pool = {0};
    json_t *root =
        json_pack("{si ss? ss ss ss s{sb sb} ss? so so so so}", "format", JSON_FORMAT, "source",
                  network->source, "launch", network->launch, "verdict",
                  verdict_name(network->verdict), "verdict_reason", network_reason(network, &pool),
                  "checked", "cabling", network->checked_cabling, "rates", network->checked_rates,
                  "nccl_setting", network_nccl_setting(network), "findings",
                  list_findings(network, &pool), "planes", list_groups(network, false, &pool),
                  "leaves", list_groups(network, true, &pool), "hosts", list_hosts(network, &pool));
    json_print(&pool, root, out);
    return writer_finish(&pool, error);
}
