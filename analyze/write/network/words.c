/* The words for a network's findings: each names the host, the port and what to do. */
#include "analyze/write/network/network.h"

#include <string.h>

const char NCCL_SETTING_REASON[] =
    "The planes do not reach each other, so each ring must keep to ports of one position.";

/* "gpu3/mlx5_1 (0000:3b:00.0)" */
static const char *full_name(const struct network *network, size_t port, struct pool *pool)
{
    const char *name = port_name(network, port, pool), *bus_id = network->ports[port].bus_id;
    return bus_id ? pool_printf(pool, "%s (%s)", name, bus_id) : name;
}

static const char *full_names(const struct network *network, const struct network_finding *finding,
                              struct pool *pool)
{
    const char *names = "";
    for (size_t i = 0; i < finding->port_count; i++)
        names = pool_join(pool, names, i + 1 == finding->port_count ? " and " : ", ",
                          full_name(network, finding->ports[i], pool));
    return names;
}

static const char *missing_host(const struct network_host *host, struct pool *pool)
{
    if (host->state == HOST_WITHOUT_FILE)
        return pool_printf(pool,
                           "%s took part in the launch, but its run file is not here; copy it from "
                           "that host, or see the launcher's log for why it has none",
                           host->name);
    return pool_printf(pool, "%s %s; see the launcher's log and that host's kernel log", host->name,
                       host->state == HOST_ABSENT ? "did not join the launch in time"
                                                  : "died or hung while the network was probed");
}

static const char *unreachable(const struct network *network, const struct network_finding *finding,
                               struct pool *pool)
{
    const char *obstacle = NULL;
    for (size_t i = 0; i < finding->port_count && !obstacle; i++)
        obstacle = network->ports[finding->ports[i]].obstacle;
    return pool_printf(
        pool, "%s reach%s nobody: %s", full_names(network, finding, pool),
        finding->port_count == 1 ? "es" : "",
        obstacle ? obstacle
                 : pool_printf(pool,
                               "%s gave no answer; check the cable, the switch's port, and the "
                               "address, VLAN or partition",
                               pool_counted(pool, finding->count, "working port")));
}

static const char *place_of(const struct network *network, size_t port, bool by_plane,
                            struct pool *pool)
{
    const struct network_port *own = &network->ports[port];
    if (!by_plane && own->leaf == NO_INDEX)
        return "a leaf of its own";
    return pool_printf(pool, by_plane ? "plane %zu" : "leaf %zu",
                       by_plane ? own->plane : own->leaf);
}

static const char *miscabled(const struct network *network, const struct network_finding *finding,
                             struct pool *pool)
{
    const size_t port = finding->ports[0];
    const bool by_plane = network->ports[port].plane != network->ports[finding->model].plane;
    const char *is = place_of(network, port, by_plane, pool);
    const char *belongs = place_of(network, finding->model, by_plane, pool);
    if (finding->code == NETWORK_EXCHANGED)
        return pool_printf(pool,
                           "%s have each other's cables: the first is in %s, and its position "
                           "belongs in %s; exchange the two cables",
                           full_names(network, finding, pool), is, belongs);
    return pool_printf(pool,
                       "%s is in %s, and its position belongs in %s; move its cable to the switch "
                       "of %s",
                       full_name(network, port, pool), is, belongs,
                       port_name(network, finding->model, pool));
}

static const char *slow_port(const struct network *network, const struct network_finding *finding,
                             struct pool *pool)
{
    const char *name = full_name(network, finding->ports[0], pool);
    if (finding->code == NETWORK_SLOW_ONCE)
        return pool_printf(pool,
                           "%s gets %.3g GB/s with a partner that gets %.3g with others, but no "
                           "second partner nearby confirms it; record again with more hosts",
                           name, finding->rate, finding->peer_rate);
    if (finding->code == NETWORK_SLOW_AND_FAR)
        return pool_printf(
            pool,
            "%s is slow or lies behind a slow trunk, for it gets %.3g GB/s where its "
            "partners get %.3g, and has none nearby; record again with a host of its own leaf",
            name, finding->rate, finding->peer_rate);
    if (finding->rate == 0)
        return pool_printf(pool,
                           "%s answers pings, but its reads fail with %zu partners that get up to "
                           "%.3g GB/s with others; check its MTU, and that of its switch's port",
                           name, finding->count, finding->peer_rate);
    return pool_printf(pool,
                       "%s gets at most %.3g GB/s with %zu partners that get up to %.3g with "
                       "others; check its link's speed, width and error counters, its cable, and "
                       "its PCIe link",
                       name, finding->rate, finding->count, finding->peer_rate);
}

