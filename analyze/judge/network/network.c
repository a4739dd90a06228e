/* Who is missing, who reaches nobody, and the verdict. */
#include "analyze/judge/network/network.h"

void network_add_finding(struct network *network, struct network_finding finding)
{
    size_t *ports = pool_alloc(&network->pool, finding.port_count, sizeof *ports);
    if (!ports)
        return;
    for (size_t i = 0; i < finding.port_count; i++) {
        ports[i] = finding.ports[i];
        network->ports[ports[i]].is_blamed |= NETWORK_CODES[finding.code].blames;
    }
    finding.ports = ports;
    size_t at = network->finding_count;
    POOL_APPEND(&network->pool, network->findings, network->finding_count, finding);
    for (; at > 0 && at < network->finding_count && network->findings[at - 1].code > finding.code;
         at--) {
        network->findings[at] = network->findings[at - 1];
        network->findings[at - 1] = finding;
    }
}

bool should_reach(const struct network *network, size_t a, size_t b)
{
    return network->ports[a].plane != NO_INDEX &&
           network->ports[a].plane == network->ports[b].plane &&
           port_host_is_complete(network, a) && port_host_is_complete(network, b);
}

static void judge_hosts(struct network *network)
{
    struct network_finding interrupted = {NETWORK_INTERRUPTED, .host = NO_INDEX};
    for (size_t host = 0; host < network->host_count; host++) {
        if (network->hosts[host].state >= HOST_DIED)
            network_add_finding(network,
                                (struct network_finding){NETWORK_MISSING_HOST, .host = host});
        else if (network->hosts[host].state == HOST_INTERRUPTED && interrupted.count++ == 0)
            interrupted.host = host;
    }
    if (interrupted.count > 0)
        network_add_finding(network, interrupted);
}

static bool is_isolated(const struct network *network, size_t port)
{
    return network->ports[port].plane == NO_INDEX && !network->ports[port].reaches_missing_host;
}

/* Silence proves something only if it is that of a port which answered others. */
static size_t count_failures(const struct network *network, size_t port)
{
    size_t count = 0;
    for (size_t i = 0; i < network->ports[port].pair_count; i++) {
        const size_t other = pair_other(&network->pairs[network->ports[port].pairs[i]], port);
        count += !is_isolated(network, other);
    }
    return count;
}

static bool is_unused_position(const struct network *network, size_t kind, size_t position)
{
    size_t hosts = 0;
    bool has_failed = false;
    FOR_EACH_LIKE_PORT (port, network, kind, position) {
        if (!is_isolated(network, port))
            return false;
        has_failed |= network->ports[port].obstacle || network->ports[port].pair_count > 0;
        hosts++;
    }
    return hosts > 1 && has_failed;
}

/* UNREACHABLE and UNTRIED have their ports; `count` is the tries that failed. */
static void judge_isolated_ports(struct network *network, size_t host,
                                 struct network_finding *untried)
{
    const struct network_host *own = &network->hosts[host];
    size_t ports[MAX_DEVICES];
    struct network_finding finding = {NETWORK_UNREACHABLE, host, .ports = ports};
    for (size_t position = 0; position < own->port_count; position++) {
        size_t port = own->first_port + position;
        if (!is_isolated(network, port))
            continue;
        if (is_unused_position(network, own->kind, position)) {
            if (own->kind == host)
                network_add_finding(network, (struct network_finding){NETWORK_UNUSED_POSITION,
                                                                      NO_INDEX, .model = port});
        } else if (own->state != HOST_COMPLETE) {
            continue;
        } else if (network->ports[port].obstacle || count_failures(network, port) > 0) {
            ports[finding.port_count++] = port;
            finding.count += count_failures(network, port);
        } else if (untried->count++ == 0) {
            untried->model = port;
        }
    }
    if (finding.port_count > 0)
        network_add_finding(network, finding);
}

/* SILENT_PAIRS has the number of pairs, and the first one's ports. */
static void judge_pairs(struct network *network)
{
    size_t ends[2];
    struct network_finding finding = {NETWORK_SILENT_PAIRS, NO_INDEX, ends, .port_count = 2};
    for (size_t i = 0; i < network->pair_count; i++) {
        const struct network_pair *pair = &network->pairs[i];
        if (!pair->is_reached && should_reach(network, pair->a, pair->b) && finding.count++ == 0) {
            ends[0] = pair->a;
            ends[1] = pair->b;
        }
    }
    if (finding.count > 0)
        network_add_finding(network, finding);
}

static void judge_reach(struct network *network)
{
    struct network_finding untried = {NETWORK_UNTRIED, .host = NO_INDEX};
    if (network->plane_count == 0) {
        network_add_finding(network,
                            (struct network_finding){NETWORK_NOTHING_ANSWERED, .host = NO_INDEX});
        return;
    }
    for (size_t host = 0; host < network->host_count; host++)
        judge_isolated_ports(network, host, &untried);
    if (untried.count > 0)
        network_add_finding(network, untried);
    judge_pairs(network);
    for (size_t plane = 0; plane < network->plane_count; plane++)
        if (network->planes[plane].shape == PLANE_NO_TREE)
            network_add_finding(
                network, (struct network_finding){NETWORK_NO_TREE, NO_INDEX, .model = plane});
}

void network_judge(struct network *network)
{
    judge_hosts(network);
    judge_reach(network);
    network_judge_cabling(network);
    network_judge_rates(network);
    /* The findings are in the order of their codes, and so the gravest is first. */
    network->verdict = network->finding_count > 0 ? NETWORK_CODES[network->findings[0].code].verdict
                                                  : VERDICT_HEALTHY;
}
