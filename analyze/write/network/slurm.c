/* Slurm's topology.conf: one switch for each unit of hosts, under one for the whole network. */
#include "analyze/write/network/network.h"
#include "analyze/write/output.h"

#include <string.h>

static const char NAME_LETTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

/* A host that shares its leaves with no other is a unit by itself, if that is known of it. */
static bool is_alone(const struct network *network, const struct network_host *host)
{
    size_t alone = 0, placed = 0;
    for (size_t port = host->first_port; port < host->first_port + host->port_count; port++) {
        placed += network->ports[port].leaf != NO_INDEX || network->ports[port].is_alone;
        alone += network->ports[port].is_alone;
    }
    return 2 * alone > placed;
}

/* Units that share a leaf overlap, which a tree cannot show; but a few wrong cables do not count.
 */
static bool leaf_is_one_units(const struct network *network, const struct port_group *leaf)
{
    size_t unit = NO_INDEX;
    for (size_t i = 0; i < leaf->port_count; i++) {
        const struct network_port *port = &network->ports[leaf->ports[i]];
        const size_t own = network->hosts[port->host].unit;
        if (port->is_blamed || own == NO_INDEX)
            continue;
        if (unit != NO_INDEX && own != unit)
            return false;
        unit = own;
    }
    return true;
}

static int check_tree(const struct network *network, struct error *error)
{
    if (network->unit_count == 0)
        return fail(error, "no hosts were found to share leaves, so there is no tree for Slurm; "
                           "do without topology.conf");
    for (size_t leaf = 0; leaf < network->leaf_count; leaf++)
        if (!leaf_is_one_units(network, &network->leaves[leaf]))
            return fail(error,
                        "whole hosts do not fall into leaves: leaf %zu has ports of hosts whose "
                        "other leaves differ; see the report, and do without topology.conf",
                        leaf);
    for (size_t i = 0; i < network->host_count; i++) {
        const struct network_host *host = &network->hosts[i];
        if (!*host->name || host->name[strspn(host->name, NAME_LETTERS)])
            return fail(error, "Slurm has no node such as '%s'; mend that host's name", host->name);
    }
    for (size_t i = 0; i < network->finding_count; i++)
        if (network->findings[i].code == NETWORK_MIXED_POSITION)
            return fail(error, "not all hosts reach each other: %s", network->findings[i].text);
    return 0;
}

int network_write_slurm(const struct network *network, FILE *out, struct error *error)
{
    if (check_tree(network, error) < 0)
        return -1;
    struct pool pool = {0};
    size_t *hosts = pool_alloc(&pool, network->host_count, sizeof *hosts), switches = 0, count = 0;
    if (!hosts)
        return fail_no_memory(error);
    fprintf(out,
            "# topology.conf for TopologyPlugin=topology/tree, from topo-analyze network.\n# %s.\n",
            network_summary(network, &pool));
    for (; switches < network->unit_count; switches++)
        fprintf(out, "SwitchName=unit%zu Nodes=%s\n", switches,
                unit_list(network, switches, &pool));
    /* Slurm gives no job of several nodes to one that is under no switch, so each gets its own. */
    for (size_t host = 0; host < network->host_count; host++) {
        if (network->hosts[host].unit != NO_INDEX)
            continue;
        fprintf(out, "SwitchName=unit%zu Nodes=%s\n", switches++, network->hosts[host].name);
        if (!is_alone(network, &network->hosts[host]))
            hosts[count++] = host;
    }
    if (switches > 1)
        fprintf(out, "SwitchName=top Switches=unit[0-%zu]\n", switches - 1);
    if (count > 0)
        fprintf(stderr, "warning: the place of %s is not known, so each has a switch of its own\n",
                host_list(network, hosts, count, &pool));
    return writer_finish(&pool, error);
}