static const char *word_finding(const struct network *network,
                                const struct network_finding *finding, struct pool *pool)
{
    switch (finding->code) {
    case NETWORK_MISSING_HOST:
        return missing_host(&network->hosts[finding->host], pool);
    case NETWORK_UNREACHABLE:
        return unreachable(network, finding, pool);
    case NETWORK_EXCHANGED:
    case NETWORK_MISCABLED:
        return miscabled(network, finding, pool);
    case NETWORK_SLOW_PORT:
    case NETWORK_SLOW_ONCE:
    case NETWORK_SLOW_AND_FAR:
        return slow_port(network, finding, pool);
    case NETWORK_INTERRUPTED:
        return pool_printf(pool, "the recording was stopped on %s, such as %s; launch it again",
                           pool_counted(pool, finding->count, "host"),
                           network->hosts[finding->host].name);
    case NETWORK_UNTRIED:
        return pool_printf(pool,
                           "no working port was tried against %s, such as %s; record again with "
                           "all hosts",
                           pool_counted(pool, finding->count, "port"),
                           full_name(network, finding->model, pool));
    case NETWORK_SILENT_PAIRS:
        return pool_printf(pool,
                           "%s within a plane gave no answer, such as %s; check the routes, "
                           "partitions and firewalls between them",
                           pool_counted(pool, finding->count, "pair"),
                           full_names(network, finding, pool));
    case NETWORK_FAILED_READS:
        return pool_printf(pool,
                           "reads failed on %s that pings pass, such as between %s; check the MTU "
                           "along the way, and NCCL_IB_TC",
                           pool_counted(pool, finding->count, "path"),
                           full_names(network, finding, pool));
    case NETWORK_MIXED_POSITION:
        return pool_printf(pool,
                           "the ports in the position of %s are in several planes, and no clear "
                           "majority says which is right; compare them with the cabling plan",
                           network->ports[finding->model].name);
    case NETWORK_MIXED_UNIT:
        return pool_printf(pool,
                           "%s share their leaves but not in the same positions, and no clear "
                           "majority says which is right; compare them with the cabling plan",
                           unit_list(network, finding->model, pool));
    case NETWORK_NOTHING_ANSWERED:
        return network->pair_count == 0
                   ? "no pair of ports was tried; give the files of all hosts of the launch"
                   : "no port reached another; check that the hosts are on one network, and their "
                     "addresses (--gid_index), partitions or security group";
    case NETWORK_UNUSED_POSITION:
        return pool_printf(pool,
                           "%s reaches nobody on any host, so it is taken for unused; if it is "
                           "not, check its switches",
                           network->ports[finding->model].name);
    case NETWORK_NO_TREE:
        return pool_printf(pool,
                           "the latencies of plane %zu differ, but fit no tree of switches, so no "
                           "leaves are given",
                           finding->model);
    default:
        return pool_printf(pool,
                           "%s got a low rate, but only across leaves, where a shared trunk may be "
                           "the cause",
                           pool_counted(pool, finding->count, "port"));
    }
}

void network_word_findings(struct network *network)
{
    for (size_t i = 0; i < network->finding_count; i++)
        network->findings[i].text = word_finding(network, &network->findings[i], &network->pool);
}

static const char *first_clause(const char *text, struct pool *pool)
{
    const char *end = text;
    while (*end && !(strchr(",;", *end) && end[1] == ' '))
        end++;
    return pool_printf(pool, "%.*s", (int)(end - text), text);
}

const char *network_reason(const struct network *network, struct pool *pool)
{
    static const char *const FAULTS[] = {[NETWORK_MISSING_HOST] = "missing host",
                                         [NETWORK_UNREACHABLE] = "unreachable port",
                                         [NETWORK_MISCABLED] = "miscabled port",
                                         [NETWORK_SLOW_PORT] = "slow port"};
    size_t counts[COUNT_OF(FAULTS)] = {0};
    const char *reason = "";
    for (size_t i = 0; i < network->finding_count; i++) {
        const struct network_finding *finding = &network->findings[i];
        if (finding->code < COUNT_OF(FAULTS))
            counts[finding->code == NETWORK_EXCHANGED ? NETWORK_MISCABLED : finding->code] +=
                finding->port_count + (finding->code == NETWORK_MISSING_HOST);
    }
    for (size_t code = 0; code < COUNT_OF(FAULTS); code++)
        if (counts[code] > 0)
            reason = pool_join(pool, reason, ", ", pool_counted(pool, counts[code], FAULTS[code]));
    if (network->verdict == VERDICT_UNKNOWN)
        reason = first_clause(network->findings[0].text, pool);
    const char *unchecked = pool_join(pool, network->checked_cabling ? "" : "cabling", ", ",
                                      network->checked_rates ? "" : "rates");
    return pool_join(pool, reason, "; ",
                     *unchecked ? pool_printf(pool, "not checked: %s", unchecked) : "");
}

bool network_is_simulated(const struct network *network)
{
    return network->source && strcmp(network->source, source_name(SOURCE_SIMULATED)) == 0;
}

const char *network_summary(const struct network *network, struct pool *pool)
{
    return pool_printf(pool, "%s%s, %s, %s tried",
                       network_is_simulated(network) ? "SIMULATED, not measured on hardware: " : "",
                       pool_counted(pool, network->host_count, "host"),
                       pool_counted(pool, network->port_count, "port"),
                       pool_counted(pool, network->pair_count, "pair"));
}

/* Only planes side by side in one host call for it. Planes of whole hosts have no such remedy. */
const char *network_nccl_setting(const struct network *network)
{
    for (size_t port = 1; network->planes_are_separate && port < network->port_count; port++) {
        const struct network_port *own = &network->ports[port];
        for (size_t other = network->hosts[own->host].first_port; other < port; other++)
            if (own->plane != NO_INDEX && network->ports[other].plane != NO_INDEX &&
                own->plane != network->ports[other].plane)
                return "NCCL_CROSS_NIC=0";
    }
    return NULL;
}
